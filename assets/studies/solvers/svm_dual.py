"""A support vector machine by projected gradient ascent on its dual. Labels are -1 and 1.

The dual: maximize sum(a) - a'Qa / 2, where Q[i, j] = y[i] y[j] K(x[i], x[j]),
subject to 0 <= a <= C and a'y = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def linear_kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b.T


def rbf_kernel(a: np.ndarray, b: np.ndarray, gamma: float = 1.0) -> np.ndarray:
    return np.exp(-gamma * ((a[:, None] - b[None]) ** 2).sum(axis=2))


@dataclass(frozen=True)
class Machine:
    kernel: Kernel
    support_vectors: np.ndarray
    dual_coefficients: np.ndarray
    intercept: float

    def decision(self, x: np.ndarray) -> np.ndarray:
        return self.kernel(x, self.support_vectors) @ self.dual_coefficients + self.intercept


def project(alpha: np.ndarray, y: np.ndarray, c: float) -> np.ndarray:
    """The nearest point that meets both constraints. Clipping alone would break a'y = 0."""
    # It is clip(alpha - shift * y) for some shift, and a'y is linear in the shift between kinks.
    kinks = np.sort(np.concatenate([y * alpha, y * (alpha - c)]))
    balance = np.clip(alpha - kinks[:, None] * y, 0, c) @ y
    return np.clip(alpha - np.interp(0, -balance, kinks) * y, 0, c)


def fit(x: np.ndarray, y: np.ndarray, kernel: Kernel, c: float, steps: int = 50_000) -> Machine:
    gram = kernel(x, x)
    q = np.outer(y, y) * gram
    rate = 1 / np.linalg.eigvalsh(q)[-1]  # Short enough that no step overshoots.
    alpha = np.zeros(len(y))
    for _ in range(steps):
        alpha, before = project(alpha + rate * (1 - q @ alpha), y, c), alpha
        if np.abs(alpha - before).max() < 1e-4 * rate:
            break
    else:
        raise RuntimeError(f"no convergence in {steps} steps: scale the features or lower c")
    support = alpha > 0
    # The intercept puts these rows exactly on the margin.
    free = support & (alpha < c)
    if not free.any():
        raise RuntimeError("no support vector lies on the margin: raise c")
    intercept = float(np.mean((y - gram @ (alpha * y))[free]))
    return Machine(kernel, x[support], (alpha * y)[support], intercept)
