"""Tells columns that name a row or a group from columns that describe it."""

import re

import polars as pl

_ID_NAME = re.compile(
    r"(?i:^|[\W_])(?i:id|uuid|guid|key|no|nr|index|idx)$|[a-z](?:ID|Id)$|(?i:^id[\W_])"
)
_FEWEST_ROWS = 20


def named_like_identifier(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def looks_like_identifier(column: pl.Series, rows: int | None = None) -> bool:
    """`rows` is the size of the whole table, if the column is only a sample of it."""
    values = column.drop_nulls()
    if column.dtype not in (pl.Int64, pl.String) or len(values) < max(5, len(column) / 2):
        return False
    distinct = values.n_unique() / len(values)
    if named_like_identifier(column.name):
        return distinct > 0.9
    if distinct < 0.99 or len(values) < _FEWEST_ROWS:
        return False
    if column.dtype == pl.String:
        # Sentences are unique too, and so are amounts with a unit; codes are single words.
        code = values.str.contains(r"^[!-~]{1,64}$") & ~values.str.contains(r"^\d+\.\d+[A-Za-z]+$")
        return code.sum() > 0.95 * len(values)
    low, high = values.sort().gather([0, -1])
    return bool(high - low < 2.5 * (rows or len(values)))
