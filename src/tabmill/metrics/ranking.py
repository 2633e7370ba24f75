"""Metrics of how a model orders the rows, all read from one sweep over the thresholds."""

from collections.abc import Callable

import numpy as np


def sweep(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Thresholds from high to low, and the confusion matrix at each. The first flags no row."""
    order = np.argsort(-scores)
    ranked = scores[order]
    last = np.flatnonzero(np.diff(ranked, append=-np.inf))
    hits = np.append(0, np.cumsum(positive[order])[last]).astype(float)
    alarms = np.append(0, last + 1) - hits
    counts = np.stack([alarms[-1] - alarms, alarms, hits[-1] - hits, hits], axis=1)
    between = (ranked[last] + np.append(ranked[last][1:], -1e-9)) / 2
    return np.append(1.0, between), counts.reshape(-1, 2, 2)


def roc_auc(y: np.ndarray, probabilities: np.ndarray) -> float:
    def area(hits: np.ndarray, alarms: np.ndarray) -> float:
        return float(np.trapezoid(hits / hits[-1], alarms / alarms[-1]))

    return _one_against_rest(area, y, probabilities)


def average_precision(y: np.ndarray, probabilities: np.ndarray) -> float:
    def area(hits: np.ndarray, alarms: np.ndarray) -> float:
        return float(np.diff(hits) @ (hits[1:] / (hits + alarms)[1:]) / hits[-1])

    return _one_against_rest(area, y, probabilities)


def _one_against_rest(
    area: Callable[[np.ndarray, np.ndarray], float], y: np.ndarray, probabilities: np.ndarray
) -> float:
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return float("nan")
    areas = []
    for label in [1] if probabilities.shape[1] == 2 else present:
        _, counts = sweep(y == label, probabilities[:, label])
        areas.append(area(counts[:, 1, 1], counts[:, 0, 1]))
    return float(np.mean(areas))
