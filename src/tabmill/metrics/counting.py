"""Metrics of a confusion matrix, truth in rows. Each takes a stack of matrices as well as one.

With two classes they are about the positive one; with more, the mean over the classes.
scikit-learn has them all, but its checks cost more than the sums when a bootstrap or a threshold
search needs thousands.
"""

import numpy as np

from tabmill.model.probabilities import predicted_classes


def confusion(y: np.ndarray, probabilities: np.ndarray, threshold: float) -> np.ndarray:
    k = probabilities.shape[1]
    cells = y.astype(np.intp) * k + predicted_classes(probabilities, threshold)
    return np.bincount(cells, minlength=k * k).reshape(k, k).astype(float)


def _parts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's rows: classed rightly, truly of it, and predicted as it."""
    return np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-1), counts.sum(axis=-2)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.asarray(top / np.where(bottom > 0, bottom, 1))


def _overall(by_class: np.ndarray, counts: np.ndarray) -> np.ndarray:
    if by_class.shape[-1] == 2:
        return by_class[..., 1]
    _, true, predicted = _parts(counts)
    seen = true + predicted > 0
    return _ratio((by_class * seen).sum(axis=-1), seen.sum(axis=-1))


def accuracy(counts: np.ndarray) -> np.ndarray:
    right, true, _ = _parts(counts)
    return _ratio(right.sum(axis=-1), true.sum(axis=-1))


def error_rate(counts: np.ndarray) -> np.ndarray:
    return np.asarray(1 - accuracy(counts))


def balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    right, true, _ = _parts(counts)
    return _ratio(_ratio(right, true).sum(axis=-1), (true > 0).sum(axis=-1))


def precision(counts: np.ndarray) -> np.ndarray:
    right, _, predicted = _parts(counts)
    return _overall(_ratio(right, predicted), counts)


def recall(counts: np.ndarray) -> np.ndarray:
    right, true, _ = _parts(counts)
    return _overall(_ratio(right, true), counts)


def f1(counts: np.ndarray) -> np.ndarray:
    right, true, predicted = _parts(counts)
    return _overall(_ratio(2 * right, true + predicted), counts)


def false_positive_rate(counts: np.ndarray) -> np.ndarray:
    right, true, predicted = _parts(counts)
    return _overall(_ratio(predicted - right, true.sum(axis=-1, keepdims=True) - true), counts)


def matthews(counts: np.ndarray) -> np.ndarray:
    right, true, predicted = _parts(counts)
    rows = true.sum(axis=-1)
    agreement = right.sum(axis=-1) * rows - (true * predicted).sum(axis=-1)
    spread = (rows**2 - (true**2).sum(axis=-1)) * (rows**2 - (predicted**2).sum(axis=-1))
    return _ratio(agreement, np.sqrt(spread))
