"""Reads a skops file as plain attributes, without importing any class that it names."""

import json
import zipfile
from collections.abc import Iterator
from functools import cache, cached_property
from io import BytesIO
from typing import Any

import numpy as np

from tabmill.model.archive import Archive
from tabmill.model.scikit import Scikit, Trust, class_path

Node = dict[str, Any]
_SCHEMA = "schema.json"


class Stored:
    """An object's attributes, each read on first use. Its type bears the stored class's name."""

    def __init__(self, file: "SkopsFile", node: Node) -> None:
        self._file, self._node = file, node

    def __getstate__(self) -> dict[str, Any]:
        return self._state

    @cached_property
    def _state(self) -> dict[str, Any]:
        content = self._node.get("content", {})
        state = self._file.value(content) if content.get("__loader__") == "DictNode" else {}
        # Our own classes kept their plain values together, as JSON under an empty name.
        return {**json.loads(state.pop("", "{}")), **state}

    def __getattr__(self, name: str) -> Any:
        if name in self._state:
            return self._state[name]
        if name == "classes_" and "steps" in self._state:
            return self.steps[-1][1].classes_
        if name == "classes_" and "_label_binarizer" in self._state:
            return self._label_binarizer.classes_
        raise AttributeError(name)

    def as_scikit(self, trust: Trust) -> Scikit:
        return Scikit(class_path(type(self)), self._file.part(self._node)).load(trust)


class SkopsFile:
    def __init__(self, content: bytes) -> None:
        self._archive = Archive(BytesIO(content))
        self.root: Node = json.loads(self._archive.read(_SCHEMA))

    def value(self, node: Node) -> Any:
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "ListNode" | "TupleNode":
                return [self.value(each) for each in node["content"]]
            case "DictNode":
                return {key: self.value(each) for key, each in node["content"].items()}
            case "NdArrayNode" if node["type"] == "numpy":
                array = np.load(BytesIO(self._archive.read(node["file"])), allow_pickle=False)
                return array if array.ndim else array.item()
        return _stand_in(node["__module__"], node["__class__"])(self, node)

    def part(self, node: Node) -> bytes:
        """One object as a skops file of its own."""
        versions = {key: self.root[key] for key in ("protocol", "_skops_version")}
        with zipfile.ZipFile(content := BytesIO(), "w") as archive:
            archive.writestr(_SCHEMA, json.dumps(node | versions))
            for name in set(_files(node)):
                archive.writestr(name, self._archive.read(name))
        return content.getvalue()


@cache
def _stand_in(module: str, name: str) -> type[Stored]:
    return type(name, (Stored,), {"__module__": module})


def _files(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "__loader__" in node and "file" in node:
        yield node["file"]
    elif isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _files(each)
