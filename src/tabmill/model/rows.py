"""Typed rows on their way through a model, with the work that its parts would each repeat."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from tabmill.table.formats import FEW_ROWS, as_text

T = TypeVar("T")


class Change(Protocol):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame: ...


class Rows:
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.height = frame, frame.height
        self._known: dict[Hashable, Any] = {}
        self._changed: list[tuple[Change, Rows]] = []

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        found: T = self._known[key]
        return found

    def after(self, change: Change) -> "Rows":
        """Folds mostly learn the same parts of a date, and the same units."""
        for earlier, rows in self._changed:
            if earlier == change:
                return rows
        self._changed.append((change, rows := Rows(change.apply(self.frame))))
        return rows

    def numbers(self, name: str) -> np.ndarray:
        """A column's values, with NaN for a missing one."""

        def convert() -> np.ndarray:
            column = self.frame.get_column(name)
            return (column.cast(pl.Float64) if column.dtype == pl.Boolean else column).to_numpy()

        return self.once(("numbers", name), convert)

    def distinct(self, name: str) -> tuple[list[str | None], np.ndarray]:
        """A column's cells as text, with repeats left out of many, and each row's place there."""

        def find() -> tuple[list[str | None], np.ndarray]:
            cells = self.frame.get_column(name)
            cells = cells if cells.dtype == pl.String else as_text(cells)
            if len(cells) <= FEW_ROWS:
                return cells.to_list(), np.arange(len(cells))
            levels = cells.drop_nulls().unique(maintain_order=True)
            places = cells.cast(pl.Enum(levels)).to_physical()
            if not places.has_nulls():
                return levels.to_list(), places.to_numpy()
            return [*levels.to_list(), None], places.cast(pl.Int32).fill_null(
                len(levels)
            ).to_numpy()

        return self.once(("distinct", name), find)
