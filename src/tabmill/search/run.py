"""The search from end to end: training rows in, a finished model and its leaderboard out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tabmill.fit.blending import Finisher
from tabmill.fit.candidate import Candidate
from tabmill.fit.conformal import learn_interval
from tabmill.fit.dataset import Dataset
from tabmill.fit.executors import Executor
from tabmill.fit.trials import Evaluator, Trial, mean_score
from tabmill.metrics import Metric
from tabmill.model.fitted import Model, Part
from tabmill.search import auto, grid
from tabmill.search.options import Training
from tabmill.split.folds import Fold, make_folds


@dataclass(frozen=True)
class Outcome:
    model: Model
    fold_scores: list[float]
    leaderboard: pl.DataFrame
    best: Candidate
    """The winner of a grid, or the strongest member of a blend."""
    label: str
    notes: list[str]

    @property
    def cv_score(self) -> float:
        return mean_score(self.fold_scores)


def folds_for(data: Dataset, training: Training) -> list[Fold]:
    rows, automatic = len(data.y), training.models == "auto"
    count = training.search.folds or (auto.fold_count(rows, data.frame.width) if automatic else 5)
    folds = make_folds(count, data.strata, data.units, data.times, training.seed)
    # On a very large table one fold validates well enough, and its model sees nine rows in ten.
    return folds[-1:] if automatic and not training.search.folds and count == 10 else folds


def open_evaluator(
    data: Dataset, training: Training, metric: Metric, executor: Executor
) -> Evaluator:
    finisher = Finisher.of(
        metric, data.y, data.classes, training.threshold, training.threshold_floor
    )
    return Evaluator(data, executor, finisher, training.seed)


def search(
    data: Dataset,
    training: Training,
    metric: Metric,
    executor: Executor,
    deadline: float | None = None,
) -> Outcome:
    evaluator, folds = open_evaluator(data, training, metric, executor), folds_for(data, training)
    select = auto.fit_portfolio if training.models == "auto" else grid.find_winner
    field = select(evaluator, training, folds, deadline)

    candidates, ys = [trial.candidate for trial in field.chosen], evaluator.truth(folds)
    by_fold = [np.stack([trial.outputs[k] for trial in field.chosen]) for k in range(len(folds))]
    crossed = executor.submit(evaluator.finisher.cross_score, candidates, by_fold, ys)
    pooled = np.concatenate(by_fold, axis=1)
    finish = evaluator.finisher.learn(candidates, pooled, np.concatenate(ys))
    weights = {trial: float(w) for trial, w in zip(field.chosen, finish.weights, strict=True) if w}

    # A grid keeps no fold models, and those of a time split never saw the latest rows.
    refit = training.models != "auto" or data.times is not None
    parts = _parts(_refitted(evaluator, weights) if refit else weights)
    spread = None
    if not data.classes:
        validated = data.take(np.concatenate([fold.valid for fold in folds]))
        spread = learn_interval(validated, finish.apply(pooled), training.seed)
    threshold = _for_all_rows(evaluator, finish.threshold)
    model = Model(parts, data.classes, finish.calibration, threshold, spread, data.sampling)

    scores = crossed.result()[field.heats :]
    leaderboard = _leaderboard(evaluator, field.chosen + field.others, weights)
    best = _settled(min(field.chosen, key=evaluator.error))
    return Outcome(model, scores, leaderboard, best, _label(weights), evaluator.notes)


def _for_all_rows(evaluator: Evaluator, threshold: float) -> float:
    """A threshold tuned on a sample's class shares moves as the probabilities are corrected."""
    if evaluator.data.sampling is None or not evaluator.finisher.tune_for:
        return threshold
    negative, positive = np.array([1 - threshold, threshold]) / evaluator.data.sampling
    return float(positive / (negative + positive))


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
        params=candidate.params
        | {str(candidate.family.rounds): candidate.checkpoints[trial.checkpoint]},
        checkpoints=[],
    )


def _refitted(evaluator: Evaluator, weights: dict[Trial, float]) -> dict[Trial, float]:
    refits = evaluator.refitted([_settled(trial) for trial in weights])
    return dict(zip(refits, weights.values(), strict=True))


def _parts(weights: dict[Trial, float]) -> list[Part]:
    parts: dict[tuple[int, str], Part] = {}
    for trial, weight in weights.items():
        for fold, (fit, preparation) in enumerate(zip(trial.fits, trial.preparations, strict=True)):
            assert fit.member
            if trial.candidate.checkpoints and hasattr(fit.member.estimator, "keep"):
                fit.member.estimator.keep(trial.candidate.checkpoints[trial.checkpoint])
            part = parts.setdefault(
                (fold, trial.candidate.recipe.key), Part(preparation, [], [], fold)
            )
            part.members.append(fit.member)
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
