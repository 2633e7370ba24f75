"""A pipeline's jobs, and the schedule and sensors that start them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from tabmill.dagster.assets import RESOURCE, asset_key
from tabmill.dagster.metadata import safe_name
from tabmill.engine.graph import SCORING, stages_of
from tabmill.errors import TabmillError
from tabmill.files import fingerprint
from tabmill.project.pipeline import Pipeline
from tabmill.project.project import Project
from tabmill.read.settling import settled, stamps
from tabmill.stages.drift import ALARM
from tabmill.stages.inbox import Inbox
from tabmill.stages.raw import LAST_READ, source_stamps

_TICK_SECONDS = 15
"""A file counts as whole once two ticks in a row find it unchanged."""
_RUNNING = dg.DefaultSensorStatus.RUNNING


def train_job_name(name: str) -> str:
    return f"{safe_name(name)}_train"


def automation(project: Project, name: str, pipeline: Pipeline) -> dg.Definitions:
    stem, stages = safe_name(name), [stage.name for stage in stages_of(pipeline)]
    train = _job(train_job_name(name), name, stages, "Read, validate, train, judge and score.")
    jobs, schedules, sensors = [train], [], []
    if pipeline.schedule:
        schedules.append(
            dg.ScheduleDefinition(
                name=f"{stem}_schedule",
                job=train,
                cron_schedule=pipeline.schedule.cron,
                execution_timezone=pipeline.schedule.timezone,
                default_status=dg.DefaultScheduleStatus.RUNNING,
            )
        )
    if pipeline.retrain_on:
        sensors.append(_retrain_sensor(project, name, pipeline, train))
    if pipeline.score:
        jobs.append(_job(f"{stem}_score", name, list(SCORING), "Score the waiting files."))
        sensors.append(_score_sensor(project, name, pipeline, jobs[-1]))
    return dg.Definitions(jobs=jobs, schedules=schedules, sensors=sensors)


def _job(job: str, name: str, stages: list[str], about: str) -> Any:
    selection = dg.AssetSelection.assets(*(asset_key(name, stage) for stage in stages))
    # A process a stage would cost seconds of imports each, and the fits already use every core.
    return dg.define_asset_job(
        job, selection, description=about, executor_def=dg.in_process_executor
    )


def _retrain_sensor(
    project: Project, name: str, pipeline: Pipeline, job: Any
) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{safe_name(name)}_retrain",
        job=job,
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=_RUNNING,
    )
    def retrain(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
        """Retrains once a changed source has stopped changing, or after drift."""
        last_read, alarm = (project.folder(name) / file for file in (LAST_READ, ALARM))
        if not last_read.exists():
            yield dg.SkipReason("The pipeline has not run yet.")
            return
        if "change" in pipeline.retrain_on:
            try:
                now = source_stamps(pipeline, project.root)
            except TabmillError as error:
                yield dg.SkipReason(str(error))
                return
            still = len(_settled_since_last_tick(context, now)) == len(now)
            if still and json.dumps(now) != last_read.read_text():
                yield dg.RunRequest(run_key=f"change {fingerprint(now)}")
        if "drift" in pipeline.retrain_on and alarm.exists():
            yield dg.RunRequest(run_key=f"drift {alarm.read_text()}")

    return retrain


def _score_sensor(project: Project, name: str, pipeline: Pipeline, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{safe_name(name)}_new_files",
        job=job,
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=_RUNNING,
    )
    def new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Scores each new file once it has stopped changing."""
        waiting = stamps(Inbox(project, name, pipeline.score).waiting())
        files = list(map(str, _settled_since_last_tick(context, waiting)))
        if not files or project.registry(name).champion is None:
            return dg.SkipReason(
                "There is no champion yet." if files else "No new file has settled."
            )
        config = {"resources": {RESOURCE: {"config": {"files": files}}}}
        return dg.RunRequest(
            run_key=fingerprint([waiting[file] for file in files]), run_config=config
        )

    return new_files


def _settled_since_last_tick(
    context: dg.SensorEvaluationContext, now: dict[str, str]
) -> list[Path]:
    cursor = context.cursor or ""
    context.update_cursor(json.dumps(now))
    return settled(json.loads(cursor) if cursor.startswith("{") else {}, now)
