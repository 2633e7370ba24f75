"""Writes tables for people, batch by batch, as CSV or Parquet."""

from collections.abc import Iterable
from pathlib import Path
from types import TracebackType
from typing import Self

import polars as pl

from tabmill.errors import TabmillError
from tabmill.files import publishing, scratch
from tabmill.table.parts import Table

# A spreadsheet runs these. Lone signs, signed numbers and labels like -1 or +/- are harmless.
_FORMULA = r"(?s)^\s*(?:=.|@.|[-+].*(?:[\p{L}(|!]|\d\s*[-+*/^&]\s*\d))"
_NUMBER = r"^[-+]?\d*\.?\d+[eE][-+]?\d+$"
_TEXT = (pl.String, pl.Categorical, pl.Enum)


class CsvWriter:
    """CSV in which text stays text: a cell that a spreadsheet would run starts with `'`."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        self._file.close()

    def write(self, batch: pl.DataFrame) -> None:
        safe = pl.DataFrame([_as_text(c.cast(pl.String)) if c.dtype in _TEXT else c for c in batch])
        safe.columns = _as_text(pl.Series(batch.columns)).to_list()
        safe.write_csv(self._file, include_header=not self._file.tell())


def _as_text(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA).fill_null(False)
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NUMBER), cells).alias(cells.name)


def check_output(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise TabmillError(f"{path}: the output must be a file that ends in .csv or .parquet.")


def export(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Replace `path` once every batch is written."""
    check_output(path)
    with publishing(path) as draft:
        if path.suffix.lower() == ".csv":
            with CsvWriter(draft) as writer:
                for batch in batches:
                    writer.write(batch)
        else:
            with scratch(path) as parts:
                Table.write(parts, batches).scan().sink_parquet(draft)
