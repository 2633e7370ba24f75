"""`tabmill.train`, which runs the same stages as the command line, without Dagster."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from tabmill.api.loading import Folder, load
from tabmill.engine.run import Run
from tabmill.files import publishing, restored_on_error
from tabmill.project.drafts import drafting_pipeline, name_for, settings_from
from tabmill.project.project import Project
from tabmill.score.predictor import Predictor
from tabmill.stages.summary import Summary
from tabmill.table.frames import as_frame, coded_categories


@dataclass(frozen=True)
class Trained(Summary):
    """A run's summary, and the version that it trained, promoted or not."""

    project: Path = Path()

    @cached_property
    def _predictor(self) -> Predictor:
        return load(self.pipeline, self.version, self.project)

    def predict(self, rows: Any, explain: bool = False) -> pl.DataFrame:
        return self._predictor.predict(rows, explain)


def train(
    data: Any, target: str, *, name: str | None = None, project: Folder = ".", **keys: Any
) -> Trained:
    """Write pipelines/NAME.yaml for a file or a Polars, pandas or Arrow table, and run it.

    `keys` are keys of the pipeline file, or `test`, `budget` and `encoding` as on the command
    line. A table in memory is saved in the project's home, so that the pipeline can run again.
    """
    place = Project.at(project)
    with ExitStack() as stack:
        if isinstance(data, str | os.PathLike):
            name = name or name_for(os.fspath(data))
            settings = settings_from(os.fspath(data), target, **keys)
        else:
            name = name or name_for(f"{target}.parquet")
            path = place.folder(place.pipeline_file(name).stem) / "table.parquet"
            stack.enter_context(restored_on_error(path))
            with publishing(path) as draft:
                as_frame(data).write_parquet(draft)
            settings = _for_table(data, settings_from(place.label(path), str(target), **keys))
        with drafting_pipeline(place, name, settings):
            summary = Run(place, name).finish()
    return Trained(**vars(summary), project=place.root)


def _for_table(data: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Keeps as categories the table's categories of digits, which would be read as numbers."""
    coded = coded_categories(data)
    if settings["target"] in coded:
        coded.remove(settings["target"])
        settings.setdefault("task", "multiclass")
    if coded and isinstance(settings["source"], str):
        settings["source"] = {"path": settings["source"], "text": coded}
    return settings
