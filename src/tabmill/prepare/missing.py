"""Steps for missing values."""

from typing import Literal

import polars as pl
from pydantic import Field

from tabmill.errors import TabmillError
from tabmill.model.columns import Dropped, Filled, Flagged
from tabmill.prepare.step import ColumnStep, Context


class Impute(ColumnStep):
    """Fills missing values. With `mean` or `median`, text takes its most frequent value."""

    strategy: Literal["mean", "median", "most_frequent", "constant"] = "mean"
    fill_value: float | bool | str | None = Field(
        None, description='For `constant`; by default 0, or "missing" in text.'
    )

    def suits(self, column: pl.Series) -> bool:
        return not column.dtype.is_temporal()

    def learn(self, frame: pl.DataFrame, context: Context) -> Filled:
        names = self.chosen(frame)
        if self.strategy == "constant":
            return Filled({name: self._constant(frame[name]) for name in names})
        found = frame.select(self._statistic(frame[name]) for name in names)
        fills = {c.name: self._constant(frame[c.name]) if c[0] is None else c[0] for c in found}
        return Filled(fills)

    def _statistic(self, column: pl.Series) -> pl.Expr:
        values = pl.col(column.name)
        if self.strategy == "most_frequent" or not column.dtype.is_numeric():
            return values.drop_nulls().mode().min()
        return values.mean() if self.strategy == "mean" else values.median()

    def _constant(self, column: pl.Series) -> object:
        value = self.fill_value
        if column.dtype == pl.String:
            return (
                "missing"
                if value is None
                else f"{value:g}"
                if isinstance(value, float)
                else str(value)
            )
        if isinstance(value, str):
            raise TabmillError(
                f'"{column.name}" is not text, so it cannot be filled with "{value}".'
            )
        return bool(value) if column.dtype == pl.Boolean else value or 0


class DropMissing(ColumnStep):
    """Drops training rows, or columns, that have missing values. Scoring keeps every row."""

    axis: Literal["rows", "columns"] = "rows"
    how: Literal["any", "all"] = Field("any", description="How much must be missing to drop it.")
    threshold: float | None = Field(
        None, gt=0, description="Keep it if this many values are present; below 1, this share."
    )

    def learn(self, frame: pl.DataFrame, context: Context) -> Dropped:
        missing = {name: frame[name].null_count() for name in self.chosen(frame)}
        needed = self._needed(frame.height) if self.axis == "columns" else 0
        return Dropped(
            [n for n, count in missing.items() if frame.height - count < needed], missing
        )

    def training_rows(self, frame: pl.DataFrame) -> pl.Series | None:
        if self.axis == "columns":
            return None
        names = self.chosen(frame)
        present = pl.sum_horizontal(pl.col(names).is_not_null())
        return frame.select(present >= self._needed(len(names))).to_series()

    def _needed(self, of: int) -> float:
        if self.threshold is None:
            return of if self.how == "any" else 1
        return self.threshold if self.threshold >= 1 else self.threshold * of


class MissingIndicator(ColumnStep):
    """Adds a column that says whether the value was missing. Put it before `impute`."""

    def suits(self, column: pl.Series) -> bool:
        return column.has_nulls()

    def accepts(self, column: pl.Series) -> bool:
        return True

    def learn(self, frame: pl.DataFrame, context: Context) -> Flagged:
        return Flagged(self.chosen(frame))
