"""The training rows in memory."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tabmill.table.parts import GROUP, TIME
from tabmill.table.target import Target


@dataclass(frozen=True)
class Dataset:
    frame: pl.DataFrame
    y: np.ndarray
    classes: int
    strata: np.ndarray
    groups: np.ndarray
    times: np.ndarray | None = None
    sampling: np.ndarray | None = None
    """The share of each class that these rows are of all training rows, if the shares differ."""

    def followed_by(self, later: "Dataset") -> "Dataset":
        y, groups = np.append(self.y, later.y), np.append(self.groups, later.groups + len(self.y))
        frame, strata = (
            pl.concat([self.frame, later.frame], rechunk=True),
            np.append(self.strata, later.strata),
        )
        return Dataset(frame, y, self.classes, strata, groups, None, self.sampling)

    def take(self, rows: np.ndarray) -> "Dataset":
        times = None if self.times is None else self.times[rows]
        return Dataset(
            self.frame[rows],
            self.y[rows],
            self.classes,
            self.strata[rows],
            self.groups[rows],
            times,
        )


def as_dataset(
    rows: pl.DataFrame, features: list[str], target: Target, sampling: list[float] | None = None
) -> Dataset:
    y = target.encode(rows[target.column])
    return Dataset(
        rows.select(features).rechunk(),
        y,
        target.classes,
        target.strata(y),
        rows[GROUP].to_numpy(),
        rows[TIME].to_numpy() if TIME in rows else None,
        None if sampling is None else np.array(sampling),
    )
