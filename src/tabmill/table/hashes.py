"""Quick hashes that tell equal rows. They change with Polars' version, so none is ever stored."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabmill.table.parts import Table

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
_CHUNK = 2_000_000


def row_hashes(
    table: Table,
    columns: list[str],
    change: Callable[[pl.DataFrame], pl.DataFrame] = lambda batch: batch,
) -> Hashes:
    hashes, start = np.empty(table.height, np.uint64), 0
    for batch in table.batches(columns):
        hashes[start : start + batch.height] = frame_hashes(change(batch))
        start += batch.height
    return hashes


def frame_hashes(frame: pl.DataFrame) -> Hashes:
    """Equal for equal values, also where a column was integers once and is floats now."""
    return pl.DataFrame([_comparable(column) for column in frame]).hash_rows().to_numpy()


def _comparable(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime("us"))
    elif column.dtype == pl.Int64:
        # Past 2**53 a float merges neighbouring identifiers.
        small = column.is_between(-(2**53), 2**53).fill_null(True)
        return (
            column.cast(pl.Float64).hash().zip_with(small, column.hash()).set(column.is_null(), 0)
        )
    return column.hash().set(column.is_null(), 0)


def first_of_each(hashes: Hashes) -> NDArray[np.int32]:
    """For each row, the position of the first row with its hash. Lean on memory."""
    ordered = np.sort(hashes)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    del ordered
    first = np.arange(len(hashes), dtype=np.int32)
    earliest = np.full(len(repeated), len(hashes), np.int32)
    for start in range(0, len(hashes) if len(repeated) else 0, _CHUNK):
        places, found = _look_up(hashes[start : start + _CHUNK], repeated)
        rows = np.flatnonzero(found) + start
        np.minimum.at(earliest, places[found], rows)
        first[rows] = earliest[places[found]]
    return first


def among(hashes: Hashes, known: Hashes) -> Mask:
    if not len(known) or not len(hashes):
        return np.zeros(len(hashes), bool)
    known = np.sort(known)
    chunks = range(0, len(hashes), _CHUNK)
    return np.concatenate([_look_up(hashes[i : i + _CHUNK], known)[1] for i in chunks])


def first_places(hashes: Hashes, known: Hashes) -> NDArray[np.intp]:
    """Where each hash first stands among the known ones, or -1."""
    ordered, first = np.unique(known, return_index=True)
    if not len(ordered):
        return np.full(len(hashes), -1)
    places, found = _look_up(hashes, ordered)
    return np.where(found, first[places], -1)


def _look_up(hashes: Hashes, ordered: Hashes) -> tuple[NDArray[np.intp], Mask]:
    order = np.argsort(hashes)  # Searching in order is several times faster on a large array.
    places = np.empty(len(hashes), np.intp)
    places[order] = np.searchsorted(ordered, hashes[order]).clip(max=len(ordered) - 1)
    return places, ordered[places] == hashes


def occurrence_hashes(hashes: Hashes) -> Hashes:
    """Tells the first, second and later repeats of a row apart."""
    nth = pl.DataFrame({"h": hashes}).select(pl.int_range(pl.len(), dtype=pl.UInt64).over("h"))
    return np.asarray(hashes + nth.to_series().to_numpy() * np.uint64(0x9E3779B97F4A7C15))
