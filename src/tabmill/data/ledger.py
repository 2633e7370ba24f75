"""Remembers every row's side, so that a row that was trained on never becomes a test row.

The ledger holds the rows themselves, in numbered entries that are never changed. That way a row
is still known after the table gains, loses or rewrites a column.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.data.identity import Hashes, Mask, among, occurrence_hashes, row_hashes, shared_columns
from tabmill.data.sameness import Sameness
from tabmill.data.split import TEST, TRAIN
from tabmill.data.table import Table
from tabmill.files import publishing

_SIDE = "__side__"
_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Ledger:
    folder: Path

    @property
    def entries(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*"))

    def recall(self, table: Table, same: Sameness) -> np.ndarray:
        """Each row's side so far, or 0. It is known by its content, or by its key or group."""
        sides = np.zeros(table.height, np.int8)
        entries = [Table(entry) for entry in self.entries]
        if not entries:
            return sides
        content = list(table.schema) if same.natural else same.content
        sample = table.sample(_SAMPLE_ROWS)
        matches: dict[tuple[tuple[str, ...], bool], list[Table]] = {}
        for entry in entries:
            columns = shared_columns(content, entry.head(_SAMPLE_ROWS), sample)
            matches.setdefault((tuple(columns), same.natural), []).append(entry)
            for name in same.names:
                if set(name) <= entry.schema.keys():
                    matches.setdefault((tuple(name), False), []).append(entry)
        for (shared, count_repeats), group in matches.items():
            if shared:
                np.maximum(sides, _sides(table, group, list(shared), count_repeats), out=sides)
        return sides

    def record(self, table: Table, sides: np.ndarray, changed: Mask) -> None:
        if not changed.any():
            return
        moved = iter(np.split(sides[changed], np.cumsum([b.height for b in table.where(changed)])))
        with publishing(self.folder / f"{len(self.entries) + 1:06}") as draft:
            Table.write(
                draft, (b.with_columns(pl.Series(_SIDE, next(moved))) for b in table.where(changed))
            )


def _sides(
    table: Table, entries: list[Table], columns: list[str], count_repeats: bool
) -> np.ndarray:
    hashes = row_hashes(table, columns)
    old = np.concatenate([row_hashes(entry, columns) for entry in entries])
    old_sides = np.concatenate([entry.column(_SIDE).to_numpy() for entry in entries])
    if count_repeats:
        hashes, old = occurrence_hashes(hashes), occurrence_hashes(old)
    sides = np.zeros(len(hashes), np.int8)
    for side in (TEST, TRAIN):
        known: Hashes = old[old_sides == side]
        sides[among(hashes, known)] = side
    return sides
