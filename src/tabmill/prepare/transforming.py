"""What the matrix steps share: a transform that is learned for some of the columns."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from tabmill.model.matrix import Matrix
from tabmill.model.scikit import Scikit, import_class, input_for
from tabmill.model.transforms import Facts, Transform, Transformed
from tabmill.notes import Note
from tabmill.prepare.step import Context, MatrixStep


@dataclass(frozen=True)
class Learned:
    transform: Transform | None
    names: list[str]
    """Of the columns that it makes."""
    facts: Facts = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


class TransformerStep(MatrixStep):
    @abstractmethod
    def fit(self, matrix: Matrix, context: Context) -> Learned: ...

    def default_positions(self, matrix: Matrix) -> list[int]:
        return matrix.positions(None)

    def learn(self, matrix: Matrix, context: Context) -> tuple[Transformed, list[Note]]:
        positions = (
            matrix.positions(self.columns) if self.columns else self.default_positions(matrix)
        )
        found = self.fit(matrix.take(positions), context) if positions else Learned(None, [])
        change = Transformed(
            np.array(positions, np.intp), found.transform, found.names, found.facts
        )
        return change, found.notes


class Transformer(TransformerStep):
    """Your own scikit-learn transformer."""

    path: str = Field(description="Its import path, such as sklearn.preprocessing.Normalizer.")
    params: dict[str, Any] = Field({}, description="Its parameters, taken as written.")

    def fit(self, matrix: Matrix, context: Context) -> Learned:
        transformer = import_class(self.path)(**self.params)
        if transformer.get_params().get("random_state", 0) is None:
            transformer.set_params(random_state=context.seed)
        x = input_for(transformer, matrix.values).copy()  # It may write to what it is given.
        width = transformer.fit(x, context.y).transform(x[:1]).shape[1]
        stem = type(transformer).__name__
        return Learned(Scikit.of(transformer), [f"{stem} {i + 1}" for i in range(width)])
