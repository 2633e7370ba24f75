"""Steps that turn categories into numbers. A missing value is a level of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl
from pydantic import Field, model_validator
from scipy import sparse

from tabmill.errors import TabmillError, listed
from tabmill.options import Names
from tabmill.prepare.matrix import Values
from tabmill.prepare.packed import Packed
from tabmill.prepare.step import ColumnStep, Context, Encoded, EncodingStep
from tabmill.table.formats import FEW_ROWS, as_text

DENSE_LEVELS = 100


@dataclass(frozen=True)
class Levels(Packed):
    """A column's known values. Missing comes after them, and anything else after that."""

    column: str
    names: list[str]

    @classmethod
    def of(
        cls, column: pl.Series, fewest: int = 1, most: int | None = None
    ) -> "tuple[Levels, bool]":
        """The `most` levels that have `fewest` rows, and whether any is left out."""
        counts = column.drop_nulls().alias("level").value_counts()
        kept = counts.filter(pl.col("count") >= fewest)
        kept = kept.sort("count", "level", descending=[True, False]).head(most or kept.height)
        names = as_text(kept["level"].sort()).to_list()
        return cls(column.name, names), kept.height < counts.height

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {name: i for i, name in enumerate([*self.names, None])}

    def codes(self, frame: pl.DataFrame) -> np.ndarray:
        cells, known = frame.get_column(self.column), len(self.names)
        cells = cells if cells.dtype == pl.String else as_text(cells)
        if len(cells) <= FEW_ROWS:
            return np.array([self._positions.get(c, known + 1) for c in cells.to_list()], np.int32)
        codes = cells.cast(pl.Enum(self.names), strict=False).to_physical()
        if not codes.has_nulls():
            return codes.to_numpy()
        return codes.cast(pl.Int32).fill_null(known + 1).set(cells.is_null(), known).to_numpy()


@dataclass(frozen=True)
class Indicators:
    title: ClassVar[str] = "categories, a column a level"
    levels: Levels
    codes: np.ndarray
    """The level that each output column stands for."""

    @property
    def names(self) -> list[str]:
        labels = [*self.levels.names, "(missing)", "(other)"]
        return [f"{self.levels.column}={labels[code]}" for code in self.codes]

    def encode(self, frame: pl.DataFrame) -> Values:
        codes = self.levels.codes(frame)
        if len(self.codes) <= DENSE_LEVELS:
            return (self.codes.astype(codes.dtype)[:, None] == codes).T
        every = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
        return sparse.csr_matrix(every, (len(codes), len(self.levels.names) + 2))[:, self.codes]

    def describe(self) -> pl.DataFrame:
        shown = listed(self.levels.names, 12)
        return pl.DataFrame(
            {"column": self.levels.column, "columns made": len(self.codes), "levels": shown}
        )


class Categorical(EncodingStep):
    def suits(self, column: pl.Series) -> bool:
        return column.dtype == pl.String

    def accepts(self, column: pl.Series) -> bool:
        return True


class OneHot(Categorical):
    """A 0/1 column a level. Rare and unseen levels share an `(other)` column, if any is rare."""

    drop_first: bool = False
    min_frequency: int = Field(1, ge=1, description="A level with fewer rows is rare.")
    max_levels: int | None = Field(None, ge=1, description="Levels past the commonest are rare.")

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        levels, some_rare = Levels.of(column, self.min_frequency, self.max_levels)
        known = len(levels.names)
        codes = [*range(known), *[known] * column.has_nulls(), *[known + 1] * some_rare]
        return Indicators(levels, np.array(codes[self.drop_first :], np.int32)), None


@dataclass(frozen=True)
class Lookup:
    title: ClassVar[str] = "categories, a number a level"
    levels: Levels
    table: np.ndarray
    outputs: list[str]

    @property
    def names(self) -> list[str]:
        return [f"{self.levels.column} {output}" for output in self.outputs]

    def encode(self, frame: pl.DataFrame) -> Values:
        return self.table[self.levels.codes(frame)]

    def describe(self) -> pl.DataFrame:
        shown = self.levels.names[:8]
        values = self.table[: len(shown), 0]
        return pl.DataFrame(
            {"column": self.names[:1] * len(shown), "level": shown, "value": values}
        )


class TargetEncode(Categorical):
    """The target's mean for the level, standardized. Training rows are encoded out of fold."""

    smooth: float = Field(10, gt=0, description="Rows' worth of pull towards the overall mean.")

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        levels, _ = Levels.of(column)
        codes, size = levels.codes(column.to_frame()), len(levels.names) + 2
        outcomes = context.outcomes
        outcomes = (outcomes - outcomes.mean(axis=0)) / outcomes.std(axis=0).clip(1e-12)

        def means(rows: np.ndarray | slice) -> np.ndarray:
            counts = np.bincount(codes[rows], minlength=size) + self.smooth
            sums = [np.bincount(codes[rows], outcome[rows], size) for outcome in outcomes.T]
            return np.column_stack(sums) / counts[:, None]

        out_of_fold = np.zeros_like(outcomes)
        for held in context.inner_folds():
            out_of_fold[held] = means(~held)[codes[held]]
        outputs = (
            ["target mean"]
            if outcomes.shape[1] == 1
            else [f"class {k} share" for k in range(context.classes)]
        )
        return Lookup(levels, means(slice(None)), outputs), out_of_fold


class Frequency(Categorical):
    """The logarithm of the number of other training rows that have the level."""

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        levels, _ = Levels.of(column)
        codes = levels.codes(column.to_frame())
        counts = np.bincount(codes, minlength=len(levels.names) + 2)[:, None]
        return Lookup(levels, np.log1p(counts) / 2, ["frequency"]), np.log(counts[codes]) / 2


@dataclass(frozen=True)
class Ranked:
    columns: list[str]
    ranks: dict[str, float]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(
            as_text(frame[name]).replace_strict(self.ranks, default=None, return_dtype=pl.Float64)
            for name in self.columns
        )

    def describe(self) -> pl.DataFrame:
        rows = [(name, *pair) for name in self.columns for pair in self.ranks.items()]
        return pl.DataFrame(rows, ["column", "level", "value"], orient="row")


class Ordinal(ColumnStep):
    """Levels to numbers in the order that you give. In scoring, another level is missing."""

    column: str | None = Field(None, description="Short for `columns` with one name.")
    order: Names | dict[str, float] = Field(
        description="Levels from low to high, numbered from 0; or a number for each level."
    )

    @model_validator(mode="before")
    @classmethod
    def _one_column(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if value.get("column") is None and value.get("columns") is None:
            raise ValueError("name the `column` to order.")
        return value if value.get("column") is None else value | {"columns": [value["column"]]}

    def learn(self, frame: pl.DataFrame, context: Context) -> Ranked:
        order = self.order
        ranks = (
            order if isinstance(order, dict) else {level: float(i) for i, level in enumerate(order)}
        )
        for name in self.chosen(frame):
            if unknown := sorted(set(as_text(frame[name].drop_nulls().unique())) - ranks.keys()):
                raise TabmillError(f'"{name}" also holds {listed(unknown)}. Add that to `order`.')
        return Ranked(self.chosen(frame), dict(ranks))
