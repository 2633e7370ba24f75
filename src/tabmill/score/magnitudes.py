"""Tells a column that is plainly in other units from one whose values are merely unusual."""

import numpy as np
import polars as pl

_FEWEST_VALUES = 10
_FAR = 4.0
"""Times as large or small. Less than this could be growth, or a choice of rows."""


def magnitudes(features: pl.DataFrame) -> dict[str, list[float]]:
    """For each measured column: nearly its least size, its median size, and nearly its most."""
    sizes = {column.name: _sizes(column) for column in features if column.dtype.is_numeric()}
    return {
        name: np.quantile(each, [0.005, 0.5, 0.995]).tolist()
        for name, each in sizes.items()
        if _telling(each)
    }


def other_units(column: pl.Series, known: list[float]) -> str | None:
    """The evidence, if most of its values are of a size that training hardly ever saw."""
    if len(column) < _FEWEST_VALUES or not _telling(sizes := _sizes(column)):
        return None
    least, usual, most = known
    low, middle, high = np.quantile(sizes, [0.1, 0.5, 0.9])
    smaller = (middle < least and middle < usual / _FAR) or (high < least and middle < usual / 2)
    larger = (middle > most and middle > usual * _FAR) or (low > most and middle > usual * 2)
    return f"its usual size is {middle:.3g}, and was {usual:.3g}" if smaller or larger else None


def _sizes(column: pl.Series) -> np.ndarray:
    sizes = np.abs(column.drop_nulls().cast(pl.Float64, strict=False).to_numpy())
    return np.asarray(sizes[sizes > 0])


def _telling(sizes: np.ndarray) -> bool:
    return len(sizes) >= _FEWEST_VALUES and len(np.unique(sizes[:1000])) >= _FEWEST_VALUES / 2
