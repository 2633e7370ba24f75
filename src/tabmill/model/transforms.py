"""Operations on complete numbers: selection, basis expansions and projections."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl

from tabmill.model.matrix import Matrix, Values, dense, side_by_side

Facts = dict[str, list[Any]]
"""What a step learned, as the columns of a table for people."""
_KERNEL_CELLS = 1_000_000


@dataclass(frozen=True)
class Selected:
    kept: np.ndarray
    facts: Facts

    def apply(self, matrix: Matrix) -> Matrix:
        return matrix.take(self.kept.tolist())

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(self.facts)


class Transform(Protocol):
    def transform(self, x: Values) -> Values: ...


@dataclass(frozen=True)
class Transformed:
    """Replaces the columns at `positions` with what a transform makes of them."""

    positions: np.ndarray
    transform: Transform | None
    names: list[str]
    facts: Facts

    def apply(self, matrix: Matrix) -> Matrix:
        if self.transform is None:
            return matrix
        rest = matrix.take(np.setdiff1d(np.arange(len(matrix.names)), self.positions).tolist())
        x, names = matrix.take(self.positions.tolist()).values, self.names
        new = self.transform.transform(x) if x.shape[0] else np.empty((0, len(names)))
        if not rest.names:
            return Matrix(new, names, names)
        return Matrix(side_by_side([rest.values, new]), rest.names + names, rest.sources + names)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(self.facts or {"column made": self.names[:100]})


@dataclass(frozen=True)
class Products:
    factors: np.ndarray
    """A row for each column made: the columns to multiply, padded with -1 for a factor of 1."""

    def transform(self, x: Values) -> Values:
        padded = np.vstack([dense(x).T, np.ones(x.shape[0])])
        out = np.empty((len(self.factors), x.shape[0]))
        for made, (first, *others) in zip(out, self.factors.tolist(), strict=True):
            np.multiply(padded[first], padded[others[0] if others else -1], out=made)
            for other in others[1:]:
                made *= padded[other]
        return out.T


@dataclass(frozen=True)
class Bumps:
    """Bell curves. `centres` is (columns, curves), and `sigmas` is (columns, 1)."""

    centres: np.ndarray
    sigmas: np.ndarray

    def transform(self, x: Values) -> Values:
        bumps = dense(x).T[:, None] - self.centres[:, :, None]
        bumps *= bumps
        bumps *= -0.5 / self.sigmas[:, :, None] ** 2
        return np.asarray(np.exp(bumps, out=bumps).reshape(-1, x.shape[0]).T)


@dataclass(frozen=True)
class EvenSplines:
    """B-splines with `knots` even knots over each column's range, and constant beyond it."""

    knots: int
    degree: int
    lowest: np.ndarray
    span: np.ndarray

    def transform(self, x: Values) -> Values:
        places = ((dense(x) - self.lowest) / self.span).clip(0, 1).ravel() * (self.knots - 1)
        interval = places.astype(np.intp).clip(max=self.knots - 2)
        within = places - interval
        # De Boor's recursion, for the few splines that are not zero in an interval.
        heights = [np.ones_like(within)]
        for degree in range(1, self.degree + 1):
            rising = [h * (within + degree - 1 - i) / degree for i, h in enumerate(heights)]
            falling = [h - up for h, up in zip(heights, rising, strict=True)]
            heights = [falling[0], *map(np.add, falling[1:], rising), rising[-1]]
        count = self.knots + self.degree - 1
        out, firsts = np.zeros(len(places) * count), np.arange(len(places)) * count + interval
        for offset, height in enumerate(heights):
            out[firsts + offset] = height
        return out.reshape(x.shape[0], -1)


@dataclass(frozen=True)
class Projection:
    weights: np.ndarray
    offsets: np.ndarray
    centre: np.ndarray | None = None
    """Subtracted first, where the weights may be too large to leave that to the offsets."""

    def transform(self, x: Values) -> Values:
        x = x if self.centre is None else dense(x) - self.centre
        return np.asarray(x @ self.weights + self.offsets)


@dataclass(frozen=True)
class KernelProjection:
    """Projects each row's RBF similarities to some training rows, which it therefore holds."""

    rows: np.ndarray
    gamma: float
    projection: Projection

    def transform(self, x: Values) -> Values:
        step, lengths = max(1, _KERNEL_CELLS // len(self.rows)), (self.rows**2).sum(axis=1)

        def project(block: np.ndarray) -> np.ndarray:
            closeness = 2 * block @ self.rows.T - lengths - (block**2).sum(axis=1)[:, None]
            return dense(self.projection.transform(np.exp(self.gamma * closeness)))

        return np.vstack([project(dense(x[i : i + step])) for i in range(0, x.shape[0], step)])
