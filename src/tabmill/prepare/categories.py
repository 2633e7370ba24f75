"""Steps that turn categories into numbers. A missing value is a level of its own."""

from typing import Any

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from tabmill.errors import TabmillError, listed
from tabmill.model.columns import Ranked
from tabmill.model.levels import Indicators, Levels, Lookup
from tabmill.model.rows import Rows
from tabmill.options import Names
from tabmill.prepare.step import ColumnStep, Context, Encoded, EncodingStep
from tabmill.table.formats import as_text


def levels_of(column: pl.Series, fewest: int = 1, most: int | None = None) -> tuple[Levels, bool]:
    """The `most` levels that have `fewest` rows, and whether any is left out."""
    counts = column.drop_nulls().alias("level").value_counts()
    kept = counts.filter(pl.col("count") >= fewest)
    kept = kept.sort("count", "level", descending=[True, False]).head(most or kept.height)
    names = as_text(kept["level"].sort()).to_list()
    return Levels(column.name, names), kept.height < counts.height


def target_means(
    codes: np.ndarray, size: int, outcomes: np.ndarray, folds: list[np.ndarray], smooth: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each code's mean outcomes, and each row's from the rows outside its fold."""

    def means(rows: np.ndarray | slice) -> np.ndarray:
        own = codes[rows]
        sums = [np.bincount(own, outcome[rows], size) for outcome in outcomes.T]
        return np.column_stack(sums) / (np.bincount(own, minlength=size) + smooth)[:, None]

    out_of_fold = np.zeros_like(outcomes)
    for held in folds:
        out_of_fold[held] = means(~held)[codes[held]]
    return means(slice(None)), out_of_fold


class Categorical(EncodingStep):
    def suits(self, column: pl.Series) -> bool:
        return column.dtype == pl.String

    def accepts(self, column: pl.Series) -> bool:
        return True


class OneHot(Categorical):
    """A 0/1 column a level. Rare and unseen levels share an `(other)` column, if any is rare."""

    drop_first: bool = False
    min_frequency: int = Field(1, ge=1, description="A level with fewer rows is rare.")
    max_levels: int | None = Field(None, ge=1, description="Levels past the commonest are rare.")

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        levels, some_rare = levels_of(column, self.min_frequency, self.max_levels)
        known = len(levels.names)
        codes = [*range(known), *[known] * column.has_nulls(), *[known + 1] * some_rare]
        return Indicators(levels, np.array(codes[self.drop_first :], np.int32)), None


class TargetEncode(Categorical):
    """The target's mean for the level, standardized. Training rows are encoded out of fold."""

    smooth: float = Field(10, gt=0, description="Rows' worth of pull towards the overall mean.")

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        levels, _ = levels_of(column)
        codes, size = levels.codes(Rows(column.to_frame())), len(levels.names) + 2
        outcomes = context.standardized_outcomes
        means, out_of_fold = target_means(codes, size, outcomes, context.inner_folds(), self.smooth)
        outputs = (
            ["target mean"]
            if outcomes.shape[1] == 1
            else [f"class {k} share" for k in range(context.classes)]
        )
        return Lookup(levels, means, outputs), out_of_fold


class Frequency(Categorical):
    """The logarithm of the number of other training rows that have the level."""

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        levels, _ = levels_of(column)
        codes = levels.codes(Rows(column.to_frame()))
        counts = np.bincount(codes, minlength=len(levels.names) + 2)[:, None]
        return Lookup(levels, np.log1p(counts) / 2, ["frequency"]), np.log(counts[codes]) / 2


class Ordinal(ColumnStep):
    """Levels to numbers in the order that you give. In scoring, another level is missing."""

    column: str | None = Field(None, description="Short for `columns` with one name.")
    order: Names | dict[str, float] = Field(
        description="Levels from low to high, numbered from 0; or a number for each level."
    )

    @model_validator(mode="before")
    @classmethod
    def _one_column(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if value.get("column") is None and value.get("columns") is None:
            raise ValueError("name the `column` to order.")
        return value if value.get("column") is None else value | {"columns": [value["column"]]}

    def learn(self, frame: pl.DataFrame, context: Context) -> Ranked:
        order = self.order
        ranks = (
            order if isinstance(order, dict) else {level: float(i) for i, level in enumerate(order)}
        )
        for name in self.chosen(frame):
            if unknown := sorted(set(as_text(frame[name].drop_nulls().unique())) - ranks.keys()):
                raise TabmillError(f'"{name}" also holds {listed(unknown)}. Add that to `order`.')
        return Ranked(self.chosen(frame), dict(ranks))
