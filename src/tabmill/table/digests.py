"""Digests of rows that depend on their values alone, and so may be stored.

Polars' own hashes are faster, but change from one version to the next.
"""

import numpy as np
import polars as pl

from tabmill.files import fingerprint
from tabmill.table.formats import many_levels
from tabmill.table.hashes import Hashes

_MISSING = 0x5BD1E995_7F4A7C15


def row_digests(frame: pl.DataFrame) -> Hashes:
    """Equal for rows with the same values under the same names, in any order of columns."""
    total = np.zeros(frame.height, np.uint64)
    for column in frame:
        cells = _text(column) if column.dtype == pl.String else _bits(column)
        cells[column.is_null().to_numpy()] = _MISSING
        total += mixed(cells ^ np.uint64(int(fingerprint(column.name)[:16], 16)))
    return total


def rows_fingerprint(*frames: pl.DataFrame) -> str:
    """Equal for tables with the same rows, in any order."""
    return fingerprint([fingerprint(np.sort(row_digests(frame)).tobytes()) for frame in frames])


def mixed(values: Hashes, salt: int = 0) -> Hashes:
    """SplitMix64: each bit of the result depends on every bit of the value and the salt."""
    values = values + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _bits(column: pl.Series) -> Hashes:
    if column.dtype.is_float():
        return np.asarray(column.fill_null(0).to_numpy() + 0.0, float).view(np.uint64)  # Not -0.0.
    return column.to_physical().cast(pl.Int64).fill_null(0).to_numpy().astype(np.uint64)


def _text(column: pl.Series) -> Hashes:
    cells = column.fill_null("")
    if many_levels(cells):
        return _weighted_bytes(cells)
    levels = cells.unique()
    return np.asarray(_weighted_bytes(levels)[cells.cast(pl.Enum(levels)).to_physical().to_numpy()])


def _weighted_bytes(cells: pl.Series) -> Hashes:
    """The sum of each text's bytes, under a random weight for each position."""
    lengths = cells.str.len_bytes().to_numpy().astype(np.int64)
    codes, ends = np.frombuffer(cells.str.join("").item().encode(), np.uint8), np.cumsum(lengths)
    terms = mixed(np.arange(lengths.max(initial=0), dtype=np.uint64))[
        np.arange(len(codes)) - np.repeat(ends - lengths, lengths)
    ]
    terms *= codes
    running = np.append(np.uint64(0), np.cumsum(terms))
    return np.asarray(running[ends] - running[ends - lengths] + lengths.astype(np.uint64))
