"""A Gaussian process that learns a length scale for each column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from tabmill.convert.kernels import SOFTENING
from tabmill.families.family import Built, Estimator, Family, Shape
from tabmill.families.view import View
from tabmill.notes import Note

_PRIOR = 0.5
"""How firmly the logarithms of the length scales are held together."""
_LEAST_NOISE = 1e-4


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = a @ (-2 * b.T)
    squares += (a**2).sum(axis=1)[:, None] + SOFTENING
    squares += (b**2).sum(axis=1)
    return np.asarray(np.sqrt(squares, out=squares))


def similarity(r: np.ndarray, smooth: float) -> np.ndarray:
    """Laplace's kernel, mixed with a share `smooth` of Matérn's 5/2."""
    return np.asarray(np.exp(-r) * (1 + smooth * r * (1 + r / 3)))


@dataclass(eq=False, repr=False)
class Kernel(BaseEstimator):  # type: ignore[misc]
    max_rows: int = 4_000
    tuning_rows: int = 600
    max_iter: int = 20
    random_state: int | None = None

    def _fit(self, x: Any, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`y` is (rows, outputs). Returns the rows' order and the factor of their covariance."""
        order = np.random.default_rng(self.random_state).permutation(len(y))[: self.max_rows]
        self.centre_, self.mean_ = np.mean(x, axis=0), y.mean(axis=0)
        x, y = np.asarray(x - self.centre_, float)[order], (y - self.mean_)[order]
        self.scales_, self.smooth_, noise = _tuned(
            x[: self.tuning_rows], y[: self.tuning_rows], self.max_iter
        )
        self.rows_ = x * self.scales_
        covariance = similarity(distances(self.rows_, self.rows_), self.smooth_)
        covariance.flat[:: len(x) + 1] += noise
        factor = np.linalg.cholesky(covariance)
        self.weights_ = linalg.cho_solve((factor, True), y, check_finite=False)
        return order, factor

    def _output(self, x: Any) -> np.ndarray:
        parts = np.array_split((x - self.centre_) * self.scales_, 1 + len(x) // 200)
        found = [similarity(distances(p, self.rows_), self.smooth_) @ self.weights_ for p in parts]
        return np.asarray(np.concatenate(found) + self.mean_)


def _tuned(x: np.ndarray, y: np.ndarray, steps: int) -> tuple[np.ndarray, float, float]:
    """The inverse length scales, smoothness and noise under which the rows are likeliest."""
    spreads = np.where(x.std(axis=0) > 1e-9, x.std(axis=0), np.inf).clip(0.3)
    start = np.append(np.full(x.shape[1], -0.5 * np.log(x.shape[1])), [0, -3])
    bounds = [(-9, 4)] * x.shape[1] + [(-6, 6), (np.log(_LEAST_NOISE), 4)]
    found = optimize.minimize(
        _surprise, start, (x / spreads, y), "L-BFGS-B", True, bounds=bounds,
        options={"maxfun": steps, "maxiter": steps, "ftol": 2e-4},
    ).x  # fmt: skip
    return np.exp(found[:-2]) / spreads, float(special.expit(found[-2])), float(np.exp(found[-1]))


def _surprise(settings: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log likelihood a row, at the best amplitude, and its gradient."""
    logs, smooth, noise = settings[:-2], special.expit(settings[-2]), np.exp(settings[-1])
    (rows, outputs), z = y.shape, x * np.exp(logs)
    r = distances(z, z)
    decay = np.exp(-r)
    rounding = decay * r * (1 + r / 3)
    covariance = decay + smooth * rounding
    covariance.flat[:: rows + 1] += noise
    factor = np.linalg.cholesky(covariance)
    half = np.tril(linalg.lapack.dpotri(factor, lower=True)[0])
    inverse = half + np.tril(half, -1).T
    weights = inverse @ y
    amplitude = max(float((weights * y).mean()), 1e-300)
    by_cell = (inverse - weights @ (weights.T / (amplitude * outputs))) / 2
    by_square = by_cell * decay * ((smooth - 1) / r - smooth * (1 + r) / 3)
    by_scale = 2 * (by_square.sum(axis=1) @ z**2 - (z * (by_square @ z)).sum(axis=0))
    apart = logs - logs.mean()
    value = rows * np.log(amplitude) / 2 + np.log(factor.diagonal()).sum()
    by_rest = [np.vdot(by_cell, rounding) * smooth * (1 - smooth), by_cell.trace() * noise]
    gradient = np.append(by_scale + _PRIOR * apart, by_rest)
    return float(value + _PRIOR * (apart**2).sum() / 2) / rows, gradient / rows


class KernelRegressor(RegressorMixin, Kernel):  # type: ignore[misc]
    def fit(self, x: Any, y: np.ndarray) -> Self:
        self._fit(x, np.asarray(y, float)[:, None])
        return self

    def predict(self, x: Any) -> np.ndarray:
        return self._output(x)[:, 0]


class KernelClassifier(ClassifierMixin, Kernel):  # type: ignore[misc]
    """Fits each class's indicator, and sharpens those as far as leaving one row out bears."""

    def fit(self, x: Any, y: np.ndarray) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_))[y]
        order, factor = self._fit(x, indicators)
        precisions = linalg.lapack.dpotri(factor, lower=True)[0].diagonal()
        left_out = indicators[order] - self.weights_ / precisions[:, None]

        def loss(slope: float) -> float:
            return -float((special.log_softmax(slope * left_out, axis=1) * indicators[order]).sum())

        slope = optimize.minimize_scalar(loss, bounds=(0.5, 30), options={"xatol": 0.01}).x
        self.weights_, self.mean_ = slope * self.weights_, slope * self.mean_
        return self

    def predict_proba(self, x: Any) -> np.ndarray:
        return np.asarray(special.softmax(self._output(x), axis=1))

    def predict(self, x: Any) -> np.ndarray:
        return np.asarray(self.classes_[self._output(x).argmax(axis=1)])


def _noted(kernel: Estimator, shape: Shape) -> Built:
    said = f"`kernel` learns from a sample of {kernel.max_rows:,} rows; `max_rows` changes that."
    return Built(kernel, (Note("sampled_kernel", said),) if shape.rows > kernel.max_rows else ())


KERNEL = Family(
    "A Gaussian process with a length scale for each column. It keeps its training rows.",
    KernelClassifier,
    KernelRegressor,
    view=View(clip_outliers=True, one_hot_levels=30),
    approximate=_noted,
)
