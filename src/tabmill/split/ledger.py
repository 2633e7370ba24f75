"""Remembers where each row went, so that one that was trained on never becomes a test row.

The ledger holds the rows themselves, in numbered entries that are never changed. That way a row
is still known after the table gains, loses or rewrites a column.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.errors import DamagedError
from tabmill.files import as_typed, publishing
from tabmill.model.file import as_damage
from tabmill.split.assignment import TEST, TRAIN
from tabmill.split.duplicates import Duplicates
from tabmill.split.matching import Match, names_same_rows
from tabmill.table.hashes import Mask, among, first_places, occurrence_hashes
from tabmill.table.parts import Table

_SUBSET = "__side__"
_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Recalled:
    subsets: np.ndarray
    """TRAIN, TEST, or 0 for a new row."""
    arrivals: np.ndarray
    """The entry that first held each row, counted from 0. For a new row, the next."""


@dataclass(frozen=True)
class Ledger:
    folder: Path

    @property
    def entries(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]" * 6))

    def recall(self, table: Table, duplicates: Duplicates) -> Recalled:
        """A row is known by its content, or by its key or group."""
        entries = [Table(entry) for entry in self.entries]
        subsets, arrivals = (
            np.zeros(table.height, np.int8),
            np.full(table.height, len(entries), np.int32),
        )
        if not entries:
            return Recalled(subsets, arrivals)
        sample = table.sample(_SAMPLE_ROWS)
        ways: dict[tuple[Match, bool], dict[int, Table]] = defaultdict(dict)
        for number, entry in enumerate(entries):
            for way in _ways_to_know(
                entry.head(_SAMPLE_ROWS), sample, list(table.schema), duplicates
            ):
                ways[way][number] = entry
        for (match, count_repeats), alike in ways.items():
            if match.columns:
                found = _recalled(table, alike, match, count_repeats, len(entries))
                np.maximum(subsets, found.subsets, out=subsets)
                np.minimum(arrivals, found.arrivals, out=arrivals)
        return Recalled(subsets, arrivals)

    def require_whole(self) -> None:
        """Entries and their parts are numbered without gaps, so a lost one shows."""
        for entry in (Table(self.folder / f"{n + 1:06}") for n in range(len(self.entries))):
            for number in range(max(1, len(entry.parts))):
                part = entry.folder / f"{number:06}.parquet"
                try:
                    with as_damage():
                        pl.read_parquet(part, glob=False).get_column(_SUBSET)
                except DamagedError as error:
                    raise DamagedError(
                        f"{as_typed(part)}: {error} It records which rows were trained on. Restore "
                        f"it from a backup, or delete {as_typed(self.folder)} to start a new "
                        "ledger."
                    ) from None

    def record(self, table: Table, subsets: np.ndarray, changed: Mask) -> None:
        if not changed.any():
            return
        moved = iter(
            np.split(subsets[changed], np.cumsum([b.height for b in table.where(changed)]))
        )
        with publishing(self.folder / f"{len(self.entries) + 1:06}", durable=True) as draft:
            Table.write(
                draft,
                (b.with_columns(pl.Series(_SUBSET, next(moved))) for b in table.where(changed)),
            )


def _ways_to_know(
    old: pl.DataFrame, new: pl.DataFrame, columns: list[str], duplicates: Duplicates
) -> Iterator[tuple[Match, bool]]:
    """Each match for an entry's rows, and whether it must tell a row's repeats apart."""
    lasting = {
        name: names_same_rows(name, duplicates.content, old, new) for name in duplicates.identifiers
    }
    content = (
        [c for c in columns if lasting.get(c) is not False]
        if duplicates.natural
        else duplicates.content
    )
    yield Match.between(content, old, new), duplicates.natural
    for name in [*duplicates.names, *(duplicates.dated([c]) for c in lasting if lasting[c])]:
        if set(name) <= set(old.columns):
            yield Match(tuple(name)), False


def _recalled(
    table: Table, entries: dict[int, Table], match: Match, count_repeats: bool, new: int
) -> Recalled:
    hashes = match.hashes(table)
    old = np.concatenate([match.hashes(entry) for entry in entries.values()])
    recorded = [entry.column(_SUBSET).to_numpy() for entry in entries.values()]
    if count_repeats:
        hashes, old = occurrence_hashes(hashes), occurrence_hashes(old)
    subsets, old_subsets = np.zeros(len(hashes), np.int8), np.concatenate(recorded)
    for subset in (TEST, TRAIN):
        subsets[among(hashes, old[old_subsets == subset])] = subset
    if len(entries) == 1:
        return Recalled(subsets, np.where(subsets, min(entries), new).astype(np.int32))
    numbers = np.repeat(np.array(list(entries), np.int32), [len(each) for each in recorded])
    return Recalled(subsets, np.append(numbers, np.int32(new))[first_places(hashes, old)])
