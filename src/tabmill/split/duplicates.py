"""What makes two rows one case, which may not be split between training and test."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabmill.errors import TabmillError, listed
from tabmill.split.assignment import Split
from tabmill.table.hashes import first_of_each, row_hashes
from tabmill.table.identifiers import looks_like_identifier
from tabmill.table.parts import ROW, Table

Positions = NDArray[np.int32]
_SAMPLE_ROWS = 100_000
_FEW_CASES = 50


@dataclass(frozen=True)
class Duplicates:
    content: list[str]
    """Columns that copies share: all but identifiers and the target."""
    identifiers: list[str]
    """Those that the pipeline does not declare."""
    key: list[str]
    split: Split
    natural: bool
    """Whether equal rows are chance, and not copies."""

    @classmethod
    def of(
        cls, table: Table, labels: list[str], dropped: list[str], key: list[str], split: Split
    ) -> Self:
        sample, rows = table.sample(_SAMPLE_ROWS), table.height
        others = [name for name in table.schema if name not in (*key, *labels, split.time)]
        identifiers = [name for name in others if looks_like_identifier(sample[name], rows)]
        left_out = {*key, *labels, *dropped, *identifiers} - {split.time}
        content = [name for name in table.schema if name not in left_out]
        natural = _repeats_are_natural(sample[content], sample[labels], rows)
        return cls(content, identifiers, key, split, natural)

    @property
    def names(self) -> list[list[str]]:
        """The key and the group."""
        group = [self.split.group] if self.split.group else []
        return [name for name in (self.key and self.dated(self.key), group) if name]

    def dated(self, key: list[str]) -> list[str]:
        """With a time split, a key that returns next month is a new case."""
        return list(dict.fromkeys([*key, self.split.time])) if self.split.time else key

    def links(self, table: Table) -> list[Positions]:
        """For each way in which rows can be one case, the first row that each shares it with."""
        ways = [*([] if self.natural else [self.content]), *self.names]
        return [linked(table, columns, columns in self.names) for columns in ways]

    def require_telling_key(self, table: Table) -> None:
        """Rows that share a key stay together for good, so a category would spoil the split."""
        if not self.key or self.split.group in self.key or self.split.time:
            return
        keys = table.sample(_SAMPLE_ROWS)[self.key].drop_nulls()
        if keys.n_unique() < min(_FEW_CASES, keys.height / 2):
            raise TabmillError(
                f"the key {listed(self.key)} has only {keys.n_unique()} different values, so it "
                "does not identify a row. To keep such rows together, use `split: {group: ...}`."
            )


def connected(links: list[Positions], rows: int) -> Positions:
    """For each row, the position of the first row that it must stay with."""
    groups = links[0].copy() if links else np.arange(rows, dtype=np.int32)
    while len(links) > 1:  # Copies in two groups tie those groups together.
        before = groups.copy()
        for first in links:
            np.minimum.at(groups, first, groups.copy())
            groups = groups[first]
        if np.array_equal(groups := groups[groups], before):
            break
    return groups


def _repeats_are_natural(content: pl.DataFrame, labels: pl.DataFrame, rows: int) -> bool:
    """Whether the columns allow so few different rows that equal ones turn up by chance."""
    if not content.width or content.height < 2:
        return True
    chance, size = 1.0, content.height
    for column in content:
        if column.n_unique() > size / 2:
            return False
        chance *= _equal_pairs(column.to_frame())
    distinct = content.n_unique()
    # Columns that go together allow fewer rows than they would apart: a few rows, met many times.
    few = distinct < size / 10 and max(column.n_unique() for column in content) < distinct / 2
    return (rows * chance > 0.05 or few) and not _exported_twice(content, labels)


def _exported_twice(content: pl.DataFrame, labels: pl.DataFrame) -> bool:
    """More repeats than chance would give, and each with the same label again."""
    mixed = pl.DataFrame([column.shuffle(seed) for seed, column in enumerate(content)])
    if not labels.width or not _FEW_CASES < content.n_unique() < 0.8 * mixed.n_unique():
        return False
    disagreeing = 1 - _equal_pairs(content.hstack(labels)) / _equal_pairs(content)
    return disagreeing < 0.25 * (1 - _equal_pairs(labels))


def _equal_pairs(frame: pl.DataFrame) -> float:
    """The chance that two of its rows are equal."""
    _, counts = np.unique(frame.hash_rows().to_numpy(), return_counts=True)
    return float(counts @ (counts - 1)) / (frame.height * (frame.height - 1))


def linked(table: Table, columns: list[str], nulls_apart: bool = False) -> Positions:
    first = first_of_each(row_hashes(table, columns))
    if nulls_apart:
        blank = table.scan().select(pl.any_horizontal(pl.col(columns).is_null())).collect()
        alone = blank.to_series().arg_true().to_numpy()
        first[alone] = alone
    return first


def with_source_columns(table: Table, source: Table, own: list[str], folder: Path) -> Table:
    """The source row behind each row of a query's result, beside the result's `own` columns."""

    def origins(batch: pl.DataFrame) -> pl.DataFrame:
        near = source.scan().filter(pl.col(ROW).is_between(batch[ROW].min(), batch[ROW].max()))
        rows = near.select(ROW, *(name for name in source.schema if name not in own)).collect()
        return batch.select(ROW, *own).join(rows, on=ROW, how="left", maintain_order="left")

    return Table.write(folder, (origins(batch) for batch in table.batches() if batch.height))
