"""Steps that find the numbers inside dates and inside text such as 8GB."""

from typing import get_args

import polars as pl
from pydantic import Field

from tabmill.model.amounts import AMOUNT, Measured
from tabmill.model.dates import Dated, Part, date_part
from tabmill.prepare.step import ColumnStep, Context

_PARTS: tuple[Part, ...] = get_args(Part)
_SCALES: list[dict[str, float]] = [
    {"kb": 1, "mb": 1024, "gb": 1024**2, "tb": 1024**3},
    {"mg": 1, "g": 1e3, "kg": 1e6, "oz": 28349.5, "lb": 453592.4, "lbs": 453592.4},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"ms": 1, "s": 1e3, "min": 6e4, "h": 3.6e6},
    {"ml": 1, "cl": 10, "l": 1e3},
    {"w": 1, "kw": 1e3},
    {"k": 1, "m": 1e3, "b": 1e6, "bn": 1e6},
]


class DateParts(ColumnStep):
    """Replaces a date with numbers. `elapsed` is days since 1970, and Monday is weekday 1."""

    parts: list[Part] | None = Field(None, description="By default, each part that varies.")

    def suits(self, column: pl.Series) -> bool:
        return column.dtype.is_temporal()

    def learn(self, frame: pl.DataFrame, context: Context) -> Dated:
        def varying(name: str) -> list[Part]:
            moments = frame[name].drop_nulls().unique().to_frame()
            counts = moments.select(date_part(name, part).n_unique() for part in _PARTS)
            return [part for part, count in zip(_PARTS, counts.row(0), strict=True) if count > 1]

        return Dated({name: self.parts or varying(name) for name in self.chosen(frame)})


class Units(ColumnStep):
    """Reads text such as 8GB or 1.4 kg as a number, in the column's most common unit."""

    def suits(self, column: pl.Series) -> bool:
        if column.dtype != pl.String or column.null_count() == len(column):
            return False
        first = column.head(200).drop_nulls()
        if 2 * first.str.contains(AMOUNT).sum() < len(first):
            return False
        values = column.drop_nulls()
        units = values.str.extract(AMOUNT, 2).str.to_lowercase()
        return bool(units.is_in(list(_factors(column))).sum() >= 0.98 * len(values))

    def accepts(self, column: pl.Series) -> bool:
        return column.dtype == pl.String

    def learn(self, frame: pl.DataFrame, context: Context) -> Measured:
        return Measured({name: _factors(frame[name]) for name in self.chosen(frame)})


def _factors(column: pl.Series) -> dict[str, float]:
    units = column.str.extract(AMOUNT, 2).str.to_lowercase().drop_nulls()
    usual = str(units.mode().min())
    scales = [scale for scale in _SCALES if usual in scale] or [{usual: 1}]
    scale = max(scales, key=lambda scale: units.is_in(list(scale)).sum())  # Metres or millions.
    return {unit: size / scale[usual] for unit, size in scale.items()}
