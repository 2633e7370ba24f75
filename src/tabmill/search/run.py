"""The search from end to end: training rows in, a finished model and its leaderboard out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tabmill.data.folds import Fold, make_folds
from tabmill.metrics import Metric
from tabmill.search import auto, grid
from tabmill.search.executors import Executor
from tabmill.search.finishing import Finisher
from tabmill.search.fitting import Candidate
from tabmill.search.intervals import learn_spread
from tabmill.search.model import Model, Part
from tabmill.search.options import Training
from tabmill.search.rows import Dataset
from tabmill.search.trials import Bench, Trial, mean_score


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


def open_bench(data: Dataset, training: Training, metric: Metric, executor: Executor) -> Bench:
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
) -> Outcome:
    bench, folds = open_bench(data, training, metric, executor), folds_for(data, training)
    select = auto.fit_portfolio if training.models == "auto" else grid.find_winner
    field = select(bench, training, folds, deadline)

    candidates, ys = [trial.candidate for trial in field.chosen], bench.truth(folds)
    by_fold = [np.stack([trial.outputs[k] for trial in field.chosen]) for k in range(len(folds))]
    crossed = executor.submit(bench.finisher.cross_score, candidates, by_fold, ys)
    pooled = np.concatenate(by_fold, axis=1)
    finish = bench.finisher.learn(candidates, pooled, np.concatenate(ys))
    weights = {trial: float(w) for trial, w in zip(field.chosen, finish.weights, strict=True) if w}

    # A grid keeps no fold models, and those of a time split never saw the latest rows.
    refit = training.models != "auto" or data.times is not None
    parts = _parts(_refitted(bench, weights) if refit else weights)
    spread = None
    if not data.classes:
        validated = data.take(np.concatenate([fold.valid for fold in folds]))
        spread = learn_spread(validated, finish.apply(pooled), training.seed)
    threshold = _for_all_rows(bench, finish.threshold)
    model = Model(parts, data.classes, finish.calibration, threshold, spread, data.sampling)

    scores = crossed.result()[field.heats :]
    leaderboard = _leaderboard(bench, field.chosen + field.others, weights)
    best = _settled(min(field.chosen, key=bench.error))
    return Outcome(model, scores, leaderboard, best, _label(weights), bench.notes)


def _for_all_rows(bench: Bench, threshold: float) -> float:
    """A threshold tuned on a sample's class shares moves as the probabilities are corrected."""
    if bench.data.sampling is None or not bench.finisher.tune_for:
        return threshold
    negative, positive = np.array([1 - threshold, threshold]) / bench.data.sampling
    return float(positive / (negative + positive))


def _label(weights: dict[Trial, float]) -> str:
    labels = [trial.candidate.label for trial in sorted(weights, key=lambda trial: -weights[trial])]
    return labels[0] if len(labels) == 1 else f"a blend of {', '.join(labels)}"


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
    refits = bench.refitted([_settled(trial) for trial in weights])
    return dict(zip(refits, weights.values(), strict=True))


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
