"""What the matrix steps share: a scikit-learn transformer applied to some of the columns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field
from sklearn.utils import get_tags

from tabmill.families.custom import import_class
from tabmill.prepare.matrix import Matrix, Values, dense, side_by_side
from tabmill.prepare.packed import Packed
from tabmill.prepare.step import Context, MatrixStep


@dataclass(frozen=True)
class Fitted(Packed):
    transformer: Any
    names: list[str]
    facts: dict[str, list[Any]]
    """What it learned, as columns of a table."""


@dataclass(frozen=True)
class Transformed:
    positions: np.ndarray
    fitted: Fitted

    def apply(self, matrix: Matrix) -> Matrix:
        rest = matrix.take(np.setdiff1d(np.arange(len(matrix.names)), self.positions).tolist())
        transformer, names = self.fitted.transformer, self.fitted.names
        x = _input_for(transformer, matrix.take(self.positions.tolist()).values)
        new = (
            transformer.transform(x)
            if x.shape[0] and x.shape[1]
            else np.empty((x.shape[0], len(names)))
        )
        if not rest.names and type(new) is type(rest.values) and new.dtype == float:
            return Matrix(new, names, names)
        return Matrix(side_by_side([rest.values, new]), rest.names + names, rest.sources + names)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(self.fitted.facts or {"column made": self.fitted.names[:100]})


def _input_for(transformer: Any, x: Values) -> Values:
    takes_sparse = (
        hasattr(transformer, "__sklearn_tags__") and get_tags(transformer).input_tags.sparse
    )
    return x if takes_sparse else dense(x)


class TransformerStep(MatrixStep):
    @abstractmethod
    def fit(self, matrix: Matrix, context: Context) -> Fitted: ...

    def default_positions(self, matrix: Matrix) -> list[int]:
        return matrix.positions(None)

    def learn(self, matrix: Matrix, context: Context) -> Transformed:
        positions = (
            matrix.positions(self.columns) if self.columns else self.default_positions(matrix)
        )
        fitted = self.fit(matrix.take(positions), context) if positions else Fitted(None, [], {})
        return Transformed(np.array(positions, np.intp), fitted)


class Transformer(TransformerStep):
    """Your own scikit-learn transformer."""

    path: str = Field(description="Its import path, such as sklearn.preprocessing.Normalizer.")
    params: dict[str, Any] = Field({}, description="Its parameters, taken as written.")

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        transformer = import_class(self.path)(**self.params)
        if transformer.get_params().get("random_state", 0) is None:
            transformer.set_params(random_state=context.seed)
        x = _input_for(transformer, matrix.values.copy())  # It may write to what it is given.
        width = transformer.fit(x, context.y).transform(x[:1]).shape[1]
        stem = type(transformer).__name__
        return Fitted(transformer, [f"{stem} {i + 1}" for i in range(width)], {})
