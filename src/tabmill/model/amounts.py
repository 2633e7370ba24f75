"""Reads amounts with a unit, such as 8GB, as numbers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from tabmill.errors import counted, listed
from tabmill.notes import Note

AMOUNT = r"^([-+]?\d+(?:\.\d+)?) ?([^\d\s.,+-][^\d\s]{0,7})$"


@dataclass(frozen=True)
class Measured:
    factors: dict[str, dict[str, float]]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        def amount(name: str, factors: dict[str, float]) -> pl.Expr:
            number, unit = (pl.col(name).str.extract(AMOUNT, group) for group in (1, 2))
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


def unread_note(name: str, cells: Iterable[str]) -> Note:
    found = Counter(cells)
    said = f"no known unit in {counted(found.total(), 'cell')}, read as missing: {listed(found, 3)}"
    return Note("unknown_unit", f'Column "{name}": {said}.', name)
