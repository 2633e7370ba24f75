"""Basis expansions, which let a linear model bend."""

import math

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import PolynomialFeatures

from tabmill import limits
from tabmill.errors import TabmillError
from tabmill.prepare.matrix import Matrix, dense, require_room
from tabmill.prepare.step import Context
from tabmill.prepare.transforming import Fitted, TransformerStep
from tabmill.table.stride import stride

_ADVICE = "Name fewer `columns`, or ask for fewer terms."


class Polynomial(TransformerStep):
    """Powers and products of the columns. Refuses if they would not fit in memory."""

    degree: int = Field(2, ge=1, le=30)
    interaction_only: bool = False

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        rows, width = matrix.values.shape
        terms = sum(
            math.comb(width if self.interaction_only else width + d - 1, d)
            for d in range(1, self.degree + 1)
        )
        if terms > limits.COLUMNS:
            raise TabmillError(
                f"it would make {terms:,} columns; the limit is {limits.COLUMNS:,}. {_ADVICE}"
            )
        require_room(rows, terms, _ADVICE)
        expand = PolynomialFeatures(
            self.degree, interaction_only=self.interaction_only, include_bias=False
        )
        expand.fit(matrix.values)
        return Fitted(expand, expand.get_feature_names_out(matrix.names).tolist(), {})


class Curve(TransformerStep):
    """By default for columns of more than two values; a curve through two is a line."""

    def default_positions(self, matrix: Matrix) -> list[int]:
        head = matrix.values[stride(matrix.values.shape[0], 2000)]
        filled = (
            head.getnnz(axis=0) > 0.5 * head.shape[0]
            if sparse.issparse(head)
            else np.ones(head.shape[1])
        )
        candidates = np.flatnonzero(filled)
        steps = np.count_nonzero(
            np.diff(np.sort(dense(head[:, candidates]), axis=0), axis=0), axis=0
        )
        return [int(i) for i in candidates[steps > 1]]


class GaussianBumps(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, count: int, width: float) -> None:
        self.count, self.width = count, width

    def fit(self, x: np.ndarray, y: object = None) -> "GaussianBumps":
        self.centres_ = np.linspace(x.min(axis=0), x.max(axis=0), self.count).T
        self.sigmas_ = self.width * np.diff(self.centres_[:, :2]).clip(1e-12)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        bumps = x.T[:, None] - self.centres_[:, :, None]
        bumps *= bumps
        bumps *= -0.5 / self.sigmas_[:, :, None] ** 2
        return np.asarray(np.exp(bumps, out=bumps).reshape(-1, len(x)).T)


class GaussianBasis(Curve):
    """Bell curves at even spaces across each column's training range."""

    n_centers: int = Field(8, ge=2)
    width: float = Field(
        1, gt=0, description="Their standard deviation, in spaces between centres."
    )

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        require_room(len(context.y), len(matrix.names) * self.n_centers, _ADVICE)
        bumps = GaussianBumps(self.n_centers, self.width).fit(dense(matrix.values))
        names = [f"{name} bump {i + 1}" for name in matrix.names for i in range(self.n_centers)]
        return Fitted(
            bumps, names, {"column made": names, "centre": bumps.centres_.ravel().tolist()}
        )


class EvenSplines(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's SplineTransformer holds SciPy's own functions, which cannot be stored."""

    def __init__(self, knots: int, degree: int) -> None:
        self.knots, self.degree = knots, degree

    def fit(self, x: np.ndarray, y: object = None) -> "EvenSplines":
        self.lowest_, self.span_ = x.min(axis=0), np.ptp(x, axis=0).clip(1e-12)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        places = ((x - self.lowest_) / self.span_).clip(0, 1) * (self.knots - 1)
        knots = np.arange(-self.degree, self.knots + self.degree, dtype=float)
        # Nothing is out of range, and SciPy would check that in a Python loop.
        basis = BSpline.design_matrix(places.ravel(), knots, self.degree, extrapolate=True)
        return np.asarray(basis.toarray().reshape(len(x), -1))


class Splines(Curve):
    """B-splines with even knots, constant beyond the training range."""

    n_knots: int = Field(5, ge=2)
    degree: int = Field(3, ge=1, le=5)

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        count = self.n_knots + self.degree - 1
        require_room(len(context.y), len(matrix.names) * count, _ADVICE)
        names = [f"{name} spline {i + 1}" for name in matrix.names for i in range(count)]
        return Fitted(EvenSplines(self.n_knots, self.degree).fit(dense(matrix.values)), names, {})
