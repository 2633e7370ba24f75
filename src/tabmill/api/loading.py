"""`tabmill.load`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from tabmill.errors import TabmillError
from tabmill.model.file import SUFFIX
from tabmill.score.predictor import Predictor
from tabmill.settings import as_list

Folder = str | os.PathLike[str]


def load(
    name: str | os.PathLike[str],
    version: int | None = None,
    project: Folder = ".",
    *,
    sources: Mapping[str, str] | None = None,
    trust: Sequence[str] = (),
) -> Predictor:
    """A pipeline's champion or another of its versions, or an exported file, ready to `predict`.

    For an exported file, `sources` gives side tables by name, and `trust` names your own classes.
    """
    predictor = open_model(os.fspath(name), version, project, sources or {}, as_list(trust))
    for note in predictor.notes:
        warnings.warn(note.message, stacklevel=2)
    return predictor


def open_model(
    name: str,
    version: int | None,
    project: Folder,
    sources: Mapping[str, str],
    trust: Sequence[str],
) -> Predictor:
    # Each way has libraries that the other does without.
    if not name.endswith(SUFFIX):
        from tabmill.project.project import Project
        from tabmill.project.serving import chosen_version, open_predictor

        if sources or trust:
            raise TabmillError("a pipeline takes its sources and `trust` from its own file.")
        place = Project.at(project)
        return open_predictor(place, chosen_version(place, name, version))
    from tabmill.score.exported import open_exported

    if version is not None:
        raise TabmillError(f"{name} holds one version, so none can be chosen.")
    return open_exported(Path(name), sources, trust)
