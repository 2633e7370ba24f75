"""Tells columns that name a row or a group from columns that describe it."""

import re

import polars as pl

_ID_NAME = re.compile(
    r"(?i:^|[\W_])(?i:id|uuid|guid|key|no|nr|number)$|[a-z](?:ID|Id)$"
    r"|(?i:^id[\W_]|^(?:row[\W_]?)?(?:index|idx)$|^unnamed: \d+$)"
)
_FEWEST_ROWS = 20
_EXPECTED_TIES = 10


def named_like_identifier(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def looks_like_identifier(column: pl.Series, rows: int | None = None) -> bool:
    """`rows` is the size of the whole table, if the column is only a sample of it."""
    values = column.drop_nulls()
    if len(values) < max(5, len(column) / 2):
        return False
    # pandas saves integers as floats beside a blank.
    whole = column.dtype == pl.Int64 or (column.dtype.is_float() and values.equals(values.floor()))
    if not whole and column.dtype != pl.String:
        return False
    distinct = values.n_unique() / len(values)
    if named_like_identifier(column.name):
        return distinct > 0.9
    if distinct < 0.99 or len(values) < _FEWEST_ROWS:
        return False
    if not whole:
        return _are_codes(values)
    low, high = values.sort().gather([0, -1])
    # Measurements this close together would have met by chance.
    never_meet = distinct == 1 and len(values) ** 2 / 2 > _EXPECTED_TIES * (high - low)
    return bool(high - low < 2.5 * (rows or len(values)) or never_meet)


def _are_codes(values: pl.Series) -> bool:
    """Sentences are unique too, and so are amounts with a unit; codes are single words."""
    units = values.str.extract(r"^\d+(?:\.\d+)?([A-Za-z]+)$")
    if units.null_count() < 0.05 * len(values) and units.n_unique() <= 4:
        return False
    return values.str.contains(r"^[!-~]{1,64}$").sum() > 0.95 * len(values)
