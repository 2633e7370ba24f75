"""The search from end to end: training rows in, a finished model and its leaderboard out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tabmill.data.folds import Fold, make_folds
from tabmill.errors import TabmillError
from tabmill.metrics import Metric
from tabmill.search import auto, grid
from tabmill.search.executors import Executor
from tabmill.search.finishing import Finisher
from tabmill.search.fitting import Candidate
from tabmill.search.intervals import learn_spread
from tabmill.search.model import Model, Part, TargetScale
from tabmill.search.options import Training
from tabmill.search.rows import Dataset
from tabmill.search.trials import Bench, Trial, mean_score


@dataclass(frozen=True)
class Outcome:
    model: Model
    cv_score: float
    fold_scores: list[float]
    leaderboard: pl.DataFrame
    best: Candidate
    """The winner of a grid, or the strongest member of a blend."""
    label: str
    notes: list[str]


def folds_for(data: Dataset, training: Training) -> list[Fold]:
    rows, automatic = len(data.y), training.models == "auto"
    count = training.search.folds or (auto.fold_count(rows, data.frame.width) if automatic else 5)
    folds = make_folds(count, data.strata, data.units, data.times, training.seed)
    # On a very large table one fold validates well enough, and its model sees nine rows in ten.
    return folds[-1:] if automatic and not training.search.folds and count == 10 else folds


def open_bench(data: Dataset, training: Training, metric: Metric, executor: Executor) -> Bench:
    for key, needs_classes in [("imbalance", True), ("log_target", False), ("threshold", True)]:
        if getattr(training, key) and needs_classes != bool(data.classes):
            raise TabmillError(
                f"`{key}` does not apply to {'classes' if data.classes else 'regression'}."
            )
    finisher = Finisher.of(
        metric, data.y, data.classes, training.threshold, training.threshold_floor
    )
    return Bench(data, executor, finisher, training.seed)


def search(
    data: Dataset,
    training: Training,
    metric: Metric,
    executor: Executor,
    deadline: float | None = None,
    folds: list[Fold] | None = None,
) -> Outcome:
    bench = open_bench(data, training, metric, executor)
    folds = folds or folds_for(data, training)
    if training.models == "auto":
        fitted_folds = auto.fit_portfolio(bench, training, folds, deadline)
        chosen, heats = fitted_folds.members, fitted_folds.heats
        trials = chosen + fitted_folds.dropped
    else:
        trials = [Trial(candidate) for candidate in grid.grid_candidates(training)]
        raced = training.search.strategy == "race"
        finished = (
            grid.race(bench, trials, folds, deadline)
            if raced
            else grid.exhaust(bench, trials, folds)
        )
        chosen, heats = [min(finished, key=bench.error)], 0
    candidates, ys = [trial.candidate for trial in chosen], bench.truth(folds)
    outputs = [
        np.stack(by_trial) for by_trial in zip(*(trial.outputs for trial in chosen), strict=True)
    ]
    crossed = executor.submit(bench.finisher.cross_score, candidates, outputs, ys)
    pooled = np.concatenate(outputs, axis=1)
    finish = bench.finisher.learn(candidates, pooled, np.concatenate(ys))
    weights = {trial: float(w) for trial, w in zip(chosen, finish.weights, strict=True) if w}
    fitted = weights
    if training.models != "auto" or data.times is not None:
        # A grid keeps no fold models, and those of a time split never saw the latest rows.
        fitted = _refitted(bench, weights)
    model = Model(_parts(fitted), data.classes, finish.calibration, finish.threshold)
    if data.sampling is not None:
        # The threshold was tuned on the sample's class shares, so it moves with the probabilities.
        moved = (
            TargetScale(priors=1 / data.sampling).back(
                np.array([[1 - finish.threshold, finish.threshold]])
            )
            if bench.finisher.tune_for
            else None
        )
        model = replace(
            model,
            sampling=data.sampling,
            threshold=finish.threshold if moved is None else float(moved[0, 1]),
        )
    if not data.classes:
        validated = data.take(np.concatenate([fold.valid for fold in folds]))
        model = replace(model, spread=learn_spread(validated, finish.apply(pooled), training.seed))
    labels = [trial.candidate.label for trial in sorted(weights, key=lambda trial: -weights[trial])]
    label = labels[0] if len(labels) == 1 else f"a blend of {', '.join(labels)}"
    best, scores = _settled(min(chosen, key=bench.error)), crossed.result()[heats:]
    return Outcome(
        model,
        mean_score(scores),
        scores,
        _leaderboard(bench, trials, weights),
        best,
        label,
        bench.notes,
    )


def _settled(trial: Trial) -> Candidate:
    """The candidate with the round count that its folds agreed on."""
    candidate = trial.candidate
    if not candidate.ladder:
        return candidate
    return replace(
        candidate,
        params=candidate.params | {str(candidate.family.rounds): candidate.ladder[trial.rung]},
        ladder=[],
    )


def _refitted(bench: Bench, weights: dict[Trial, float]) -> dict[Trial, float]:
    refits = {Trial(_settled(trial)): weight for trial, weight in weights.items()}
    every_row = np.arange(len(bench.data.y))
    bench.run(list(refits), [Fold(every_row, every_row[:1])], keep=True)
    return refits


def _parts(weights: dict[Trial, float]) -> list[Part]:
    parts: dict[tuple[int, str], Part] = {}
    for trial, weight in weights.items():
        for fold, (fit, preparation) in enumerate(zip(trial.fits, trial.preparations, strict=True)):
            assert fit.member
            if trial.candidate.ladder and hasattr(fit.member.estimator, "keep"):
                fit.member.estimator.keep(trial.candidate.ladder[trial.rung])
            part = parts.setdefault(
                (fold, trial.candidate.recipe.key), Part(preparation, [], [], fold)
            )
            part.members.append(fit.member)
            part.weights.append(weight / len(trial.fits))
    return list(parts.values())


def _leaderboard(bench: Bench, trials: list[Trial], weights: dict[Trial, float]) -> pl.DataFrame:
    ranked = sorted(trials, key=lambda trial: (-len(trial.scores), bench.error(trial)))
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
