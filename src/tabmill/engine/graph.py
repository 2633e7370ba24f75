"""The graph, declared once for Dagster and for Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import get_type_hints

from tabmill import limits
from tabmill.project.pipeline import Pipeline
from tabmill.stages import diagnosis, validated
from tabmill.stages.champion import champion
from tabmill.stages.drift import drift
from tabmill.stages.evaluation import evaluation
from tabmill.stages.features import features
from tabmill.stages.job import Job
from tabmill.stages.model import model
from tabmill.stages.predictions import predictions
from tabmill.stages.raw import raw
from tabmill.stages.report import report
from tabmill.stages.result import Result
from tabmill.stages.search import search
from tabmill.stages.split import split
from tabmill.stages.summary import Results

SCORING = ("predictions", "drift")


@dataclass(frozen=True)
class Stage:
    compute: Callable[..., Result]
    """Takes the job, a folder for its files, and each input by name. It sees no other result."""
    inputs: tuple[str, ...] = ()
    settings: Callable[..., object] | None = None
    """Takes the job and the inputs, and gives all else that it depends on. Without this, the
    stage is never cached."""
    kinds: tuple[str, ...] = ()
    checks: Mapping[str, str] = field(default_factory=dict)
    blocking: bool = False
    after: tuple[str, ...] = ()
    """Stages that go first when they are in the same run, though it can do without them."""
    optional: bool = False
    """Whether it runs only if the pipeline has a key of its name."""

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def result_type(self) -> type[Result]:
        kind: type[Result] = get_type_hints(self.compute)["return"]
        return kind

    def wanted(self, pipeline: Pipeline) -> bool:
        return not self.optional or bool(getattr(pipeline, self.name))


def _training(job: Job, **_: Result) -> object:
    return job.pipeline.training, job.code, limits.memory_bytes()


def _diagnosis(compute: Callable[..., Result]) -> Stage:
    def settings(job: Job, **_: Result) -> object:
        return repr(getattr(job.pipeline, compute.__name__))

    return Stage(compute, ("split", "search"), settings, ("scikitlearn",), optional=True)


_ALL = [
    Stage(
        raw,
        kinds=("duckdb", "polars"),
        checks={"query": "The SQL gives a row the same features in any batch."},
    ),
    Stage(
        validated.validated,
        ("raw",),
        validated.settings,
        kinds=("pandera", "polars"),
        checks={
            "contract_columns": "The table has every column of the contract.",
            "contract_rows": "Few enough rows break the contract.",
            "contract_table": "No column is broken as a whole.",
        },
        blocking=True,
    ),
    Stage(
        split,
        ("raw", "validated"),
        kinds=("polars",),
        checks={
            "no_suspect_feature": "No kept column alone explains almost everything.",
        },
    ),
    Stage(features, ("split",), _training, kinds=("polars",)),
    Stage(search, ("split",), _training, kinds=("scikitlearn",), after=("features",)),
    _diagnosis(diagnosis.nested_cv),
    _diagnosis(diagnosis.learning_curve),
    _diagnosis(diagnosis.validation_curve),
    Stage(model, ("raw", "validated", "split", "search"), kinds=("onnx",)),
    Stage(evaluation, ("split", "model"), lambda job, **_: None, kinds=("onnx",)),
    Stage(
        champion,
        ("raw", "split", "model", "evaluation"),
        kinds=("python",),
        checks={"promoted": "The newest version is the champion."},
    ),
    Stage(report, tuple(each.name for each in fields(Results)), kinds=("python",)),
    Stage(
        predictions,
        kinds=("polars",),
        checks={"files_scored": "Every new file could be scored."},
        after=("champion",),
    ),
    Stage(
        drift,
        ("predictions",),
        kinds=("scipy",),
        checks={"no_drift": "The scored rows look like the training rows."},
    ),
]
STAGES = {stage.name: stage for stage in _ALL}


def stages_of(pipeline: Pipeline) -> list[Stage]:
    return [stage for stage in _ALL if stage.wanted(pipeline)]


def parents(stage: Stage, pipeline: Pipeline) -> list[str]:
    """The stages just before it: those that it waits for, less any that another of them does."""

    def waits_for(one: Stage) -> list[str]:
        return [name for name in (*one.inputs, *one.after) if STAGES[name].wanted(pipeline)]

    earlier = {name for parent in waits_for(stage) for name in waits_for(STAGES[parent])}
    return [name for name in waits_for(stage) if name not in earlier]
