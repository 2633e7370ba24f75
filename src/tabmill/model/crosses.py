"""Codes, alone or crossed with others, as the target's mean and a count."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from tabmill.model.levels import Levels
from tabmill.model.matrix import Values
from tabmill.model.rows import Rows


def joined(codes: list[np.ndarray], levels: list[Levels], columns: list[int]) -> np.ndarray:
    """One number for each combination of these columns' codes."""
    keys = np.zeros(len(codes[0]), np.int64)
    for column in columns:
        keys = keys * (len(levels[column].names) + 2) + codes[column]
    return keys


@dataclass(frozen=True)
class Cross:
    columns: list[int]
    keys: np.ndarray
    """The combinations that training saw, sorted."""
    table: np.ndarray
    """For each, the target's standardized means and then a count. A last row is for any other."""


@dataclass(frozen=True)
class Crosses:
    title: ClassVar[str] = "made features, from codes"
    levels: list[Levels]
    crosses: list[Cross]

    @property
    def sources(self) -> list[str]:
        return [self.levels[c.columns[0]].column for c in self.crosses for _ in c.table.T]

    @property
    def names(self) -> list[str]:
        return [
            f"({self._words(cross)}) {output}"
            for cross in self.crosses
            for output in [*(f"mean {k}" for k in range(1, cross.table.shape[1])), "count"]
        ]

    def _words(self, cross: Cross) -> str:
        return " with ".join(self.levels[column].column for column in cross.columns)

    def encode(self, rows: Rows) -> Values:
        codes, blocks = [each.codes(rows) for each in self.levels], []
        for cross in self.crosses:
            keys = joined(codes, self.levels, cross.columns)
            places = cross.keys.searchsorted(keys)
            known = cross.keys.take(places, mode="clip") == keys
            blocks.append(cross.table[np.where(known, places, -1)])
        return np.hstack(blocks, dtype=float)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "feature": [f"target mean and count by {self._words(c)}" for c in self.crosses],
                "combinations": [len(cross.keys) for cross in self.crosses],
            }
        )
