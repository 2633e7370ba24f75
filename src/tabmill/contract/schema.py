"""Holds a table to the pandera class in schemas/: each row to its rules, then the whole."""

import copy
import operator
import sys
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandera.polars as pa
import polars as pl

from tabmill.errors import TabmillError
from tabmill.table.formats import as_text, distinct

FAILURES = pl.Schema(
    {"index": pl.Int64, "column": pl.String, "value": pl.String, "rule": pl.String}
)
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "greater_than_or_equal_to": operator.ge,
    "greater_than": operator.gt,
    "less_than_or_equal_to": operator.le,
    "less_than": operator.lt,
    "isin": lambda value, allowed: value in allowed,
}


@dataclass(frozen=True)
class Contract:
    schema: pa.DataFrameSchema

    @classmethod
    def load(cls, path: Path) -> "Contract":
        """The last pandera class that the file defines."""
        module = sys.modules[f"tabmill_schema_{path.stem}"] = types.ModuleType(
            f"tabmill_schema_{path.stem}"
        )
        try:
            exec(compile(path.read_bytes(), path.name, "exec"), vars(module))
            models = [
                value
                for value in vars(module).values()
                if isinstance(value, type)
                and issubclass(value, pa.DataFrameModel)
                and value.__module__ == module.__name__
            ]
            schemas = [model.to_schema() for model in models]
        except Exception as error:  # The user's code may raise anything.
            raise TabmillError(f"{type(error).__name__}: {error}") from None
        if not schemas:
            raise TabmillError("it defines no class based on pandera.polars.DataFrameModel.")
        return cls(schemas[-1])

    @property
    def required(self) -> list[str]:
        return [name for name, column in self.schema.columns.items() if column.required]

    @property
    def unique(self) -> list[list[str]]:
        """The sets of columns that may not repeat. They span batches, so `failures` skips them."""
        single = [[name] for name, column in self.schema.columns.items() if column.unique]
        joint = self.schema.unique or []
        return single + ([[joint]] if isinstance(joint, str) else [list(joint)] if joint else [])

    def for_scoring(self, columns: Iterable[str]) -> "Contract":
        """The rules that a row to score can be held to: those on the columns that a model reads."""
        return Contract(self._narrowed(columns))

    def failures(self, batch: pl.DataFrame, training: bool = True) -> pl.DataFrame:
        """One row for each broken rule. Its index is null if the rule is about the whole batch."""
        present = set(batch.columns)
        suspects = [
            name
            for name, rules in self._plain_rules.items()
            if name in present and not (rules and rules.passed_by(batch.get_column(name)))
        ]
        if not suspects and not self.schema.checks:
            return _NO_FAILURES
        schema = self._narrowed(suspects)
        # A check of the user's own may read any column.
        alone = not schema.checks and all(self._plain_rules[name] for name in suspects)
        typed, mistyped = _typed(batch.select(suspects) if alone else batch, schema)
        try:
            schema.validate(typed, lazy=True)
        except pa.errors.SchemaErrors as found:
            broken = [_explain(error, typed, training) for error in found.schema_errors]
            again = pl.concat(broken).join(mistyped, on=["index", "column"], how="anti")
            mistyped = pl.concat([mistyped, again])
        return mistyped if training else mistyped.drop_nulls("index")

    def problems(self, batch: pl.DataFrame) -> pl.Series | None:
        """For rows to score: each one's first broken rule in words, or None if all are sound."""
        broken = self.failures(batch, training=False)
        if broken.is_empty():
            return None
        first = broken.unique("index", keep="first", maintain_order=True)
        value = pl.col("value").fill_null("a missing value")
        said = first.select(pl.format("{}: {} breaks the rule {}", "column", value, "rule"))
        blank = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
        return blank.scatter(first["index"], said.to_series())

    def table_failures(self, table: pl.LazyFrame) -> list[str]:
        """What is wrong with columns as a whole, by the `max_missing` and `usual` metadata."""
        present = table.collect_schema()
        rules = [
            (name, key, setting)
            for name, column in self.schema.columns.items()
            for key, setting in (column.metadata or {}).items()
            if name in present and key in ("max_missing", "usual")
        ]
        offending = [
            pl.col(name).is_null()
            if key == "max_missing"
            else ~pl.col(name).cast(pl.String).is_in([str(level) for level in setting])
            for name, key, setting in rules
        ]
        totals = [test.sum().alias(str(i)) for i, test in enumerate(offending)]
        rows, *counts = table.select(pl.len(), *totals).collect().row(0)
        return [
            f'"{name}" is missing in {count / rows:.0%} of rows, and max_missing is {setting:.0%}'
            if key == "max_missing"
            else f'"{name}" holds none of its usual values in {count / rows:.0%} of rows'
            for (name, key, setting), count in zip(rules, counts, strict=True)
            if count > max(5, rows * (setting if key == "max_missing" else 0.5))
        ]

    def _narrowed(self, names: Iterable[str]) -> pa.DataFrameSchema:
        """The rules on these columns that one row can keep or break by itself."""
        known = self.schema.columns
        columns = {name: copy.copy(known[name]) for name in names if name in known}
        for column in columns.values():
            column.unique = column.required = column.coerce = False
        return pa.DataFrameSchema(columns, checks=self.schema.checks, name=self.schema.name)

    @cached_property
    def _plain_rules(self) -> "dict[str, _PlainRules | None]":
        return {name: _PlainRules.of(column) for name, column in self.schema.columns.items()}


@dataclass(frozen=True)
class _PlainRules:
    """A column's type, bounds and levels, which a glance at a few values can confirm.

    pandera takes milliseconds a column, which would be most of the time to score one row or to
    check a wide table. It is asked only about the columns that this glance does not clear.
    """

    dtypes: tuple[pl.DataType, ...]
    nullable: bool
    tests: list[tuple[Callable[[Any, Any], bool], Any]]
    every_value: bool

    @classmethod
    def of(cls, column: pa.Column) -> "_PlainRules | None":
        names = [check.name for check in column.checks]
        if column.dtype is None or not set(names) <= _COMPARISONS.keys():
            return None
        dtype = column.dtype.type
        tests = [(_COMPARISONS[c.name], next(iter(c.statistics.values()))) for c in column.checks]
        dtypes = (dtype, pl.Int64()) if dtype.is_float() else (dtype,)
        return cls(dtypes, column.nullable, tests, "isin" in names)

    def passed_by(self, cells: pl.Series) -> bool:
        if cells.dtype not in self.dtypes or (not self.nullable and cells.null_count()):
            return False
        if not self.tests:
            return True
        values = distinct(cells) if self.every_value else {cells.min(), cells.max()} - {None}
        return all(test(value, bound) for test, bound in self.tests for value in values)


def _typed(batch: pl.DataFrame, schema: pa.DataFrameSchema) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A copy in the contract's types, and the cells that do not fit those types."""
    casts, failures = [], [_NO_FAILURES]
    for name, column in schema.columns.items():
        if column.dtype is None or batch[name].dtype == column.dtype.type:
            continue
        cells, dtype = batch[name], column.dtype.type
        cast = _cast(cells, dtype)
        unfit = cast.is_null() & cells.is_not_null()
        if cells.dtype.is_float() and dtype.is_integer():
            unfit |= (cast != cells).fill_null(False)
        casts.append(cast)
        failures.append(_failures(unfit, cells, f"is of type {dtype}"))
    return batch.with_columns(casts), pl.concat(failures)


_NO_FAILURES = pl.DataFrame(schema=FAILURES)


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


def _failures(broken: pl.Series, values: pl.Series, rule: str) -> pl.DataFrame:
    return pl.DataFrame(
        {"index": broken.arg_true(), "value": as_text(values.filter(broken))}
    ).select(
        pl.col("index").cast(pl.Int64), column=pl.lit(values.name), value="value", rule=pl.lit(rule)
    )


def _explain(error: pa.errors.SchemaError, batch: pl.DataFrame, training: bool) -> pl.DataFrame:
    check, name = error.check, error.schema.name
    rule = check if isinstance(check, str) else str(check.error or check.name)
    passed = error.check_output
    if passed is None:
        if not training:  # A check across columns may need the target.
            return _NO_FAILURES
        raise TabmillError(f'the contract\'s check "{rule}" could not run: {error.failure_cases}')
    passed = passed.lazy().collect()["check_output"]
    if len(passed) != batch.height:
        return pl.DataFrame([(None, name, None, rule)], FAILURES, orient="row")
    values = batch[name] if name in batch else pl.repeat(None, batch.height, eager=True).alias("")
    return _failures(~passed.fill_null(True), values, rule)
