"""The training rows in memory, and their form on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.table.target import Target

UNIT = "__unit__"
"""Equal for rows that share a fold."""
TIME = "__time__"


@dataclass(frozen=True)
class Dataset:
    frame: pl.DataFrame
    y: np.ndarray
    classes: int
    strata: np.ndarray
    units: np.ndarray
    times: np.ndarray | None = None
    sampling: np.ndarray | None = None
    """The share of each class that these rows are of all training rows, if the shares differ."""

    def take(self, rows: np.ndarray) -> "Dataset":
        times = None if self.times is None else self.times[rows]
        return Dataset(
            self.frame[rows], self.y[rows], self.classes, self.strata[rows], self.units[rows], times
        )


def read_dataset(
    path: Path, features: list[str], target: Target, sampling: list[float] | None = None
) -> Dataset:
    rows = pl.read_parquet(path, glob=False).rechunk()
    y = target.encode(rows[target.column])
    return Dataset(
        rows.select(features),
        y,
        target.classes,
        target.strata(y),
        rows[UNIT].to_numpy(),
        rows[TIME].to_numpy() if TIME in rows else None,
        None if sampling is None else np.array(sampling),
    )
