"""What a step is: options that learn something from training rows, which is then applied."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np
import polars as pl
from pydantic import Field

from tabmill.errors import TabmillError, require_columns
from tabmill.options import Names, Options
from tabmill.prepare.matrix import Matrix, Values


@dataclass(frozen=True)
class Context:
    """What a step may know beside its columns: facts about the same training rows."""

    y: np.ndarray
    classes: int
    units: np.ndarray
    seed: int = 0
    notes: list[str] = field(default_factory=list)

    def inner_folds(self, count: int = 5) -> list[np.ndarray]:
        """Masks of held-out rows, for a step that must not score the rows it learned from."""
        _, units = np.unique(self.units, return_inverse=True)
        assigned = np.random.default_rng(self.seed).permutation(units.max() + 1)[units] % count
        return [held for k in range(count) if 0 < (held := assigned == k).sum() < len(held)]

    @property
    def outcomes(self) -> np.ndarray:
        """The target as columns of numbers: itself, or one indicator for each class needed."""
        if self.classes <= 2:
            return self.y.astype(float)[:, None]
        return np.asarray(np.eye(self.classes)[self.y])


class Learned(Protocol):
    def describe(self) -> pl.DataFrame:
        """What was learned, as a table for people."""


class ColumnChange(Learned, Protocol):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame: ...


class Encoder(Learned, Protocol):
    title: ClassVar[str]

    @property
    def names(self) -> list[str]: ...

    def encode(self, frame: pl.DataFrame) -> Values: ...


class MatrixChange(Learned, Protocol):
    def apply(self, matrix: Matrix) -> Matrix: ...


Encoded = tuple[Encoder, Values | None]
"""An encoder and, if the training rows must be encoded out of fold, their values."""


class Step(Options):
    columns: Names | None = Field(None, description="By default, every column that it suits.")

    def suits(self, column: pl.Series) -> bool:
        return True

    def accepts(self, column: pl.Series) -> bool:
        """Whether the user may name this column, even if it would not be chosen by default."""
        return self.suits(column)

    def chosen(self, frame: pl.DataFrame) -> list[str]:
        if self.columns is None:
            return [column.name for column in frame if self.suits(column)]
        require_columns(self.columns, frame.columns, "column", "the features at that step")
        for name in self.columns:
            if not self.accepts(frame[name]):
                raise TabmillError(
                    f'it cannot take "{name}", which is of type {frame[name].dtype}.'
                )
        return self.columns


class ColumnStep(Step):
    """Changes columns with Polars expressions."""

    @abstractmethod
    def learn(self, frame: pl.DataFrame, context: Context) -> ColumnChange: ...

    def training_rows(self, frame: pl.DataFrame) -> pl.Series | None:
        """A mask of the rows to learn from, if not all. Scoring keeps every row."""
        return None


class EncodingStep(Step):
    """Says how a column becomes numbers, in place of the automatic choice."""

    @abstractmethod
    def learn(self, column: pl.Series, context: Context) -> Encoded: ...


class MatrixStep(Step):
    """Works on complete numbers, so the automatic treatment runs before it."""

    @abstractmethod
    def learn(self, matrix: Matrix, context: Context) -> MatrixChange: ...
