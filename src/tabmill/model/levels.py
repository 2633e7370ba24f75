"""Categories as numbers. A missing value is a level of its own."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from tabmill.errors import listed
from tabmill.model.matrix import Values
from tabmill.model.sparse import Sparse
from tabmill.table.formats import FEW_ROWS, as_text

DENSE_LEVELS = 100


@dataclass(frozen=True)
class Levels:
    """A column's known values. Missing comes after them, and anything else after that."""

    column: str
    names: list[str]
    digested: bool = False
    """Whether `names` are digests, which know a text again without holding it."""

    def concealed(self) -> "Levels":
        return self if self.digested else Levels(self.column, [*map(_digest, self.names)], True)

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {name: i for i, name in enumerate([*self.names, None])}

    def codes(self, frame: pl.DataFrame) -> np.ndarray:
        cells, known = frame.get_column(self.column), len(self.names)
        cells = cells if cells.dtype == pl.String else as_text(cells)
        if self.digested:
            cells = pl.Series(
                [c if c is None else _digest(c) for c in cells.to_list()], dtype=pl.String
            )
        if len(cells) <= FEW_ROWS:
            return np.array([self._positions.get(c, known + 1) for c in cells.to_list()], np.int32)
        codes = cells.cast(pl.Enum(self.names), strict=False).to_physical()
        if not codes.has_nulls():
            return codes.to_numpy()
        return codes.cast(pl.Int32).fill_null(known + 1).set(cells.is_null(), known).to_numpy()


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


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
            return np.asarray(self.codes.astype(codes.dtype)[:, None] == codes).T
        rows, width = len(codes), len(self.levels.names) + 2
        return Sparse(np.ones(rows), codes, np.arange(rows + 1), width).columns(self.codes)

    def describe(self) -> pl.DataFrame:
        shown = listed(self.levels.names, 12)
        return pl.DataFrame(
            {"column": self.levels.column, "columns made": len(self.codes), "levels": shown}
        )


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
        return np.asarray(self.table[self.levels.codes(frame)])

    def describe(self) -> pl.DataFrame:
        shown = self.levels.names[:8]
        values = self.table[: len(shown), 0]
        return pl.DataFrame(
            {"column": self.names[:1] * len(shown), "level": shown, "value": values}
        )
