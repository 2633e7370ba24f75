"""Runs a pipeline, or the UI, on the project's own Dagster instance."""

import os
import sys
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

import dagster as dg

from tabmill.dagster.assets import RESOURCE, shared_run
from tabmill.dagster.automation import train_job_name
from tabmill.dagster.definitions import build_definitions
from tabmill.engine.run import Overrides, Run
from tabmill.files import locked, publishing
from tabmill.project.project import Project

_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
"""


def dagster_home(project: Project) -> Path:
    """DAGSTER_HOME if it is set, or else an instance in the project's home, made on first use."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    if given := os.environ.get("DAGSTER_HOME"):
        return Path(given)
    home = project.home / "dagster"
    if not home.exists():
        project.make_home()
        with locked(project.home / "dagster.lock"):
            if not home.exists():
                # Made whole before it is named: a kill midway would leave half-made tables.
                with publishing(home) as draft:
                    draft.mkdir()
                    (draft / "dagster.yaml").write_text(_SETTINGS)
                    with dg.DagsterInstance.from_config(str(draft)) as instance:
                        instance.get_runs(limit=1)
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    """A killed run would hold a place in the queue for ever, so it is marked failed."""
    home = dagster_home(project)
    instance = dg.DagsterInstance.from_config(str(home))
    if home == project.home / "dagster" and os.name == "posix":  # Only here are all runs local.
        for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
            starts = instance.all_logs(run.run_id, dg.DagsterEventType.RUN_START)
            if not any(_is_alive(start.get_dagster_event().pid) for start in starts):
                instance.report_run_failed(run, "Its process was killed.")
    return instance


def _is_alive(pid: int | None) -> bool:
    try:
        os.kill(pid or os.getpid(), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def execute(
    project: Project,
    name: str,
    instance: dg.DagsterInstance,
    overrides: Overrides,
    started: float | None = None,
) -> tuple[Run, dg.ExecuteInProcessResult]:
    """Materialize a pipeline in this process. A failure is in the result, not raised."""
    run_id = str(uuid.uuid4())
    run = shared_run(project, name, run_id, overrides)
    job = build_definitions(project, [name]).resolve_job_def(train_job_name(name))
    if started:
        run.started = started
    options = {key: value for key, value in asdict(overrides).items() if value}
    config = {
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        "resources": {RESOURCE: {"config": options}},
    }
    return run, job.execute_in_process(config, instance, raise_on_error=False, run_id=run_id)


def materialize(project: Project, name: str, overrides: Overrides, started: float) -> Run:
    """Run a pipeline so that the UI shows it, and raise whatever stopped it."""
    with open_instance(project) as instance:
        run, result = execute(project, name, instance, overrides, started)
    if run.error:
        raise run.error
    if not result.success:
        raise KeyboardInterrupt  # Dagster takes Ctrl-C for itself and fails the run.
    return run


def serve(project: Project, port: int) -> NoReturn:
    """Become `dagster dev`, so that its signals and its exit code are the command's own."""
    open_instance(project).dispose()
    os.environ["DAGSTER_HOME"] = str(dagster_home(project))
    os.environ["TABMILL_HOME"] = str(project.home)
    own = project.root / "assets" / "definitions.py"
    location = ["-f", str(own)] if own.exists() else ["-m", "tabmill.dagster.location"]
    command = ["-m", "dagster", "dev", "-h", "127.0.0.1", "-p", str(port), "-d", str(project.root)]
    os.execv(sys.executable, [sys.executable, *command, *location])
