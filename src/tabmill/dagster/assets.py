"""One asset for each stage of a pipeline. The stages do the work."""

import inspect
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any

import dagster as dg
from pydantic import Field

from tabmill.dagster.metadata import check_result, materialization, safe_name
from tabmill.engine.graph import STAGES, open_run
from tabmill.engine.run import Overrides, Stage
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
    stages = [stage for stage in STAGES.values() if stage.wanted(pipeline)]
    wanted = {stage.name for stage in stages}
    return [
        _asset(
            project,
            name,
            stage,
            [asset_key(name, above) for above in stage.upstream if above in wanted]
            or [dg.AssetKey.from_user_string(key) for key in upstream],
            _freshness(pipeline) if stage.name == "champion" else None,
        )
        for stage in stages
    ]


# Assets in one process share their run, and with it the loaded model.
shared_run = lru_cache(maxsize=1)(open_run)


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
    window = timedelta(days=90)
    if pipeline.schedule:
        shorthand = {
            "@hourly": "0 * * * *",
            "@daily": "0 0 * * *",
            "@weekly": "0 0 * * 0",
            "@monthly": "0 0 1 * *",
        }
        _, hour, day, month, weekday = shorthand.get(
            pipeline.schedule.cron, pipeline.schedule.cron
        ).split()
        gaps = [(month, 366 * 24), (day, 31 * 24), (weekday, 7 * 24), (hour, 24), ("", 1)]
        window = 2 * timedelta(hours=next(hours for field, hours in gaps if field != "*"))
    return dg.FreshnessPolicy.time_window(fail_window=window, warn_window=0.6 * window)
