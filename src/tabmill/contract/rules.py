"""Holds rows to a contract's plain rules as pandera would, in a fraction of its time."""

import operator
from collections.abc import Callable
from datetime import datetime
from typing import Any

import polars as pl

from tabmill.model.manifest import ColumnRules, Rules, ValueTest
from tabmill.table.formats import DTYPES, FEW_ROWS, as_text, distinct

FAILURES = pl.Schema(
    {"index": pl.Int64, "column": pl.String, "value": pl.String, "rule": pl.String}
)
NO_FAILURES = pl.DataFrame(schema=FAILURES)
_NARROW = (pl.Float32, pl.Int32, pl.Int16, pl.Int8, pl.UInt64, pl.UInt32, pl.UInt16, pl.UInt8)
PLAIN_DTYPES = {str(dtype): dtype for dtype in [*DTYPES.values(), *(kind() for kind in _NARROW)]}


def _in_range(values: Any, low: Any, high: Any, with_low: bool, with_high: bool) -> Any:
    return (values >= low if with_low else values > low) & (
        values <= high if with_high else values < high
    )


def _length(cells: pl.Series, least: int | None, most: int | None, exact: int | None) -> pl.Series:
    lengths = cells.str.len_chars()
    if exact is not None:
        return lengths == exact
    return lengths.is_between(least or 0, 2**31 if most is None else most)


def _among(cells: pl.Series, values: list[Any]) -> pl.Series:
    cells = cells.cast(pl.Float64) if any(isinstance(v, float) for v in values) else cells
    return cells.is_in(pl.Series(values, strict=False).cast(cells.dtype, strict=False).implode())


_BOUNDS: dict[str, Callable[..., Any]] = {
    "greater_than_or_equal_to": operator.ge,
    "greater_than": operator.gt,
    "less_than_or_equal_to": operator.le,
    "less_than": operator.lt,
    "in_range": _in_range,
    "equal_to": operator.eq,
}
"""Tests that a column passes if its smallest and largest values do."""
TESTS: dict[str, Callable[..., Any]] = _BOUNDS | {
    "not_equal_to": operator.ne,
    "isin": _among,
    "notin": lambda cells, forbidden: ~_among(cells, forbidden),
    "str_matches": lambda cells, pattern: cells.str.contains(f"^{pattern.removeprefix('^')}"),
    "str_contains": lambda cells, pattern: cells.str.contains(pattern),
    "str_startswith": lambda cells, start: cells.str.starts_with(start),
    "str_endswith": lambda cells, end: cells.str.ends_with(end),
    "str_length": _length,
}


def failures(rules: Rules, batch: pl.DataFrame) -> pl.DataFrame:
    """A row for each broken rule, on the columns that the batch has."""
    found = [
        broken
        for name, own in rules.columns.items()
        if (cells := batch.get_column(name, default=None)) is not None
        and not plainly_kept(own, cells)
        for broken in _column_failures(own, cells)
    ]
    return pl.concat(found) if found else NO_FAILURES


def plainly_kept(rules: ColumnRules, cells: pl.Series) -> bool:
    """Whether a glance shows that every cell keeps the rules."""
    dtype = PLAIN_DTYPES[rules.dtype] if rules.dtype else cells.dtype
    if cells.dtype != dtype and (cells.dtype, dtype) != (pl.Int64(), pl.Float64()):
        return False
    if not rules.nullable and cells.null_count():
        return False
    if not rules.tests:
        return True
    extremes = set(cells.to_list() if len(cells) <= FEW_ROWS else [cells.min(), cells.max()]) - {
        None
    }

    def passes(test: ValueTest) -> bool:
        arguments = _arguments(test, dtype)
        if test.name in _BOUNDS:
            return all(_BOUNDS[test.name](value, *arguments) for value in extremes)
        if test.name == "isin":
            return distinct(cells) <= set(arguments[0])
        return bool(TESTS[test.name](cells, *arguments).all())

    return all(map(passes, rules.tests))


def _arguments(test: ValueTest, dtype: pl.DataType) -> list[Any]:
    """JSON holds a date as text."""

    def moment(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(moment, value))
        if not isinstance(value, str):
            return value
        return (
            datetime.fromisoformat(value).date()
            if dtype == pl.Date
            else datetime.fromisoformat(value)
        )

    return moment(test.arguments) if dtype.is_temporal() else test.arguments


def _column_failures(rules: ColumnRules, cells: pl.Series) -> list[pl.DataFrame]:
    values, mistyped = (
        typed(cells, PLAIN_DTYPES[rules.dtype]) if rules.dtype else (cells, NO_FAILURES)
    )
    found = (
        [mistyped] if rules.nullable else [mistyped, broken(cells.is_null(), cells, "not_nullable")]
    )
    for test in rules.tests:
        passed = TESTS[test.name](values, *_arguments(test, values.dtype))
        found.append(broken(~passed.fill_null(True), values, test.wording))
    return found


def typed(cells: pl.Series, dtype: pl.DataType) -> tuple[pl.Series, pl.DataFrame]:
    """The cells in the contract's type, and the failures of those that do not fit it."""
    if cells.dtype == dtype:
        return cells, NO_FAILURES
    cast = _cast(cells, dtype)
    unfit = cast.is_null() & cells.is_not_null()
    if cells.dtype.is_float() and dtype.is_integer():
        unfit |= (cast != cells).fill_null(False)
    return cast, broken(unfit, cells, f"is of type {dtype}")


def _cast(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.String:
        return as_text(cells)
    if cells.dtype == pl.String and dtype.is_temporal():
        return cells.str.to_datetime("%Y-%m-%d", strict=False).cast(dtype)
    if cells.dtype == pl.String and dtype == pl.Boolean:
        return cells.replace_strict(
            {"true": True, "false": False}, default=None, return_dtype=dtype
        )
    return cells.cast(dtype, strict=False)


def broken(mask: pl.Series, values: pl.Series, rule: str) -> pl.DataFrame:
    return pl.DataFrame({"index": mask.arg_true(), "value": as_text(values.filter(mask))}).select(
        pl.col("index").cast(pl.Int64), column=pl.lit(values.name), value="value", rule=pl.lit(rule)
    )


def in_words(found: pl.DataFrame, rows: int) -> pl.Series | None:
    """Each row's first broken rule, or None if no row has one."""
    if found.is_empty():
        return None
    first = found.unique("index", keep="first", maintain_order=True)
    value = pl.col("value").fill_null("a missing value")
    said = first.select(pl.format("{}: {} breaks the rule {}", "column", value, "rule"))
    blank = pl.repeat(None, rows, dtype=pl.String, eager=True)
    return blank.scatter(first["index"], said.to_series())
