"""Knows the rows of an earlier export again, though columns came, went or were written anew."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tabmill.table.hashes import Hashes, Mask, among, frame_hashes, row_hashes
from tabmill.table.parts import Table

_MOST_DECIMALS = 9
_ROWS_TO_JUDGE = 20


@dataclass(frozen=True)
class Match:
    """What two rows must have in common to be the same row."""

    columns: tuple[str, ...]
    decimals: tuple[tuple[str, int], ...] = ()

    @classmethod
    def between(cls, wanted: Iterable[str], old: pl.DataFrame, new: pl.DataFrame) -> Self:
        """By the columns that both samples have, and that the new one did not rewrite."""
        both = [name for name in wanted if name in old and name in new]
        steady = [name for name in both if not _rewritten(old[name], new[name])]
        if steady == both or (steady and all(_tell_apart(f, steady, both) for f in (old, new))):
            return cls(tuple(steady))
        floats = [n for n in both if n not in steady and old[n].dtype == new[n].dtype == pl.Float64]
        return cls(tuple(both), tuple((name, _decimals(old[name], new[name])) for name in floats))

    def hashes(self, table: Table) -> Hashes:
        return row_hashes(table, list(self.columns), self.comparable)

    def among(self, rows: pl.DataFrame, known: pl.DataFrame) -> Mask:
        if not self.columns:
            return np.zeros(rows.height, bool)
        return among(frame_hashes(self.comparable(rows)), frame_hashes(self.comparable(known)))

    def comparable(self, frame: pl.DataFrame) -> pl.DataFrame:
        rounded = [frame[name].round(places) + 0.0 for name, places in self.decimals]  # Not -0.0.
        return frame[list(self.columns)].with_columns(rounded)


def names_same_rows(
    identifier: str, content: list[str], old: pl.DataFrame, new: pl.DataFrame
) -> bool | None:
    """Whether rows with the same identifier are alike, as they are not under a new row number.

    None if too few identifiers recur to tell.
    """
    if identifier not in old:
        return None
    then, now = (frame_hashes(side[identifier].to_frame()) for side in (old, new))
    _, *places = np.intersect1d(then, now, return_indices=True)
    shared = [name for name in content if name in old and old[name].dtype == new[name].dtype]
    if len(places[0]) < _ROWS_TO_JUDGE or not shared:
        return None
    before, after = old[places[0], shared], new[places[1], shared]
    strangers = after.sample(fraction=1, shuffle=True, seed=0)
    return _unlikeness(before, after) < 0.5 * _unlikeness(before, strangers)


def _unlikeness(one: pl.DataFrame, other: pl.DataFrame) -> int:
    """How many cells differ by more than rounding."""

    def differ(a: pl.Series, b: pl.Series) -> pl.Series:
        return ~a.is_close(b, rel_tol=0.01) if a.dtype.is_float() else a != b

    return sum(int(differ(a, b).sum()) for a, b in zip(one, other, strict=True))


def _rewritten(old: pl.Series, new: pl.Series) -> bool:
    """Most of its values are gone, or its blanks have been filled in."""
    blanks = len(old) * new.null_count() / max(1, len(new))
    if old.null_count() > blanks + 4 * math.sqrt(blanks) + 2:
        return True
    before, after = (frame_hashes(column.to_frame()) for column in (old, new))
    return bool(len(before)) and among(before, after).mean() < 0.5


def _tell_apart(frame: pl.DataFrame, some: list[str], whole: list[str]) -> bool:
    return frame[some].n_unique() >= 0.9 * frame[whole].n_unique()


def _decimals(*columns: pl.Series) -> int:
    """The places to which the coarsest of these columns is written."""
    fitting = (n for n in range(_MOST_DECIMALS) if any(c.round(n).equals(c) for c in columns))
    return next(fitting, _MOST_DECIMALS)
