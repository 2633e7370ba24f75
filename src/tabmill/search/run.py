"""The search from end to end: training rows in, a finished model and its leaderboard out."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tabmill.fit.blending import Blender
from tabmill.fit.candidate import Candidate
from tabmill.fit.conformal import learn_interval, widened_for
from tabmill.fit.dataset import Dataset
from tabmill.fit.executors import Executor
from tabmill.fit.fitting import Fitted
from tabmill.fit.streaming import Batches, learn_from_every_row
from tabmill.fit.target_range import target_range
from tabmill.fit.trials import Evaluator, Trial, mean_score
from tabmill.metrics import Metric
from tabmill.model.fitted import Model, Part
from tabmill.model.probabilities import with_priors
from tabmill.notes import Note
from tabmill.search import auto, grid
from tabmill.search.options import Training
from tabmill.search.portfolio import LARGE
from tabmill.split.folds import Fold, make_folds


@dataclass(frozen=True)
class Outcome:
    model: Model
    fold_scores: list[float]
    leaderboard: pl.DataFrame
    best: Candidate
    """The winner of a grid, or the strongest member of a blend."""
    label: str
    members: dict[Trial, float]
    """The trials that the model is made from, with their weights."""
    notes: list[Note]

    @property
    def cv_score(self) -> float:
        return mean_score(self.fold_scores)


def folds_for(data: Dataset, training: Training) -> list[Fold]:
    rows, automatic = len(data.y), training.models == "auto"
    count = training.search.folds or (auto.fold_count(rows, data.frame.width) if automatic else 5)
    folds = make_folds(count, data.strata, data.groups, data.times, training.seed)
    # On a very large table one fold validates well enough, and its model sees nine rows in ten.
    return folds[-1:] if automatic and not training.search.folds and count == 10 else folds


def open_evaluator(
    data: Dataset, training: Training, metric: Metric, executor: Executor
) -> Evaluator:
    blender = Blender.of(metric, data.y, data.classes, training.threshold, training.threshold_floor)
    return Evaluator(data, executor, blender, training.seed)


def search(
    data: Dataset,
    training: Training,
    metric: Metric,
    executor: Executor,
    deadline: float | None = None,
    every_row: Callable[[], Batches] | None = None,
) -> Outcome:
    """`every_row` gives all the training rows, where `data` is only a sample of them."""
    evaluator, folds = open_evaluator(data, training, metric, executor), folds_for(data, training)
    select = auto.fit_portfolio if training.models == "auto" else grid.find_winner
    field = select(evaluator, training, folds, deadline)

    candidates, ys = [trial.candidate for trial in field.chosen], evaluator.truth(folds)
    by_fold = [np.stack([trial.outputs[k] for trial in field.chosen]) for k in range(len(folds))]
    crossed = executor.submit(evaluator.blender.cross_score, candidates, by_fold, ys)
    pooled = np.concatenate(by_fold, axis=1)
    blend = evaluator.blender.learn(candidates, pooled, np.concatenate(ys))
    weights = {trial: float(w) for trial, w in zip(field.chosen, blend.weights, strict=True) if w}

    # One fit of each member on all rows is as good as its fits on the folds, and scores faster.

    refit = training.models != "auto" or data.times is not None or len(folds[-1].train) <= LARGE
    final = _refitted(evaluator, weights) if refit else weights
    notes = [note for trial in [*field.chosen, *final] for fit in trial.fits for note in fit.notes]
    if every_row is not None and len(final) == 1:
        notes += learn_from_every_row(next(iter(final)), every_row(), data.sampling, training.seed)
    parts = _parts(final, executor)
    interval, limits = None, (-np.inf, np.inf)
    if not data.classes:
        limits = target_range(data.y)
        validated = data.take(np.concatenate([fold.valid for fold in folds]))
        interval = learn_interval(validated, blend.apply(pooled), training.seed)
    threshold = _for_all_rows(evaluator, blend.threshold)
    model = Model(
        parts, data.classes, blend.calibration, threshold, interval, data.sampling, *limits
    )

    scores = crossed.result()[field.choosing_folds :]
    leaderboard = _leaderboard(evaluator, field.chosen + field.others, weights)
    best = _settled(min(field.chosen, key=evaluator.error))
    return Outcome(
        model, scores, leaderboard, best, _label(weights), weights, list(dict.fromkeys(notes))
    )


def with_latest_rows(
    found: Outcome,
    data: Dataset,
    latest: Dataset,
    training: Training,
    metric: Metric,
    executor: Executor,
    every_row: Callable[[], Batches] | None = None,
) -> Model:
    """The same members and blend, fitted again on the training rows and those that followed."""
    model, whole = found.model, data.followed_by(latest)
    final = _refitted(open_evaluator(whole, training, metric, executor), found.members)
    if every_row is not None and len(final) == 1:
        batches = itertools.chain(every_row(), [(latest.frame, latest.y)])
        learn_from_every_row(next(iter(final)), batches, data.sampling, training.seed)
    refitted = replace(model, parts=_parts(final, executor))
    if model.interval is None:
        return refitted
    interval, (lowest, highest) = (
        widened_for(model.interval, latest, model.predict(latest.frame)),
        target_range(whole.y),
    )
    return replace(refitted, interval=interval, lowest=lowest, highest=highest)


def score_on_new(
    column: str,
    best: Candidate,
    data: Dataset,
    training: Training,
    metric: Metric,
    executor: Executor,
) -> float:
    """The strongest member's score on folds whose values of this column it never saw."""
    codes = data.frame[column].rank("dense").fill_null(0).to_numpy()
    folds = make_folds(3, np.zeros(len(codes), int), codes, None, training.seed)
    open_evaluator(data, training, metric, executor).extend([trial := Trial(best)], folds)
    return trial.score


def _for_all_rows(evaluator: Evaluator, threshold: float) -> float:
    """A threshold tuned on a sample's class shares moves as the probabilities are corrected."""
    if evaluator.data.sampling is None or not evaluator.blender.tune_for:
        return threshold
    return float(
        with_priors(np.array([[1 - threshold, threshold]]), 1 / evaluator.data.sampling)[0, 1]
    )


def _label(weights: dict[Trial, float]) -> str:
    labels = [trial.candidate.label for trial in sorted(weights, key=lambda trial: -weights[trial])]
    return labels[0] if len(labels) == 1 else f"a blend of {', '.join(labels)}"


def _settled(trial: Trial) -> Candidate:
    """The candidate with the round count that its folds agreed on."""
    candidate = trial.candidate
    if not candidate.checkpoints:
        return candidate
    return replace(
        candidate,
        params=candidate.params | {str(candidate.family.rounds): trial.rounds},
        checkpoints=[],
    )


def _refitted(evaluator: Evaluator, weights: dict[Trial, float]) -> dict[Trial, float]:
    refits = evaluator.refitted([_settled(trial) for trial in weights])
    return dict(zip(refits, weights.values(), strict=True))


def _parts(weights: dict[Trial, float], executor: Executor) -> list[Part]:
    """The members in their plain form, gathered by the preparation that they share."""
    members = {
        trial: [executor.submit(Fitted.as_member, fit.fitted, trial.rounds) for fit in trial.fits]
        for trial in weights
    }
    parts: dict[tuple[int, str], Part] = {}
    for trial, weight in weights.items():
        for fold, preparation in enumerate(trial.preparations):
            key = fold, trial.candidate.recipe.key
            part = parts.setdefault(key, Part(preparation, [], [], fold))
            part.members.append(members[trial][fold].result())
            part.weights.append(weight / len(trial.fits))
    return list(parts.values())


def _leaderboard(
    evaluator: Evaluator, trials: list[Trial], weights: dict[Trial, float]
) -> pl.DataFrame:
    ranked = sorted(trials, key=lambda trial: (-len(trial.scores), evaluator.error(trial)))
    total = sum(weights.values())
    return pl.DataFrame(
        {
            "model": [trial.candidate.label for trial in ranked],
            "score": [trial.score for trial in ranked],
            "spread": [
                float(np.std(trial.scores)) if trial.scores[1:] else None for trial in ranked
            ],
            "folds": [len(trial.scores) for trial in ranked],
            "weight": [weights.get(trial, 0.0) / total for trial in ranked],
            "seconds": [float(sum(fit.seconds for fit in trial.fits)) for trial in ranked],
        }
    ).fill_nan(None)
