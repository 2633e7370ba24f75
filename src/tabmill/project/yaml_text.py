"""The YAML of pipeline files, read and written."""

import io
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.resolver import VersionedResolver

from tabmill.errors import TabmillError

_NOT_TEXT = [
    (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"))
    for tag, pattern in {
        "bool": r"true|True|TRUE|false|False|FALSE",
        "null": r"null|~|",
        "int": r"[-+]?(0|[1-9]\d*)",
        "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+|\.inf)",
        "merge": r"<<",
    }.items()
]
"""Fewer forms than the library's, since 007, 2024_01, 2024-01-01 and NULL name columns or cells."""


def parse_yaml(text: str) -> Any:
    """The value of a YAML 1.2 document. Bad syntax or a repeated key is a `TabmillError`.

    >>> parse_yaml("[no, 1e-3, 007, 2024-01-01]")
    ['no', 0.001, '007', '2024-01-01']
    """
    try:
        return _yaml().load(text)
    except MarkedYAMLError as error:
        line = (error.problem_mark.line if error.problem_mark else 0) + 1
        raise TabmillError(f"line {line} is not valid YAML: {error.problem}.") from None
    except (YAMLError, AssertionError, TypeError, ValueError) as error:  # As for `!!int a`.
        raise TabmillError(f"it is not valid YAML: {error}") from None


def as_yaml(value: Any) -> str:
    """Plain data in block style and in its own order, which `parse_yaml` reads back."""
    yaml, text = _yaml(), io.StringIO()
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = sys.maxsize
    # Unescaped, U+0085 is read back as a space. It is what latin-1 makes of a cp1252 ellipsis.
    yaml.allow_unicode = r"\x85" not in repr(value)
    yaml.dump(value, text)
    return text.getvalue()


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)  # The optional C parser would bypass the composer.
    yaml.Resolver, yaml.Composer = _Resolver, _Composer
    return yaml


class _Resolver(VersionedResolver):
    @property
    def versioned_resolver(self) -> Any:
        return {None: _NOT_TEXT}


class _Composer(Composer):
    """Refuses a repeated key, which the library lets by in a mapping that has a merge key."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ComposerError(None, None, f'"{key.value}" is set twice', key.start_mark)
            seen.add(str(key.value))
        return node
