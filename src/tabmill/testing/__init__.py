"""Asset tests for your own project: real Dagster, in a temporary home, on the rows you give."""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from tabmill.dagster.launch import execute
from tabmill.engine import checking
from tabmill.engine.run import Overrides
from tabmill.project.pipeline import read_pipeline
from tabmill.project.project import Project
from tabmill.project.serving import open_predictor
from tabmill.project.yaml_text import as_yaml
from tabmill.stages.result import Check
from tabmill.stages.summary import Summary
from tabmill.table.frames import as_frame

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Materialized:
    success: bool
    error: str
    assets: list[str]
    """The stages that materialized."""
    checks: dict[str, Check]
    summary: Summary | None
    _project: Project
    _home: tempfile.TemporaryDirectory[str]
    """Removed when this result is."""

    def __getattr__(self, name: str) -> Any:
        """The summary's fields, such as `test_score`, `promoted` and `excluded`."""
        if name in Summary.__dataclass_fields__ and self.summary is None:
            raise AssertionError(f"the run failed, so it has no {name}: {self.error}")
        return getattr(self.summary, name)

    def predict(self, rows: Any) -> pl.DataFrame:
        version = self._project.registry(self.pipeline).version(self.version)
        return open_predictor(self._project, version).predict(rows)


def pipelines(project: Folder = ".") -> list[str]:
    return Project.at(project).names()


def problems(project: Folder = ".") -> list[str]:
    """What `tabmill check` would report."""
    place = Project.at(project)
    return [problem for name in place.names() for problem in checking.problems(place, name)]


def materialize(name: str, rows: Any = None, project: Folder = ".", **keys: Any) -> Materialized:
    """Run a pipeline's assets, leaving the project and its champion as they are.

    `rows` stands in for the main source: a path, or a Polars, pandas or Arrow table. `keys`
    replace keys of the pipeline file, such as `models={"logistic": {}}` for a quick test.
    """
    home = tempfile.TemporaryDirectory(prefix="tabmill-test-", ignore_cleanup_errors=True)
    place = replace(Project.at(project), home=Path(home.name), read_only=True)
    pipeline = read_pipeline(place, name)
    settings = pipeline.model_dump(exclude_unset=True) | {"score": None, "cluster": None} | keys
    if rows is not None:
        sources = {n: source.chosen for n, source in pipeline.sources.items()}
        main = next(iter(sources.values()))
        if not isinstance(rows, str | os.PathLike):
            as_frame(rows).write_parquet(place.home / "rows.parquet")
            rows = place.home / "rows.parquet"
        main["path"] = os.fspath(rows)
        settings["source"] = sources if isinstance(pipeline.source, dict) else main
    (place.home / "pipeline.yaml").write_text(as_yaml(settings), encoding="utf-8")
    place = replace(place, stand_in=place.home / "pipeline.yaml")
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        run, result = execute(place, name, instance, Overrides())
    checks = {
        found.check_name: Check(found.check_name, found.passed, found.description or "")
        for found in result.get_asset_check_evaluations()
    }
    assets = [
        event.asset_key.path[-1]
        for event in result.get_asset_materialization_events()
        if event.asset_key
    ]
    summary = run.finish() if result.success else None
    return Materialized(result.success, str(run.error or ""), assets, checks, summary, place, home)
