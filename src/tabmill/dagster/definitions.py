"""A project as a Dagster code location. Loading it opens no data."""

import importlib
import os
import sys
import types
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import dagster as dg

from tabmill.dagster.assets import RESOURCE, RunOptions, pipeline_assets
from tabmill.dagster.automation import automation
from tabmill.errors import TabmillError, suggest
from tabmill.project.pipeline import read_pipeline
from tabmill.project.project import Project

_OPTIONS = RunOptions()


def build_definitions(
    project: str | os.PathLike[str] | Project = ".",
    pipelines: Sequence[str] | None = None,
    upstream: Mapping[str, Sequence[str]] | None = None,
    executor: dg.ExecutorDefinition | None = dg.in_process_executor,
) -> dg.Definitions:
    """The assets, checks, jobs, schedules and sensors of a project's pipelines.

    `upstream` maps a pipeline to the keys of your own assets that make its source, such as
    "warehouse/customers". Pass `executor=None` to merge with definitions that have their own.
    """
    place = Project.at(project)
    names = place.names() if pipelines is None else pipelines
    for name in upstream or {}:
        if name not in names:
            raise TabmillError(
                f'`upstream` names "{name}", which is no pipeline. {suggest(name, names)}'
            )
    parts = [dg.Definitions(resources={RESOURCE: _OPTIONS}, executor=executor)]
    for name in names:
        pipeline = read_pipeline(place, name)
        assets = pipeline_assets(place, name, pipeline, (upstream or {}).get(name, ()))
        parts += [dg.Definitions(assets=assets), automation(place, name, pipeline)]
    return dg.Definitions.merge(*parts) if len(parts) > 1 else parts[0]


def hand_written_assets(folder: str | os.PathLike[str]) -> dg.Definitions:
    """Whatever the Python files under a project's assets/ define, definitions.py aside."""
    folder = Path(folder).resolve()
    # The folder is imported as a package, in place of any other project's of the same name.
    for name in [name for name in sys.modules if name.partition(".")[0] == folder.name]:
        del sys.modules[name]
    package = sys.modules[folder.name] = types.ModuleType(folder.name)
    package.__path__ = [str(folder)]
    modules = [
        importlib.import_module(".".join(file.relative_to(folder.parent).with_suffix("").parts))
        for file in sorted(folder.rglob("*.py"))
        if file.name not in ("definitions.py", "__init__.py")
    ]
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return dg.load_definitions_from_modules(modules)
