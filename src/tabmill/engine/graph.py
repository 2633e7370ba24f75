"""The graph, declared once for Dagster and for Python."""

from tabmill import limits
from tabmill.engine.run import Overrides, Run, Stage
from tabmill.project.project import Project
from tabmill.stages import diagnosis, validated
from tabmill.stages.champion import champion
from tabmill.stages.drift import drift
from tabmill.stages.evaluation import evaluation
from tabmill.stages.features import features
from tabmill.stages.model import model
from tabmill.stages.predictions import predictions
from tabmill.stages.raw import raw
from tabmill.stages.report import report
from tabmill.stages.search import search
from tabmill.stages.split import split
from tabmill.stages.summary import DIAGNOSES


def _training(run: Run) -> object:
    return run.result("split").fingerprint, run.pipeline.training, limits.memory_bytes()


def _diagnosis(name: str) -> Stage:
    return Stage(
        name,
        getattr(diagnosis, name),
        ("search",),
        lambda run: repr(getattr(run.pipeline, name)),
        ("scikitlearn",),
        wanted=lambda pipeline: getattr(pipeline, name),
    )


_ALL = [
    Stage(
        "raw",
        raw,
        (),
        None,
        ("duckdb", "polars"),
        {"query": "The SQL gives a row the same features in any batch."},
    ),
    Stage(
        "validated",
        validated.validated,
        ("raw",),
        validated.settings,
        ("pandera", "polars"),
        {
            "contract_columns": "The table has every column of the contract.",
            "contract_rows": "Few enough rows break the contract.",
            "contract_table": "No column is broken as a whole.",
        },
        blocking=True,
    ),
    Stage(
        "split",
        split,
        ("validated",),
        None,
        ("polars",),
        {
            "no_suspect_feature": "No kept column alone explains almost everything.",
            "split_fits_data": "The data suggests no group or time order that the split ignores.",
        },
    ),
    Stage("features", features, ("split",), _training, ("polars",)),
    Stage("search", search, ("features",), _training, ("scikitlearn",)),
    *map(_diagnosis, DIAGNOSES),
    Stage("model", model, ("search",), None, ("scikitlearn",)),
    Stage("evaluation", evaluation, ("model",), lambda run: None, ("scikitlearn",)),
    Stage(
        "champion",
        champion,
        ("evaluation",),
        None,
        ("python",),
        {"promoted": "The newest version is the champion."},
    ),
    Stage("report", report, ("champion", *DIAGNOSES), None, ("python",)),
    Stage(
        "predictions",
        predictions,
        ("champion",),
        None,
        ("polars",),
        {"files_scored": "Every new file could be scored."},
    ),
    Stage(
        "drift",
        drift,
        ("predictions",),
        None,
        ("scipy",),
        {"no_drift": "The scored rows look like the training rows."},
    ),
]
STAGES = {stage.name: stage for stage in _ALL}


def open_run(
    project: Project, name: str, run_id: str | None = None, overrides: Overrides | None = None
) -> Run:
    return Run(STAGES, project, name, run_id, overrides)
