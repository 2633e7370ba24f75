"""What makes two rows one case, which may not stand on both sides of a split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabmill.data.identifiers import looks_like_identifier
from tabmill.data.identity import first_of_each, repeats_are_natural, row_hashes
from tabmill.data.split import Split
from tabmill.data.table import ROW, Table

_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Sameness:
    content: list[str]
    """Columns that copies share: all but identifiers and the target."""
    names: list[list[str]]
    """The key and the group."""
    natural: bool
    """Whether equal rows are chance, and not copies."""

    @classmethod
    def of(cls, table: Table, ignored: list[str], key: list[str], split: Split) -> Self:
        sample, rows = table.sample(_SAMPLE_ROWS), table.height
        content = [
            name
            for name in table.schema
            if name == split.time
            or (name not in (*key, *ignored) and not looks_like_identifier(sample[name], rows))
        ]
        group = [split.group] if split.group else []
        # With a time split, a key that returns next month is a new case.
        dated_key = [*key, split.time] if key and split.time else key
        names = [name for name in (dated_key, group) if name]
        return cls(content, names, repeats_are_natural(sample.select(content), rows))

    def units(self, table: Table, joined: bool) -> NDArray[np.int32]:
        """For each row, the position of the first row that it must stay with."""
        links = [*([] if self.natural else [self.content]), *self.names]
        links += [[ROW]] if joined else []  # A join can make several rows of one.
        firsts = [_linked(table, columns, columns in self.names) for columns in links]
        units = firsts[0].copy() if firsts else np.arange(table.height, dtype=np.int32)
        while len(firsts) > 1:  # Copies in two groups tie those groups together.
            before = units.copy()
            for first in firsts:
                np.minimum.at(units, first, units.copy())
                units = units[first]
            if np.array_equal(units := units[units], before):
                break
        return units


def _linked(table: Table, columns: list[str], nulls_apart: bool) -> NDArray[np.int32]:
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
