"""The automatic treatment of number columns, all in one block."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from tabmill.prepare.matrix import Values
from tabmill.prepare.packed import Packed
from tabmill.table.stride import stride

_SKEWED = 2.0
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Numbers(Packed):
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

    @classmethod
    def learn(
        cls, frame: pl.DataFrame, impute: bool, scaled: set[str], clip_outliers: bool
    ) -> "Numbers":
        """Standardizes the `scaled` columns. `clip_outliers` first draws in their long tails."""
        width = frame.width
        fills, knees = np.full(width, np.nan), np.zeros(width)
        centres, spreads = np.zeros(width), np.ones(width)
        if impute and width:
            fills[:] = frame.select(pl.all().cast(pl.Float64).median().fill_null(0)).row(0)
        for i, column in enumerate(frame):
            if column.name in scaled:
                values = column.cast(pl.Float64)
                x = (values.fill_null(fills[i]) if values.has_nulls() else values).to_numpy()
                if clip_outliers and (knee := _knee(x[stride(len(x), _SAMPLE_ROWS)])):
                    knees[i], x = knee, np.arcsinh(x / knee)
                centres[i], spread = x.mean(), x.std()
                spreads[i] = spread if spread > 1e-14 * abs(centres[i]) else 1
        flagged = np.flatnonzero([impute and column.has_nulls() for column in frame])
        reach = 6 if clip_outliers and len(scaled) else np.inf
        return cls(frame.columns, fills, flagged, knees, centres, spreads, reach)

    @property
    def sources(self) -> list[str]:
        return [*self.columns, *(self.columns[i] for i in self.flagged)]

    @property
    def names(self) -> list[str]:
        return [*self.columns, *(f"{self.columns[i]} is missing" for i in self.flagged)]

    def encode(self, frame: pl.DataFrame) -> Values:
        width = len(self.columns)
        out = np.empty((frame.height, width + len(self.flagged)), order="F")
        x = out[:, :width]
        for i, name in enumerate(self.columns):
            column = frame.get_column(name)
            x[:, i] = (column.cast(pl.Float64) if column.dtype == pl.Boolean else column).to_numpy()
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


def _knee(x: np.ndarray) -> float:
    deviations = x - x.mean()
    squares = deviations**2
    if (squares * deviations).mean() <= _SKEWED * squares.mean() ** 1.5 or len(np.unique(x)) < 10:
        return 0
    return float(np.median(np.abs(x[x != 0]))) / 2
