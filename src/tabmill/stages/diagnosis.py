"""The optional stages that say how well the search and its best model fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from tabmill.engine.run import Run
from tabmill.evaluate.scores import baseline_of, dummy
from tabmill.fit.candidate import Candidate
from tabmill.fit.executors import open_executor
from tabmill.fit.trials import Evaluator, mean_score
from tabmill.metrics import METRICS, finite, shown
from tabmill.search import diagnosis
from tabmill.search.run import open_evaluator
from tabmill.split.folds import Fold, make_folds
from tabmill.stages.result import Result
from tabmill.stages.split import dataset

_ADVICE = {
    "underfit": (
        "It errs much even on its own training rows: try a more flexible model or better features."
    ),
    "overfit": (
        "It does much better on its training rows than on others: try more rows or a simpler model."
    ),
    "generalizes": "It does about as well on new rows as on its training rows.",
}


@contextmanager
def _evaluator(run: Run) -> Iterator[tuple[Evaluator, Candidate, list[Fold]]]:
    split, pipeline = run.result("split"), run.pipeline
    data, best = dataset(split), Candidate.from_json(run.result("search").state["best"])
    with run.blaming(), open_executor(pipeline.cluster) as executor:
        folds = make_folds(
            pipeline.search.folds or 5, data.strata, data.units, data.times, pipeline.seed
        )
        yield open_evaluator(data, pipeline, METRICS[split.state["metric"]], executor), best, folds


def nested_cv(run: Run, out: Path) -> Result:
    """The score of the whole search, repeated inside each outer fold."""
    options = run.pipeline.nested_cv
    assert options
    with _evaluator(run) as (evaluator, _, _):
        metric = evaluator.finisher.metric
        folds = diagnosis.nested_cv(
            evaluator.data, run.pipeline, metric, evaluator.executor, options.outer, options.inner
        )
    score = mean_score(folds["score"])
    said = (
        f"Nested cross-validation ({options.outer}x{options.inner}) gives {metric.name} "
        f"{shown(score)}."
    )
    return Result(
        facts={"score": finite(score), "summary": said},
        tables={"Outer folds": folds.fill_nan(None)},
    )


def learning_curve(run: Run, out: Path) -> Result:
    """Training and validation scores of the best single model, on growing samples."""
    with _evaluator(run) as (evaluator, best, folds):
        points = diagnosis.learning_curve(evaluator, best, folds)
    return _curve("Learning curve", points, points.height - 1, evaluator, best)


def validation_curve(run: Run, out: Path) -> Result:
    """Training and validation scores of the best single model, as one parameter changes."""
    options = run.pipeline.validation_curve
    assert options
    with _evaluator(run) as (evaluator, best, folds):
        points = diagnosis.validation_curve(evaluator, best, folds, options.param, options.values)
    errors = [evaluator.finisher.metric.error(score) for score in points["validation"]]
    return _curve("Validation curve", points, errors.index(min(errors)), evaluator, best)


def _curve(
    title: str, points: pl.DataFrame, judged: int, evaluator: Evaluator, best: Candidate
) -> Result:
    from tabmill.report import figures

    metric, y = evaluator.finisher.metric, evaluator.data.y
    baseline = metric.error(dummy(baseline_of(y, evaluator.data.classes), len(y)).score(metric, y))
    verdicts = [
        diagnosis.verdict(metric.error(a), metric.error(b), baseline)
        for _, a, b in points.iter_rows()
    ]
    verdict, at = verdicts[judged], f"{points.columns[0]} = {points[judged, 0]}"
    return Result(
        facts={
            "verdict": verdict,
            "summary": f"{title} of {best.label}, at {at}: {verdict}. {_ADVICE[verdict]}",
        },
        tables={title: points.fill_nan(None).with_columns(verdict=pl.Series(verdicts))},
        figures={title: figures.curve(title, points, metric.name)},
    )
