"""Chooses the probability above which a row is called positive."""

import numpy as np

from tabmill.metrics import METRICS, Metric, counting
from tabmill.metrics.ranking import sweep

RARE = 0.2
BALANCED = 0.35
FLOORED = {"recall": "precision", "tpr": "precision", "precision": "recall", "fpr": "recall"}
"""Metrics that a useless model wins, and the metric that is held above a floor for each."""


def tuned_for(metric: Metric, y: np.ndarray) -> Metric | None:
    """The metric to tune the threshold for, or None if 0.5 is right."""
    rate = float(y.mean())
    if not metric.of_counts:
        return METRICS["f1"] if rate < RARE else None
    balanced = min(rate, 1 - rate) >= BALANCED
    return None if balanced and metric.name not in FLOORED else metric


def default_floor(metric: Metric, y: np.ndarray) -> float:
    """Half of the positives found, or a precision well above that of flagging every row."""
    rate = float(y.mean())
    return 0.5 if FLOORED[metric.name] == "recall" else min(2 * rate, (1 + rate) / 2)


def best_threshold(metric: Metric, y: np.ndarray, scores: np.ndarray, floor: float | None) -> float:
    assert metric.of_counts
    thresholds, counts = sweep(y == 1, scores)
    errors = np.abs(metric.best - metric.of_counts(counts))
    if metric.name in FLOORED:
        guard = {"precision": counting.precision, "recall": counting.recall}[FLOORED[metric.name]]
        floor = default_floor(metric, y) if floor is None else floor
        allowed = guard(counts) >= floor
        errors = np.where(allowed, errors, np.inf) if allowed.any() else -guard(counts)
    return float(thresholds[errors.argmin()])
