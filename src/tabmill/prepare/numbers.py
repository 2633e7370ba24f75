"""Learns the automatic treatment of number columns."""

import numpy as np
import polars as pl

from tabmill.model.numbers import Numbers
from tabmill.table.stride import stride

_SKEWED = 2.0
_SAMPLE_ROWS = 20_000


def learn_numbers(
    frame: pl.DataFrame, impute: bool, scaled: set[str], clip_outliers: bool
) -> Numbers:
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
    return Numbers(frame.columns, fills, flagged, knees, centres, spreads, reach)


def _knee(x: np.ndarray) -> float:
    deviations = x - x.mean()
    squares = deviations**2
    if (squares * deviations).mean() <= _SKEWED * squares.mean() ** 1.5 or len(np.unique(x)) < 10:
        return 0
    return float(np.median(np.abs(x[x != 0]))) / 2
