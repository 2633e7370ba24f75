"""The optional stages that say how well the search and its best model fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from tabmill.evaluate.scores import baseline_of, dummy
from tabmill.fit.candidate import Candidate
from tabmill.fit.executors import open_executor
from tabmill.fit.trials import Evaluator, mean_score
from tabmill.metrics import METRICS, shown, unless_nan
from tabmill.report import figures
from tabmill.search import diagnosis
from tabmill.search.run import open_evaluator
from tabmill.split.folds import Fold, make_folds
from tabmill.stages.job import Job
from tabmill.stages.result import Display, Frame, Result
from tabmill.stages.search import Search
from tabmill.stages.split import Split

_ADVICE = {
    "underfit": (
        "It errs much even on its own training rows: try a more flexible model or better features."
    ),
    "overfit": (
        "It does much better on its training rows than on others: try more rows or a simpler model."
    ),
    "generalizes": "It does about as well on new rows as on its training rows.",
}


class Diagnosis(Result):
    title: str
    summary: str
    table: Frame
    figure: str | None = None
    score: float | None = None
    verdict: str | None = None

    def display(self) -> Display:
        facts = {"score": self.score, "verdict": self.verdict, "summary": self.summary}
        return Display(
            facts, {self.title: self.table}, {self.title: self.figure} if self.figure else {}
        )


@contextmanager
def _evaluator(job: Job, split: Split) -> Iterator[tuple[Evaluator, list[Fold]]]:
    data, pipeline = split.train, job.pipeline
    with job.blaming(), open_executor(pipeline.cluster) as executor:
        folds = make_folds(
            pipeline.search.folds or 5, data.strata, data.groups, data.times, pipeline.seed
        )
        yield open_evaluator(data, pipeline, METRICS[split.metric], executor), folds


def nested_cv(job: Job, out: Path, split: Split, search: Search) -> Diagnosis:
    """The score of the whole search, repeated inside each outer fold."""
    options, metric = job.pipeline.nested_cv, METRICS[search.metric]
    assert options
    with job.blaming(), open_executor(job.pipeline.cluster) as executor:
        folds = diagnosis.nested_cv(
            split.train, job.pipeline, metric, executor, options.outer, options.inner
        )
    score = mean_score(folds["score"])
    said = f"Nested cross-validation ({options.outer}x{options.inner}) gives {metric.name} "
    said += f"{shown(score)}."
    return Diagnosis(
        title="Outer folds", summary=said, table=folds.fill_nan(None), score=unless_nan(score)
    )


def learning_curve(job: Job, out: Path, split: Split, search: Search) -> Diagnosis:
    """Training and validation scores of the best single model, on growing samples."""
    best = Candidate.from_json(search.best)
    with _evaluator(job, split) as (evaluator, folds):
        points = diagnosis.learning_curve(evaluator, best, folds)
    return _curve("Learning curve", points, points.height - 1, split, best)


def validation_curve(job: Job, out: Path, split: Split, search: Search) -> Diagnosis:
    """Training and validation scores of the best single model, as one parameter changes."""
    options, best = job.pipeline.validation_curve, Candidate.from_json(search.best)
    assert options
    with _evaluator(job, split) as (evaluator, folds):
        points = diagnosis.validation_curve(evaluator, best, folds, options.param, options.values)
    errors = [METRICS[split.metric].error(score) for score in points["validation"]]
    return _curve("Validation curve", points, errors.index(min(errors)), split, best)


def _curve(
    title: str, points: pl.DataFrame, judged: int, split: Split, best: Candidate
) -> Diagnosis:
    metric, y = METRICS[split.metric], split.train.y
    baseline = metric.error(dummy(baseline_of(y, split.target.classes), len(y)).score(metric, y))
    verdicts = [
        diagnosis.verdict(metric.error(a), metric.error(b), baseline)
        for _, a, b in points.iter_rows()
    ]
    verdict, at = verdicts[judged], f"{points.columns[0]} = {points[judged, 0]}"
    return Diagnosis(
        title=title,
        summary=f"{title} of {best.label}, at {at}: {verdict}. {_ADVICE[verdict]}",
        table=points.fill_nan(None).with_columns(verdict=pl.Series(verdicts)),
        figure=figures.curve(title, points, metric.name),
        verdict=verdict,
    )
