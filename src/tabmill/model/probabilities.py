"""Arithmetic on class probabilities, which are always (rows, classes)."""

import numpy as np


def from_margins(margins: np.ndarray) -> np.ndarray:
    """The softmax of a margin for each class, or the sigmoid of the second class's alone."""
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros_like(margins), margins])
    odds = np.exp(margins - margins.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def with_priors(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The probabilities where each class is `factors` times as common as it was in fitting.

    >>> with_priors(np.array([[0.5, 0.5]]), np.array([9, 1]))
    array([[0.9, 0.1]])
    """
    weighted = probabilities * factors
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def all_classes(found: np.ndarray, met: np.ndarray, classes: int) -> np.ndarray:
    """Adds a probability of 0 for each class that a fit never met."""
    if len(met) == classes:
        return np.asarray(found, float)
    full = np.zeros((len(found), classes))
    full[:, met] = found[:, : len(met)]
    return full


def logarithms(probabilities: np.ndarray) -> np.ndarray:
    """Finite at zero, and keeping the order of the rows."""
    return np.asarray(np.log(probabilities + 1e-6))


def predicted_classes(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    return np.asarray(probabilities.argmax(axis=1))
