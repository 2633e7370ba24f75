"""Columns made from others by arithmetic."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from tabmill.model.levels import Lookup
from tabmill.model.rows import Rows

Sign = Literal["plus", "minus", "times", "over"]
OPERATORS: dict[Sign, np.ufunc] = {
    "plus": np.add,
    "minus": np.subtract,
    "times": np.multiply,
    "over": np.divide,
}
_LARGEST = 1e30


@dataclass(frozen=True)
class Formula:
    """Its operands are positions among the columns, then the means, then the earlier formulas."""

    left: int
    sign: Sign
    right: int


@dataclass(frozen=True, eq=False)
class Formulas:
    """A result that is no number, as after a division by zero, is missing."""

    columns: list[str]
    means: list[Lookup]
    """Each the mean of a number within the levels of a category."""
    formulas: list[Formula]

    @property
    def names(self) -> list[str]:
        words = [*self.columns, *(f"{m.outputs[0]} by {m.levels.column}" for m in self.means)]
        for each in self.formulas:
            words.append(f"({words[each.left]} {each.sign} {words[each.right]})")
        return words[len(words) - len(self.formulas) :]

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.formulas:
            return frame
        rows = Rows(frame)
        values = [rows.numbers(name).astype(float) for name in self.columns]
        values += [mean.table[mean.levels.codes(rows), 0] for mean in self.means]
        with np.errstate(all="ignore"):
            for each in self.formulas:
                values.append(OPERATORS[each.sign](values[each.left], values[each.right]))
        made = np.array(values[-len(self.formulas) :])
        made[np.abs(made) > _LARGEST] = np.nan
        named = zip(self.names, made, strict=True)
        return frame.with_columns(pl.Series(name, each, nan_to_null=True) for name, each in named)

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"feature": [name[1:-1] for name in self.names]}, {"feature": pl.String}
        )
