"""Basis expansions, which let a linear model bend."""

import math

import numpy as np
from pydantic import Field
from sklearn.preprocessing import PolynomialFeatures

from tabmill import limits
from tabmill.convert.transformers import products
from tabmill.errors import TabmillError
from tabmill.model.matrix import Matrix, dense, require_room
from tabmill.model.sparse import Sparse
from tabmill.model.transforms import Bumps, EvenSplines
from tabmill.prepare.step import Context
from tabmill.prepare.transforming import Learned, TransformerStep
from tabmill.table.stride import stride

_ADVICE = "Name fewer `columns`, or ask for fewer terms."


class Polynomial(TransformerStep):
    """Powers and products of the columns. Refuses if they would not fit in memory."""

    degree: int = Field(2, ge=1, le=30)
    interaction_only: bool = False

    def fit(self, matrix: Matrix, context: Context) -> Learned:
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
        expand.fit(np.zeros((1, width)))
        names = expand.get_feature_names_out(matrix.names).tolist()
        return Learned(products(width, self.degree, self.interaction_only), names)


class Curve(TransformerStep):
    """By default for columns of more than two values; a curve through two is a line."""

    def default_positions(self, matrix: Matrix) -> list[int]:
        head = matrix.values[stride(matrix.values.shape[0], 2000)]
        candidates = np.arange(head.shape[1])
        if isinstance(head, Sparse):
            filled = np.bincount(head.indices, minlength=head.width)
            candidates = np.flatnonzero(filled > head.shape[0] / 2)
            head = dense(head.columns(candidates))
        steps = np.count_nonzero(np.diff(np.sort(head, axis=0), axis=0), axis=0)
        return [int(i) for i in candidates[steps > 1]]


class GaussianBasis(Curve):
    """Bell curves at even spaces across each column's training range."""

    n_centers: int = Field(8, ge=2)
    width: float = Field(
        1, gt=0, description="Their standard deviation, in spaces between centres."
    )

    def fit(self, matrix: Matrix, context: Context) -> Learned:
        require_room(len(context.y), len(matrix.names) * self.n_centers, _ADVICE)
        x = dense(matrix.values)
        centres = np.linspace(x.min(axis=0), x.max(axis=0), self.n_centers).T
        bumps = Bumps(centres, self.width * np.diff(centres[:, :2]).clip(1e-12))
        names = [f"{name} bump {i + 1}" for name in matrix.names for i in range(self.n_centers)]
        return Learned(bumps, names, {"column made": names, "centre": centres.ravel().tolist()})


class Splines(Curve):
    """B-splines with even knots, constant beyond the training range."""

    n_knots: int = Field(5, ge=2)
    degree: int = Field(3, ge=1, le=5)

    def fit(self, matrix: Matrix, context: Context) -> Learned:
        count = self.n_knots + self.degree - 1
        require_room(len(context.y), len(matrix.names) * count, _ADVICE)
        names = [f"{name} spline {i + 1}" for name in matrix.names for i in range(count)]
        x = dense(matrix.values)
        span = np.ptp(x, axis=0).clip(1e-12)
        return Learned(EvenSplines(self.n_knots, self.degree, x.min(axis=0), span), names)
