"""Steps that find the numbers inside dates and inside text such as 8GB."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import polars as pl
from pydantic import Field

from tabmill.errors import counted, listed
from tabmill.prepare.step import ColumnStep, Context

Part = Literal["elapsed", "year", "month", "day", "weekday", "day_of_year", "hour", "minute"]
_PARTS: list[Part] = ["elapsed", "year", "month", "day", "weekday", "day_of_year", "hour", "minute"]
_AMOUNT = r"^([-+]?\d+(?:\.\d+)?) ?([^\d\s.,+-][^\d\s]{0,7})$"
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


@dataclass(frozen=True)
class Dated:
    parts: dict[str, list[Part]]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        new = [
            _part(name, part).alias(_free(f"{name} {part}", frame.columns))
            for name, parts in self.parts.items()
            for part in parts
        ]
        return frame.with_columns(new).drop(self.parts)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"column": list(self.parts), "parts": [", ".join(p) for p in self.parts.values()]}
        )


def _free(name: str, taken: list[str]) -> str:
    return _free(f"{name}'", taken) if name in taken else name


def _part(name: str, part: Part) -> pl.Expr:
    moment = pl.col(name).cast(pl.Datetime("us")).dt
    if part == "elapsed":
        return (moment.epoch("s") / 86_400).alias(f"{name} {part}")
    method = getattr(moment, "ordinal_day" if part == "day_of_year" else part)
    return pl.Expr.cast(method(), pl.Int64).alias(f"{name} {part}")


class DateParts(ColumnStep):
    """Replaces a date with numbers. `elapsed` is days since 1970, and Monday is weekday 1."""

    parts: list[Part] | None = Field(None, description="By default, each part that varies.")

    def suits(self, column: pl.Series) -> bool:
        return column.dtype.is_temporal()

    def learn(self, frame: pl.DataFrame, context: Context) -> Dated:
        def varying(name: str) -> list[Part]:
            moments = frame[name].drop_nulls().unique().to_frame()
            counts = moments.select(_part(name, part).n_unique() for part in _PARTS)
            return [part for part, count in zip(_PARTS, counts.row(0), strict=True) if count > 1]

        return Dated({name: self.parts or varying(name) for name in self.chosen(frame)})


@dataclass(frozen=True)
class Measured:
    factors: dict[str, dict[str, float]]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        def amount(name: str, factors: dict[str, float]) -> pl.Expr:
            number, unit = (pl.col(name).str.extract(_AMOUNT, group) for group in (1, 2))
            factor = unit.str.to_lowercase().replace_strict(
                factors, default=None, return_dtype=pl.Float64
            )
            return number.cast(pl.Float64, strict=False) * factor

        return frame.with_columns(amount(name, factors) for name, factors in self.factors.items())

    def unread(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """By column, the cells that hold no known unit, and so become missing."""
        own = {n: f for n, f in self.factors.items() if frame.schema.get(n) == pl.String}
        amounts = Measured(own).apply(frame)
        return {name: frame[name].filter(amounts[name].is_null()).drop_nulls() for name in own}

    def describe(self) -> pl.DataFrame:
        rows = [(name, *pair) for name, factors in self.factors.items() for pair in factors.items()]
        return pl.DataFrame(rows, ["column", "unit", "times"], orient="row")


class Units(ColumnStep):
    """Reads text such as 8GB or 1.4 kg as a number, in the column's most common unit."""

    def suits(self, column: pl.Series) -> bool:
        if column.dtype != pl.String or column.null_count() == len(column):
            return False
        first = column.head(200).drop_nulls()
        if 2 * first.str.contains(_AMOUNT).sum() < len(first):
            return False
        values = column.drop_nulls()
        units = values.str.extract(_AMOUNT, 2).str.to_lowercase()
        return bool(units.is_in(list(_factors(column))).sum() >= 0.98 * len(values))

    def accepts(self, column: pl.Series) -> bool:
        return column.dtype == pl.String

    def learn(self, frame: pl.DataFrame, context: Context) -> Measured:
        return Measured({name: _factors(frame[name]) for name in self.chosen(frame)})


def _factors(column: pl.Series) -> dict[str, float]:
    units = column.str.extract(_AMOUNT, 2).str.to_lowercase().drop_nulls()
    usual = str(units.mode().min())
    scales = [scale for scale in _SCALES if usual in scale] or [{usual: 1}]
    scale = max(scales, key=lambda scale: units.is_in(list(scale)).sum())  # Metres or millions.
    return {unit: size / scale[usual] for unit, size in scale.items()}


def unread_note(name: str, cells: Iterable[str]) -> str:
    found = Counter(cells)
    return (
        f'Column "{name}": no known unit in {counted(found.total(), "cell")}, read as missing: '
        f"{listed(found, 3)}."
    )
