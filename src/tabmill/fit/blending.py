"""What is learned from out-of-fold predictions: blend weights, calibration and the threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tabmill.fit.calibration import calibrate
from tabmill.fit.candidate import Candidate
from tabmill.metrics import Metric
from tabmill.metrics.threshold import BALANCED, best_threshold, tuned_for
from tabmill.model.fitted import Calibration
from tabmill.table.stride import stride

_ROUNDS = 25
_BAGGED_CELLS = 20_000
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Blend:
    weights: np.ndarray
    calibration: Calibration | None = None
    threshold: float = 0.5

    def apply(self, outputs: np.ndarray) -> np.ndarray:
        blended = np.tensordot(self.weights, outputs, 1)
        return self.calibration.apply(blended) if self.calibration else blended


@dataclass(frozen=True)
class Blender:
    metric: Metric
    tune_for: Metric | None = None
    threshold: float = 0.5
    floor: float | None = None
    skewed: bool = False

    @classmethod
    def of(
        cls,
        metric: Metric,
        y: np.ndarray,
        classes: int,
        threshold: float | None,
        floor: float | None,
    ) -> "Blender":
        if classes != 2:
            return cls(metric)
        skewed = bool(min(y.mean(), 1 - y.mean()) < BALANCED)
        return cls(
            metric, None if threshold else tuned_for(metric, y), threshold or 0.5, floor, skewed
        )

    def learn(self, candidates: list[Candidate], outputs: np.ndarray, y: np.ndarray) -> Blend:
        """`outputs` holds each candidate's predictions for the rows of `y`."""
        if len(y) > 2 * _MOST_ROWS and not self.skewed:
            some = stride(len(y), _MOST_ROWS)
            outputs, y = outputs[:, some], y[some]
        several = len(candidates) > 1
        factors = self._to_the_mean(candidates, outputs, y)
        levelled = outputs * factors[:, None] if outputs.ndim == 2 else outputs
        weights = self._weights(levelled, y, [c.toll for c in candidates]) if several else 1
        blend = Blend(factors * weights, threshold=self.threshold)
        if outputs.ndim == 2 or len(np.unique(y)) < 2:
            return blend
        resampled = any(candidate.imbalance for candidate in candidates)
        if resampled or (outputs.shape[2] > 2 if several else candidates[0].family.calibrate):
            # Without a shift, a calibrated model names the same classes as the bare estimator.
            blend = replace(
                blend, calibration=calibrate(blend.apply(outputs), y, resampled or self.skewed)
            )
        if self.tune_for:
            tuned = best_threshold(self.tune_for, y, blend.apply(outputs)[:, 1], self.floor)
            blend = replace(blend, threshold=tuned)
        return blend

    def cross_score(
        self, candidates: list[Candidate], outputs: list[np.ndarray], ys: list[np.ndarray]
    ) -> list[float]:
        """Each fold's score under a blend that was learned without that fold."""
        first = candidates[0]
        calibrates = first.imbalance or first.family.calibrate or self.metric.of_counts
        learns = calibrates if outputs[0].ndim == 3 else first.log_target
        if len(candidates) == 1 and (self.metric.ranks_only or not learns):
            return [self.metric.score(y, found[0]) for found, y in zip(outputs, ys, strict=True)]
        if len(ys) == 1:  # One fold can only learn from its other half.
            halves = [slice(0, None, 2), slice(1, None, 2)]
            each = self.cross_score(
                candidates, [outputs[0][:, h] for h in halves], [ys[0][h] for h in halves]
            )
            return [float(np.mean(each))]
        scores = []
        for k, (found, y) in enumerate(zip(outputs, ys, strict=True)):
            others = (
                np.concatenate(outputs[:k] + outputs[k + 1 :], axis=1),
                np.concatenate(ys[:k] + ys[k + 1 :]),
            )
            blend = self.learn(candidates, *others)
            scores.append(self.metric.score(y, blend.apply(found), blend.threshold))
        return scores

    def _to_the_mean(
        self, candidates: list[Candidate], outputs: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """A factor for each candidate, since a fit on logarithms predicts nearer the median."""
        factors = np.ones(len(candidates))
        if outputs.ndim == 2 and self.metric.name != "mae" and y.mean() > 0:
            logged = np.array([c.log_target for c in candidates]) & (outputs.mean(axis=1) > 0)
            factors[logged] = y.mean() / outputs[logged].mean(axis=1)
        return factors

    def _weights(self, outputs: np.ndarray, y: np.ndarray, tolls: list[float]) -> np.ndarray:
        """Greedy selection with replacement, averaged over resamples where rows are few."""
        loss: Callable[[np.ndarray], np.ndarray]
        if outputs.ndim == 3:
            parts, loss = outputs[:, np.arange(len(y)), y] + 1e-9, lambda p: -np.log(p)
        else:
            parts = (outputs - y) / (y.std() or 1)
            loss = np.abs if self.metric.name == "mae" else np.square
        parts = parts.astype(np.float32)
        rng = np.random.default_rng(0)
        bags = int(np.clip(_BAGGED_CELLS // len(y), 1, 12))
        picks = np.zeros(len(outputs))
        for _ in range(bags):
            bag = parts[:, rng.integers(len(y), size=len(y))] if bags > 2 else parts
            total = np.zeros(len(y), np.float32)
            for size in range(1, _ROUNDS + 1):
                best = int(loss((total + bag) / np.float32(size)).mean(axis=1).argmin())
                total += bag[best]
                picks[best] += 1
        return _pruned(picks, tolls, lambda w: float(loss(w @ parts / w.sum()).mean()))


def _pruned(
    weights: np.ndarray, tolls: list[float], loss: Callable[[np.ndarray], float]
) -> np.ndarray:
    """Without the slight members, and the lesser ones that do not pay their toll."""
    weights = np.where(weights < min(0.03 * weights.sum(), weights.max()), 0, weights)
    for member in np.argsort(weights, kind="stable")[:-1]:
        without = np.where(np.arange(len(weights)) == member, 0, weights)
        doubted = weights[member] < 0.1 * weights.sum() or tolls[member] > Candidate.toll
        if doubted and loss(without) < (1 + tolls[member]) * loss(weights):
            weights = without
    return np.asarray(weights / weights.sum())
