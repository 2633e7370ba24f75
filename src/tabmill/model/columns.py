"""Operations that change columns one by one, as Polars expressions."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from tabmill.table.formats import as_text


@dataclass(frozen=True)
class Filled:
    fills: dict[str, Any]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(pl.col(n).fill_null(v) for n, v in self.fills.items())

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"column": list(self.fills), "fill": list(map(str, self.fills.values()))}
        )


@dataclass(frozen=True)
class Dropped:
    columns: list[str]
    missing: dict[str, int]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.drop(self.columns)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "column": list(self.missing),
                "missing": list(self.missing.values()),
                "dropped": [name in self.columns for name in self.missing],
            }
        )


@dataclass(frozen=True)
class Flagged:
    columns: list[str]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(
            pl.col(n).is_null().alias(f"{n} is missing") for n in self.columns
        )

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame({"column": self.columns}, {"column": pl.String})


@dataclass(frozen=True)
class Rescaled:
    columns: list[str]
    centres: list[float]
    spreads: list[float]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        each = zip(self.columns, self.centres, self.spreads, strict=True)
        return frame.with_columns((pl.col(name) - centre) / spread for name, centre, spread in each)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame({"column": self.columns, "minus": self.centres, "over": self.spreads})


@dataclass(frozen=True)
class Logged:
    columns: list[str]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(pl.col(n).abs().log1p() * pl.col(n).sign() for n in self.columns)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame({"column": self.columns}, {"column": pl.String})


@dataclass(frozen=True)
class Ranked:
    columns: list[str]
    ranks: dict[str, float]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(
            as_text(frame[name]).replace_strict(self.ranks, default=None, return_dtype=pl.Float64)
            for name in self.columns
        )

    def describe(self) -> pl.DataFrame:
        rows = [(name, *pair) for name in self.columns for pair in self.ranks.items()]
        return pl.DataFrame(rows, ["column", "level", "value"], orient="row")
