"""Fills, compresses and scales all number columns in one block."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from tabmill.model.matrix import Values
from tabmill.model.rows import Rows


@dataclass(frozen=True)
class Numbers:
    title: ClassVar[str] = "numbers, filled and scaled"
    columns: list[str]
    fills: np.ndarray
    """Medians, or NaN to leave values missing."""
    flagged: np.ndarray
    """Positions of the columns that get a missing indicator."""
    knees: np.ndarray
    """For a skewed column, the size past which it is compressed; otherwise 0."""
    centres: np.ndarray
    spreads: np.ndarray
    reach: float = np.inf

    @property
    def sources(self) -> list[str]:
        return [*self.columns, *(self.columns[i] for i in self.flagged)]

    @property
    def names(self) -> list[str]:
        return [*self.columns, *(f"{self.columns[i]} is missing" for i in self.flagged)]

    def encode(self, rows: Rows) -> Values:
        width = len(self.columns)
        out = np.empty((rows.height, width + len(self.flagged)), order="F")
        x = out[:, :width]
        for i, name in enumerate(self.columns):
            x[:, i] = rows.numbers(name)
        missing = np.isnan(x)
        out[:, width:] = missing[:, self.flagged]
        np.copyto(x, self.fills, where=missing)
        for i in self.knees.nonzero()[0].tolist():
            x[:, i] = np.arcsinh(x[:, i] / self.knees[i])
        x -= self.centres
        x /= self.spreads
        if self.reach < np.inf:
            np.clip(x, -self.reach, self.reach, out=x, where=self.spreads != 1)
        return out

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "column": self.columns,
                "fill": pl.Series(self.fills).fill_nan(None),
                "compressed": self.knees > 0,
                "minus": self.centres,
                "over": self.spreads,
            }
        )
