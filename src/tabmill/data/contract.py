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

from tabmill.data.formats import FEW_ROWS, as_text
from tabmill.errors import TabmillError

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
        schema = copy.deepcopy(self.schema)
        kept = set(columns)
        schema.columns = {name: rules for name, rules in schema.columns.items() if name in kept}
        return Contract(schema)

    def failures(self, batch: pl.DataFrame, training: bool = True) -> pl.DataFrame:
        """One row for each broken rule. Its index is null if the rule is about the whole batch."""
        if not training and batch.height <= FEW_ROWS and self._plainly_passes(batch):
            return _NO_FAILURES
        typed, mistyped = self._typed(batch)
        try:
            self._row_rules.validate(typed, lazy=True)
        except pa.errors.SchemaErrors as found:
            broken = [_explain(error, typed, training) for error in found.schema_errors]
            again = pl.concat(broken).join(mistyped, on=["index", "column"], how="anti")
            mistyped = pl.concat([mistyped, again])
        return mistyped if training else mistyped.drop_nulls("index")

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

    @cached_property
    def _row_rules(self) -> pa.DataFrameSchema:
        schema = copy.deepcopy(self.schema)
        schema.unique, schema.strict, schema.ordered, schema.coerce = None, False, False, False
        for column in schema.columns.values():
            column.unique = column.required = column.coerce = False
        return schema

    def _typed(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A copy in the contract's types, and the cells that do not fit those types."""
        casts, failures = [], [_NO_FAILURES]
        for name, column in self.schema.columns.items():
            if name not in batch or column.dtype is None or batch[name].dtype == column.dtype.type:
                continue
            cells, dtype = batch[name], column.dtype.type
            cast = _cast(cells, dtype)
            unfit = cast.is_null() & cells.is_not_null()
            if cells.dtype.is_float() and dtype.is_integer():
                unfit |= (cast != cells).fill_null(False)
            casts.append(cast)
            failures.append(_failures(unfit, cells, f"is of type {dtype}"))
        return batch.with_columns(casts), pl.concat(failures)

    def _plainly_passes(self, batch: pl.DataFrame) -> bool:
        """pandera takes milliseconds a call, which would be most of the time to score one row."""
        if self._simple_rules is None:
            return False
        cells = batch.to_dict(as_series=False)
        for name, kinds, nullable, tests in self._simple_rules:
            for value in cells.get(name, ()):
                if not (nullable if value is None else isinstance(value, kinds)):
                    return False
                if value is not None and not all(test(value, bound) for test, bound in tests):
                    return False
        return True

    @cached_property
    def _simple_rules(self) -> list[tuple[str, Any, bool, list[Any]]] | None:
        columns = self.schema.columns
        checks = [check for column in columns.values() for check in column.checks]
        if self.schema.checks or any(check.name not in _COMPARISONS for check in checks):
            return None
        return [
            (
                name,
                (float, int) if column.dtype.type.is_float() else column.dtype.type.to_python(),
                column.nullable,
                [(_COMPARISONS[c.name], *c.statistics.values()) for c in column.checks],
            )
            for name, column in columns.items()
        ]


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
