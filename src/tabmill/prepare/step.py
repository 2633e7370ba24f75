"""What a step is: options that learn something from training rows, which is then applied."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from pydantic import Field

from tabmill.errors import TabmillError, require_columns
from tabmill.model.crosses import Crosses
from tabmill.model.matrix import Matrix, Values
from tabmill.model.preparation import ColumnChange, Encoder, MatrixChange
from tabmill.notes import Note
from tabmill.options import Names, Options


@dataclass(frozen=True)
class Context:
    """What a step may know beside its columns: facts about the same training rows."""

    y: np.ndarray
    classes: int
    groups: np.ndarray
    """Equal for rows that must share a fold."""
    seed: int = 0

    def take(self, rows: np.ndarray) -> "Context":
        return replace(self, y=self.y[rows], groups=self.groups[rows])

    def inner_folds(self, count: int = 5) -> list[np.ndarray]:
        """Masks of held-out rows, for a step that must not score the rows it learned from."""
        _, groups = np.unique(self.groups, return_inverse=True)
        assigned = np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups] % count
        return [held for k in range(count) if 0 < (held := assigned == k).sum() < len(held)]

    @property
    def outcomes(self) -> np.ndarray:
        """The target as columns of numbers: itself, or one indicator for each class needed."""
        if self.classes <= 2:
            return self.y.astype(float)[:, None]
        return np.asarray(np.eye(self.classes)[self.y])

    @property
    def standardized_outcomes(self) -> np.ndarray:
        outcomes = self.outcomes
        return np.asarray((outcomes - outcomes.mean(axis=0)) / outcomes.std(axis=0).clip(1e-12))


Encoded = tuple[Encoder, Values | None]
"""An encoder and, if the training rows must be encoded out of fold, their values."""


Crossed = tuple[Crosses, np.ndarray]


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


class MakingStep(Step):
    """Adds features that are made from several columns, once the other column steps have run."""

    @abstractmethod
    def learn(self, frame: pl.DataFrame, context: Context) -> tuple[ColumnChange, Crossed | None]:
        """What adds plain columns, and the features that must be made out of fold."""


class MatrixStep(Step):
    """Works on complete numbers, so the automatic treatment runs before it."""

    @abstractmethod
    def learn(self, matrix: Matrix, context: Context) -> tuple[MatrixChange, list[Note]]:
        """What it learned, and a note of each shortcut that it took."""
