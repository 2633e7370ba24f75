"""Races a grid: first on samples, then fold by fold, dropping whatever cannot win."""

import time
from itertools import groupby

import numpy as np

from tabmill.fit.trials import Evaluator, Trial, sharing_work
from tabmill.split.folds import Fold

_FAMILY_ROUND_ROWS = 1_250
_OPEN_ROUND_ROWS = 10_000
_TELLING_ROWS = 800
"""Validation rows from which a difference between two candidates means something."""
_SLICES = 10


def race(
    evaluator: Evaluator, trials: list[Trial], folds: list[Fold], deadline: float | None
) -> list[Trial]:
    """The trials that lasted every fold."""
    trials, done, start = _subsample_rounds(evaluator, trials, folds[-1]), 0, time.time()
    telling = len(folds[0].valid) >= _TELLING_ROWS
    while len(trials) > 1:
        # Two folds at once, where one would say too little or leave a core idle.
        upto = done + (1 if telling and len(sharing_work(trials)) > 1 else 2)
        if upto >= len(folds):
            break
        evaluator.extend(trials, folds[:upto])
        done, standing = upto, _Standing(evaluator, trials, folds, upto)
        next_ends = time.time() + 2 * (time.time() - start) / done
        trials = [standing.leader] if deadline and next_ends > deadline else standing.contenders()
    evaluator.complete(trials, folds)
    return trials


def _subsample_rounds(evaluator: Evaluator, trials: list[Trial], fold: Fold) -> list[Trial]:
    """The trials that come through rounds on subsamples. A round drops only the worse half."""

    def better_half(entrants: list[Trial], rows: int) -> list[Trial]:
        sampled = [Trial(trial.candidate) for trial in entrants]
        evaluator.extend(sampled, [evaluator.subsample(fold, rows)])
        ranks = np.argsort([evaluator.error(trial) for trial in sampled], kind="stable")
        return [entrants[i] for i in sorted(ranks[: max(2, len(ranks) // 2)])]

    if len(fold.train) > 4 * _FAMILY_ROUND_ROWS:
        # A flexible family gains most from more rows, so on few it races only against itself.
        families = [list(g) for _, g in groupby(trials, lambda trial: trial.candidate.family_name)]
        halved = (better_half(own, _FAMILY_ROUND_ROWS) if len(own) > 4 else own for own in families)
        trials = [trial for own in halved for trial in own]
    rows = _OPEN_ROUND_ROWS
    while len(trials) > 2 and len(fold.train) > 4 * rows:
        trials, rows = better_half(trials, rows), 4 * rows
    return trials


class _Standing:
    """The trials after some folds, scored on slices of those folds' rows to measure the noise."""

    def __init__(
        self, evaluator: Evaluator, trials: list[Trial], folds: list[Fold], done: int
    ) -> None:
        self._evaluator, self._trials, self._share = evaluator, trials, done / len(folds)
        self._y = np.concatenate(evaluator.truth(folds[:done]))
        self.leader = min(trials, key=evaluator.error)
        self._leading = self._sliced_errors(self.leader)
        self._slight = 0.5 * _standard_error(self._leading) * np.sqrt(self._share)
        """A difference too small to matter: half the standard error of a final score."""

    def contenders(self) -> list[Trial]:
        if np.isnan(self._slight):
            return self._trials
        worthwhile = [trial for trial in self._trials if not self._outdone(trial)]
        best = min(worthwhile, key=self._evaluator.error)
        return [trial for trial in worthwhile if trial is best or not self._behind(trial)]

    def _gap(self, trial: Trial) -> float:
        return self._evaluator.error(trial) - self._evaluator.error(self.leader)

    def _behind(self, trial: Trial) -> bool:
        """Whether the folds to come cannot give it a lead that matters."""
        gap, noise = self._gap(trial), _standard_error(self._sliced_errors(trial) - self._leading)
        if len(self._y) < _TELLING_ROWS:
            return gap > 2.5 * noise
        return bool(gap > noise or 1.5 * noise * np.sqrt(1 - self._share) - gap < self._slight)

    def _outdone(self, trial: Trial) -> bool:
        """Whether one of half its cost is as good as the leader."""
        return len(self._y) >= _TELLING_ROWS and any(
            2 * other.candidate.cost <= trial.candidate.cost and self._gap(other) < self._slight
            for other in self._trials
        )

    def _sliced_errors(self, trial: Trial) -> np.ndarray:
        y, blender, metric = self._y, self._evaluator.blender, self._evaluator.blender.metric
        found, threshold = np.concatenate(trial.outputs), 0.5
        if not metric.ranks_only:
            blend = blender.learn([trial.candidate], found[None], y)
            found, threshold = blend.apply(found[None]), blend.threshold
        order = np.argsort(y, kind="stable")
        slices = (order[i::_SLICES] for i in range(min(_SLICES, len(y))))
        return np.array([metric.error(metric.score(y[s], found[s], threshold)) for s in slices])


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
