"""What drives a model, found by changing one column at a time. It works for any model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabmill.metrics import METRICS, Metric
from tabmill.model.fitted import Model
from tabmill.table.stride import stride

_PREDICTIONS = 12_000
"""Rows that importance may predict in all, over every column."""
_MOST_COLUMNS = 120


def importance(model: Model, frame: pl.DataFrame, y: np.ndarray, metric: Metric) -> pl.DataFrame:
    """How much the error grows when a column's values are shuffled."""
    rng = np.random.default_rng(0)
    names = _likeliest(frame, y)
    rows = np.sort(rng.permutation(len(y))[: max(150, _PREDICTIONS // len(names))])
    repeats = int(np.clip(_PREDICTIONS // (2 * len(names) * len(rows)), 1, 5))
    rows = np.tile(rows, repeats)
    frame, y, order = frame[rows], y[rows], rng.permutation(len(rows))
    if model.classes and (
        metric.of_counts or np.isnan(metric.score(y, np.zeros((len(y), model.classes))))
    ):
        metric = METRICS["log_loss"]  # Counts of classes move in steps too coarse to rank by.
    shuffled = [frame.with_columns(frame[name][order]) for name in names]
    whole, *errors = (
        metric.error(metric.score(y, out)) for out in model.predict_each([frame, *shuffled])
    )
    column = f"loss in {metric.name}"
    return pl.DataFrame({"column": names, column: np.array(errors) - whole}).sort(
        column, descending=True, maintain_order=True
    )


def _likeliest(frame: pl.DataFrame, y: np.ndarray) -> list[str]:
    """Of a very wide table, the columns that go most with the target."""
    if frame.width <= _MOST_COLUMNS:
        return frame.columns
    ranks = frame.head(2000).select(pl.all().rank().fill_null(0)).to_numpy()
    centred = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(1e-9)
    strength = np.abs((y[:2000] - y[:2000].mean()) @ centred)
    return [frame.columns[i] for i in np.argsort(-strength)[: _MOST_COLUMNS // 3]]


@dataclass(frozen=True)
class Dependence:
    column: str
    values: pl.Series
    means: np.ndarray
    """The mean output with the column set to each value: numbers, or a row of probabilities."""


def partial_dependence(model: Model, frame: pl.DataFrame, names: list[str]) -> Iterator[Dependence]:
    background = frame[stride(frame.height, 60)]
    grids = [grid for name in names if len(grid := _grid(frame[name])) > 1]
    variants = [
        background.with_columns(grid.new_from_index(i, background.height))
        for grid in grids
        for i in range(len(grid))
    ]
    means = iter(model.predict_each(variants) if variants else [])
    for grid in grids:
        yield Dependence(grid.name, grid, np.array([next(means).mean(axis=0) for _ in grid]))


def _grid(column: pl.Series) -> pl.Series:
    values = column.drop_nulls()
    if values.dtype in (pl.String, pl.Boolean):
        counts = (
            values.alias("value").value_counts().sort("count", "value", descending=[True, False])
        )
        return counts.filter(pl.col("count") > 2)["value"].head(7).alias(column.name)
    places = (np.linspace(0.03, 0.97, 10) * len(values)).astype(int)
    return values.sort().gather(places).unique(maintain_order=True) if len(values) else values
