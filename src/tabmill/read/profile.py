"""A summary of each column, for `inspect`, the report and the Dagster UI."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from tabmill.table.formats import type_of
from tabmill.table.parts import Table

_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: str
    missing: int
    distinct: int
    first: object
    """The value in the first row, as JSON can hold it: a date is ISO text."""
    summary: str
    """The range of numbers or dates, or else the commonest values."""


def profile(table: Table) -> list[ColumnProfile]:
    """Missing values are counted over all rows, and the rest on a sample of a large table."""
    sample, first = table.sample(_SAMPLE_ROWS), table.head(1)
    missing = table.scan().null_count().collect()
    return [
        ColumnProfile(
            name=name,
            type=type_of(dtype),
            missing=missing[name][0],
            distinct=sample[name].drop_nulls().n_unique(),
            first=_plain(next(iter(first[name]), None)),
            summary=_summary(sample[name].drop_nulls()),
        )
        for name, dtype in table.schema.items()
    ]


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else value


def _summary(values: pl.Series) -> str:
    if values.is_empty():
        return ""
    if values.dtype.is_numeric():
        low, middle, high = (f"{values.quantile(q, 'linear'):,.6g}" for q in (0, 0.5, 1))
        return f"{low} to {high}, median {middle}"
    if values.dtype.is_temporal():
        return f"{_plain(values.min())} to {_plain(values.max())}"
    counts = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
    return ", ".join(
        f"{str(v)[:24]} ({n / len(values):.0%})" for v, n in counts.head(3).iter_rows()
    )
