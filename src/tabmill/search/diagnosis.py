"""Nested cross-validation, learning and validation curves, and what they say about the fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tabmill.errors import TabmillError
from tabmill.fit.candidate import Candidate
from tabmill.fit.dataset import Dataset
from tabmill.fit.executors import Executor
from tabmill.fit.trials import Evaluator, Trial, mean_score
from tabmill.metrics import Metric
from tabmill.prepare.recipe import Recipe
from tabmill.search.options import Training
from tabmill.search.run import search
from tabmill.split.folds import Fold, make_folds
from tabmill.table.stride import stride

_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
_SCORED_ROWS = 5_000


def nested_cv(
    data: Dataset, training: Training, metric: Metric, executor: Executor, outer: int, inner: int
) -> pl.DataFrame:
    """The whole search repeated inside each outer fold, and scored on the rows left out."""
    inside = training.model_copy(
        update={"search": training.search.model_copy(update={"folds": inner})}
    )
    rows = []
    for number, fold in enumerate(
        make_folds(outer, data.strata, data.groups, data.times, training.seed), 1
    ):
        found = search(data.take(fold.train), inside, metric, executor)
        output = found.model.predict(data.frame[fold.valid])
        rows.append(
            (number, found.label, metric.score(data.y[fold.valid], output, found.model.threshold))
        )
    return pl.DataFrame(rows, ["fold", "chosen", "score"], orient="row")


def learning_curve(evaluator: Evaluator, candidate: Candidate, folds: list[Fold]) -> pl.DataFrame:
    most = min(len(fold.train) for fold in folds)
    points = []
    for rows in sorted({min(most, max(20, int(share * most))) for share in _SHARES}):
        smaller = [Fold(evaluator.subsample(fold, rows).train, fold.valid) for fold in folds]
        points += [
            (rows, *scores) for scores in train_and_validation(evaluator, [candidate], smaller)
        ]
    return pl.DataFrame(points, ["rows", "training", "validation"], orient="row")


def validation_curve(
    evaluator: Evaluator, candidate: Candidate, folds: list[Fold], param: str, values: list[Any]
) -> pl.DataFrame:
    """`param` is the model's, or a step's as `step.option`."""
    variants = [_with(candidate, param, value) for value in values]
    points = zip(values, train_and_validation(evaluator, variants, folds), strict=True)
    return pl.DataFrame(
        [(str(v), *scores) for v, scores in points], [param, "training", "validation"], orient="row"
    )


def _with(candidate: Candidate, param: str, value: Any) -> Candidate:
    step_name, _, option = param.rpartition(".")
    labelled = replace(candidate, label=f"{param}={value}")
    if not step_name:
        return replace(labelled, params=candidate.params | {param: value})
    if step_name not in dict(candidate.recipe.steps):
        raise TabmillError(f'the validation curve varies "{step_name}", which is not in `prepare`.')
    steps = tuple(
        (name, type(step)(**step.model_dump() | {option: value}) if name == step_name else step)
        for name, step in candidate.recipe.steps
    )
    return replace(labelled, recipe=Recipe(steps, candidate.recipe.view))


def train_and_validation(
    evaluator: Evaluator, candidates: list[Candidate], folds: list[Fold]
) -> list[tuple[float, float]]:
    """One fit a fold predicts its own rows and the held-out ones."""
    seen = [fold.train[stride(len(fold.train), _SCORED_ROWS)] for fold in folds]
    trials = [Trial(candidate) for candidate in candidates]
    evaluator.run(
        trials,
        [Fold(f.train, np.concatenate([own, f.valid])) for f, own in zip(folds, seen, strict=True)],
    )

    def score(trial: Trial, side: int) -> float:
        outputs = [
            np.split(found, [len(own)])[side][None]
            for found, own in zip(trial.outputs, seen, strict=True)
        ]
        ys = evaluator.truth(folds) if side else [evaluator.data.y[own] for own in seen]
        return mean_score(evaluator.blender.cross_score([trial.candidate], outputs, ys))

    return [(score(trial, 0), score(trial, 1)) for trial in trials]


def verdict(training_error: float, validation_error: float, baseline_error: float) -> str:
    """Errors are read as shares of the baseline's, so one rule serves every metric.

    >>> [verdict(*errors, 1.0) for errors in [(0.8, 0.85), (0.0, 0.4), (0.2, 0.25)]]
    ['underfit', 'overfit', 'generalizes']
    """
    if validation_error - training_error > max(0.1 * baseline_error, 0.25 * validation_error):
        return "overfit"
    return "underfit" if training_error > 0.7 * baseline_error else "generalizes"
