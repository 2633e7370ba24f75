"""Writes the pipeline file for `train`, and never over one that a person has edited."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from tabmill.errors import TabmillError, listed
from tabmill.files import fingerprint, publish_text
from tabmill.notes import Note
from tabmill.project.pipeline import Pipeline, parse_pipeline, read_pipeline
from tabmill.project.project import Project
from tabmill.project.yaml_text import as_yaml

_MORE = """
# Each further key overrides one automatic choice. For example:
# key: id                  # leads each row of the predictions
# split: {time: date}      # test on the latest rows
# schedule: "0 3 * * 1"    # retrain on Mondays at 03:00
"""


def name_for(path: str) -> str:
    """A pipeline name from a file's.

    >>> name_for("exports/Café sales (2).csv.gz")
    'Cafe_sales_2'
    """
    file = PurePosixPath(path.partition("?")[0].removeprefix("sklearn:").replace("\\", "/"))
    stem = PurePosixPath(file.name.removesuffix(".gz")).stem
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_-")[:80] or "table"


def settings_from(
    source: str,
    target: str,
    test: float | str | os.PathLike[str] | None = None,
    budget: float | None = None,
    encoding: str | None = None,
    **keys: Any,
) -> dict[str, Any]:
    """The arguments of `train` as the keys of a pipeline file."""
    settings = {
        "source": {"path": source, "encoding": encoding} if encoding else source,
        "target": target,
    }
    # NumPy's numbers and arrays, such as a grid from `logspace`, become Python's own.
    keys = json.loads(json.dumps(keys, default=_plain))
    settings |= {key: value for key, value in keys.items() if value is not None}
    if test is not None:
        settings["split"] = keys.get("split", {}) | {
            "test": test if isinstance(test, float | int) else os.fspath(test)
        }
    if budget is not None:
        settings["search"] = keys.get("search", {}) | {"budget": budget}
    return settings


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range | set):
        return sorted(value)
    raise TabmillError(f"a pipeline file cannot hold {value!r}. Use numbers, text, lists or dicts.")


class Drafts:
    """A record of the files that tabmill wrote. Any other file is a person's."""

    def __init__(self, project: Project, name: str) -> None:
        self._project = project
        self._record = project.folder(name) / "drafts.json"

    def _digests(self) -> dict[str, str]:
        return dict(json.loads(self._record.read_bytes())) if self._record.exists() else {}

    def untouched(self, path: Path) -> bool:
        return path.exists() and self._digests().get(self._project.label(path)) == fingerprint(path)

    def write(self, path: Path, text: str) -> None:
        publish_text(path, text)
        publish_text(
            self._record,
            json.dumps(self._digests() | {self._project.label(path): fingerprint(path)}),
        )


@contextmanager
def drafting_pipeline(
    project: Project, name: str, settings: dict[str, Any]
) -> Iterator[list[Note]]:
    """Make pipelines/NAME.yaml say this, for the run in the block. Yields notes for the user.

    If the run stops at a mistyped file or column, the project is put back as it was.
    """
    wanted, path, drafts = (
        parse_pipeline(project, settings),
        project.pipeline_file(name),
        Drafts(project, name),
    )
    if path.exists() and not drafts.untouched(path):
        given, existing = (
            wanted.model_dump(exclude_unset=True),
            read_pipeline(project, name).model_dump(),
        )
        if differing := [key for key, value in given.items() if not _within(value, existing[key])]:
            raise TabmillError(
                f"{project.label(path)} has been edited, and sets {listed(differing)} otherwise. "
                f"Change it and use `tabmill run {name}`, or choose another --name."
            )
        yield [Note("edited", f"{project.label(path)} has been edited, so it is run as it stands.")]
        return
    contract = project.contract_file(name)
    before = {
        file: file.read_text(encoding="utf-8")
        for file in (path, contract)
        if drafts.untouched(file)
    }
    if contract in before and (
        not path.exists()
        or _table_of(read_pipeline(project, name)) != _table_of(wanted)
        or not project.registry(name).versions()
    ):
        contract.unlink()  # It was drafted for another table, and the run drafts a new one.
    project.make_home()
    drafts.write(path, as_yaml(settings) + _MORE)
    try:
        yield []
    except TabmillError:
        if not contract.exists() or path in before:
            path.unlink()
            for file, text in before.items():
                drafts.write(file, text)
        raise


def _table_of(pipeline: Pipeline) -> object:
    return pipeline.source, pipeline.target, pipeline.drop


def _within(given: Any, existing: Any) -> bool:
    if isinstance(given, dict) and isinstance(existing, dict):
        return all(_within(value, existing.get(key)) for key, value in given.items())
    return bool(given == existing)
