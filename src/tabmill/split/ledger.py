"""Remembers every row's side, so that a row that was trained on never becomes a test row.

The ledger holds the rows themselves, in numbered entries that are never changed. That way a row
is still known after the table gains, loses or rewrites a column.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.files import publishing
from tabmill.split.assignment import TEST, TRAIN
from tabmill.split.duplicates import Duplicates
from tabmill.split.matching import Match, names_same_rows
from tabmill.table.hashes import Hashes, Mask, among, occurrence_hashes
from tabmill.table.parts import Table

_SIDE = "__side__"
_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Ledger:
    folder: Path

    @property
    def entries(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*"))

    def recall(self, table: Table, same: Duplicates) -> np.ndarray:
        """Each row's side so far, or 0. It is known by its content, or by its key or group."""
        sides = np.zeros(table.height, np.int8)
        entries = [Table(entry) for entry in self.entries]
        if not entries:
            return sides
        sample = table.sample(_SAMPLE_ROWS)
        groups: dict[tuple[Match, bool], list[Table]] = defaultdict(list)
        for entry in entries:
            for way in _ways_to_know(entry.head(_SAMPLE_ROWS), sample, list(table.schema), same):
                groups[way].append(entry)
        for (match, count_repeats), group in groups.items():
            if match.columns:
                np.maximum(sides, _sides(table, group, match, count_repeats), out=sides)
        return sides

    def record(self, table: Table, sides: np.ndarray, changed: Mask) -> None:
        if not changed.any():
            return
        moved = iter(np.split(sides[changed], np.cumsum([b.height for b in table.where(changed)])))
        with publishing(self.folder / f"{len(self.entries) + 1:06}") as draft:
            Table.write(
                draft, (b.with_columns(pl.Series(_SIDE, next(moved))) for b in table.where(changed))
            )


def _ways_to_know(
    old: pl.DataFrame, new: pl.DataFrame, columns: list[str], same: Duplicates
) -> Iterator[tuple[Match, bool]]:
    """Each match for an entry's rows, and whether it must tell a row's repeats apart."""
    lasting = {name: names_same_rows(name, same.content, old, new) for name in same.identifiers}
    content = [c for c in columns if lasting.get(c) is not False] if same.natural else same.content
    yield Match.between(content, old, new), same.natural
    for name in [*same.names, *(same.dated([c]) for c in lasting if lasting[c])]:
        if set(name) <= set(old.columns):
            yield Match(tuple(name)), False


def _sides(table: Table, entries: list[Table], match: Match, count_repeats: bool) -> np.ndarray:
    hashes = match.hashes(table)
    old = np.concatenate([match.hashes(entry) for entry in entries])
    old_sides = np.concatenate([entry.column(_SIDE).to_numpy() for entry in entries])
    if count_repeats:
        hashes, old = occurrence_hashes(hashes), occurrence_hashes(old)
    sides = np.zeros(len(hashes), np.int8)
    for side in (TEST, TRAIN):
        known: Hashes = old[old_sides == side]
        sides[among(hashes, known)] = side
    return sides
