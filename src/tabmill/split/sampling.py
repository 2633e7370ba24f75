"""How many rows training can hold, and which ones when it cannot hold them all."""

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.split.assignment import Priorities
from tabmill.table.digests import mixed
from tabmill.table.hashes import Mask
from tabmill.table.parts import Table, user_columns

_BYTES_A_CELL = 80
"""The table, two folds' matrices for each of a few views, and the estimators' own copies."""
_RARE_ROWS = 2_000
_PRIORITIES = 2.0**32
_CHUNK = 1_000_000


def rows_that_fit(table: Table, order: Priorities) -> int:
    share = min(1.0, 2_000 / len(order))
    head = user_columns(pl.concat(table.where(order <= share * _PRIORITIES)))
    text = [column for column in head if column.dtype == pl.String]
    cells = head.width + sum(
        min(c.n_unique(), 12) + int(c.str.len_bytes().sum()) / len(c) / 4 for c in text
    )
    return max(2_000, int(limits.memory_bytes() / _BYTES_A_CELL / max(cells, 25)))


def thin(
    mask: Mask, classes: np.ndarray | None, rows: int, order: Priorities
) -> tuple[Mask, list[float] | None]:
    """About `rows` of the marked rows and, if rare classes were favoured, each class's share."""
    total = int(np.count_nonzero(mask))
    if total <= rows:
        return mask, None
    chunks = [slice(start, start + _CHUNK) for start in range(0, len(mask), _CHUNK)]
    rates = np.array([rows / total])
    if classes is not None:
        size = int(classes.max()) + 1
        counts = np.sum([np.bincount(classes[c][mask[c]], minlength=size) for c in chunks], axis=0)
        rates = (min(_RARE_ROWS, rows / 2 / size) / counts.clip(1)).clip(rows / total, 1)
    # Mixed again, because the lowest priorities are the test rows.
    kept = [
        mask[c]
        & (mixed(order[c].astype(np.uint64)) / 2**64 < rates[0 if classes is None else classes[c]])
        for c in chunks
    ]
    return np.concatenate(kept), rates.tolist() if np.ptp(rates) else None
