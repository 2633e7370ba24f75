"""One asset for each stage of a pipeline. The stages do the work."""

import inspect
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any

import dagster as dg
from pydantic import Field

from tabmill.dagster.metadata import check_result, materialization, safe_name
from tabmill.engine.graph import Stage, parents, stages_of
from tabmill.engine.run import Overrides, Run
from tabmill.errors import TabmillError
from tabmill.project.pipeline import Pipeline
from tabmill.project.project import Project
from tabmill.stages.result import FailedChecks

RESOURCE = "tabmill"


class RunOptions(dg.ConfigurableResource[Any]):
    """What the Launchpad can override for one run."""

    budget: float | None = Field(default=None, description="Seconds for the run.")
    cluster: str | None = Field(default=None, description="A Dask scheduler's address, or `local`.")
    files: list[str] = Field(default=[], description="Score only these of the waiting files.")


def asset_key(name: str, stage: str) -> dg.AssetKey:
    return dg.AssetKey([safe_name(name), stage])


def pipeline_assets(
    project: Project, name: str, pipeline: Pipeline, upstream: Sequence[str] = ()
) -> list[dg.AssetsDefinition]:
    return [
        _asset(
            project,
            name,
            stage,
            [asset_key(name, above) for above in parents(stage, pipeline)]
            or [dg.AssetKey.from_user_string(key) for key in upstream],
            _freshness(pipeline) if stage.name == "champion" else None,
        )
        for stage in stages_of(pipeline)
    ]


# Assets in one process share their run, and with it the loaded model.
shared_run = lru_cache(maxsize=1)(Run)


def _asset(
    project: Project,
    name: str,
    stage: Stage,
    deps: list[dg.AssetKey],
    freshness: dg.FreshnessPolicy | None,
) -> dg.AssetsDefinition:
    key = asset_key(name, stage.name)
    checks = [
        dg.AssetCheckSpec(check, asset=key, description=about, blocking=stage.blocking)
        for check, about in stage.checks.items()
    ]

    @dg.asset(
        key=key,
        deps=deps,
        group_name=safe_name(name),
        description=inspect.getdoc(stage.compute),
        kinds=set(stage.kinds),
        check_specs=checks,
        freshness_policy=freshness,
        required_resource_keys={RESOURCE},
    )
    def compute(context: dg.AssetExecutionContext) -> Iterator[Any]:
        options = getattr(context.resources, RESOURCE)
        overrides = Overrides(options.budget, options.cluster, tuple(options.files))
        try:
            result = shared_run(project, name, context.run.run_id, overrides).result(stage.name)
        except TabmillError as error:
            if isinstance(error, FailedChecks) and stage.blocking:
                # Dagster ends the step at the first failed blocking check, so that one goes last.
                for check in sorted(error.checks, key=lambda check: not check.passed):
                    yield check_result(check, blocking=True)
            raise dg.Failure(str(error), allow_retries=False) from error
        yield materialization(result, stage.blocking)

    return compute


def _freshness(pipeline: Pipeline) -> dg.FreshnessPolicy:
    """Late if the gate has not run for two of the schedule's gaps; without one, for 90 days."""
    schedule = pipeline.schedule
    window = 2 * max(schedule.longest_gap, timedelta(hours=1)) if schedule else timedelta(days=90)
    return dg.FreshnessPolicy.time_window(fail_window=window, warn_window=0.6 * window)
