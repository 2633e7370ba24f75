"""Which rows are the same row. Hashes change with Polars' version, so none is ever stored."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabmill.data.table import Table

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
_CHUNK = 2_000_000


def row_hashes(table: Table, columns: list[str]) -> Hashes:
    hashes, start = np.empty(table.height, np.uint64), 0
    for batch in table.batches(columns):
        hashes[start : start + batch.height] = frame_hashes(batch)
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


def _look_up(hashes: Hashes, ordered: Hashes) -> tuple[NDArray[np.intp], Mask]:
    order = np.argsort(hashes)  # Searching in order is several times faster on a large array.
    places = np.empty(len(hashes), np.intp)
    places[order] = np.searchsorted(ordered, hashes[order]).clip(max=len(ordered) - 1)
    return places, ordered[places] == hashes


def occurrence_hashes(hashes: Hashes) -> Hashes:
    """Tells the first, second and later repeats of a row apart."""
    nth = pl.DataFrame({"h": hashes}).select(pl.int_range(pl.len(), dtype=pl.UInt64).over("h"))
    return np.asarray(hashes + nth.to_series().to_numpy() * np.uint64(0x9E3779B97F4A7C15))


def repeats_are_natural(sample: pl.DataFrame, rows: int) -> bool:
    """Whether the columns allow so few different rows that equal ones turn up by chance."""
    if not sample.width or sample.height < 2:
        return True
    chance, size = 1.0, sample.height
    for column in sample:
        counts = column.alias("value").value_counts()["count"].cast(pl.Float64)
        chance *= float((counts * (counts - 1)).sum()) / (size * (size - 1))
        if column.n_unique() > size / 2:
            return False
    if rows * chance > 0.05:
        return True
    # Columns that go together allow fewer rows than they would apart: a few rows, met many times.
    return (
        sample.n_unique() < size / 10 and max(c.n_unique() for c in sample) < sample.n_unique() / 2
    )


def shared_columns(wanted: Iterable[str], one: pl.DataFrame, other: pl.DataFrame) -> list[str]:
    """The columns on which to match two samples: both have them, and neither rewrote them."""
    both = [name for name in wanted if name in one and name in other]
    steady = [name for name in both if not _rewritten(one[name], other[name])]
    if not steady or steady == both:
        return both
    still_tell_rows_apart = one.select(steady).n_unique() >= 0.9 * one.select(both).n_unique()
    return steady if still_tell_rows_apart else both


def _rewritten(old: pl.Series, new: pl.Series) -> bool:
    before, after = (frame_hashes(column.to_frame()) for column in (old, new))
    return bool(len(before)) and among(before, after).mean() < 0.5
