"""Replaces dates with their calendar parts."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

Part = Literal["elapsed", "year", "month", "day", "weekday", "day_of_year", "hour", "minute"]


@dataclass(frozen=True)
class Dated:
    parts: dict[str, list[Part]]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        new = [
            date_part(name, part).alias(_free(f"{name} {part}", frame.columns))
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


def date_part(name: str, part: Part) -> pl.Expr:
    moment = pl.col(name).cast(pl.Datetime("us")).dt
    if part == "elapsed":
        return (moment.epoch("s") / 86_400).alias(f"{name} {part}")
    method = getattr(moment, "ordinal_day" if part == "day_of_year" else part)
    return pl.Expr.cast(method(), pl.Int64).alias(f"{name} {part}")
