"""Categories as numbers. A missing value is a level of its own."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from tabmill.errors import listed
from tabmill.model.matrix import Values
from tabmill.model.rows import Rows
from tabmill.model.sparse import Sparse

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

    def codes(self, rows: Rows) -> np.ndarray:
        cells, places = rows.distinct(self.column)
        if self.digested:
            cells = rows.once(
                ("digests", self.column), lambda: [c if c is None else _digest(c) for c in cells]
            )
        position, other = self._positions.get, len(self.names) + 1
        return np.array([position(cell, other) for cell in cells], np.int32).take(places)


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

    def encode(self, rows: Rows) -> Values:
        codes = self.levels.codes(rows)
        if len(self.codes) <= DENSE_LEVELS:
            return np.asarray(self.codes.astype(codes.dtype)[:, None] == codes).T
        every = Sparse(
            np.ones(rows.height), codes, np.arange(rows.height + 1), len(self.levels.names) + 2
        )
        return every.columns(self.codes)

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

    def encode(self, rows: Rows) -> Values:
        return np.asarray(self.table[self.levels.codes(rows)])

    def describe(self) -> pl.DataFrame:
        shown = self.levels.names[:8]
        values = self.table[: len(shown), 0]
        return pl.DataFrame(
            {"column": self.names[:1] * len(shown), "level": shown, "value": values}
        )
