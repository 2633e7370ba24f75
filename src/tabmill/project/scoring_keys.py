"""What scoring takes from a pipeline file as it stands. Checking the file takes scikit-learn."""

from contextlib import suppress
from typing import Any

from tabmill.model.scikit import Trust
from tabmill.read.source import Source
from tabmill.settings import as_list


def trust_of(settings: dict[str, Any]) -> Trust:
    return Trust(own_classes(settings), as_list(settings.get("trust") or []))


def own_classes(settings: dict[str, Any]) -> list[str]:
    """The import paths that a pipeline's steps and models name, found without importing any."""
    steps = (
        step.get("transformer")
        for step in as_list(settings.get("prepare"))
        if isinstance(step, dict)
    )
    paths = [path for step in steps if isinstance(step, dict) for path in as_list(step.get("path"))]
    for entry in as_list(settings.get("models")):
        paths += entry if isinstance(entry, dict) else [entry]
    return [path for path in paths if isinstance(path, str) and "." in path]


def input_files(settings: dict[str, Any]) -> list[Source]:
    """The sources and the test file, by their paths alone."""
    source, split = settings.get("source"), settings.get("split")
    named = isinstance(source, dict) and "path" not in source
    given = [*(source.values() if isinstance(source, dict) and named else [source])]
    given += [split.get("test")] if isinstance(split, dict) else []
    files = []
    for each in given:
        if isinstance(path := each.get("path") if isinstance(each, dict) else each, str):
            with suppress(ValueError):  # A URL with a password is no file.
                files.append(Source(path))
    return files
