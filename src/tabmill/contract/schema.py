"""Holds a table to the pandera class in schemas/: each row to its rules, then the whole."""

import ast
import copy
import json
import re
import sys
import types
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pandera.polars as pa
import polars as pl

from tabmill.contract.rules import (
    FAILURES,
    NO_FAILURES,
    PLAIN_DTYPES,
    TESTS,
    broken,
    plainly_kept,
    typed,
)
from tabmill.errors import TabmillError
from tabmill.files import fingerprint
from tabmill.model.manifest import ColumnRules, Rules, ValueTest

_STEADY = {"__future__", "pandera", "polars", "typing"}


@dataclass(frozen=True)
class Contract:
    schema: pa.DataFrameSchema
    source: str = ""
    """A digest of its file, if that always gives the same rules."""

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
        return cls(schemas[-1], fingerprint(path) if _is_self_contained(path) else "")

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
        return Contract(self._narrowed(columns), self.source)

    def failures(self, batch: pl.DataFrame, training: bool = True) -> pl.DataFrame:
        """One row for each broken rule. Its index is null if the rule is about the whole batch."""
        present = set(batch.columns)
        # pandera takes milliseconds a column, so it is asked only about those in doubt.
        suspects = [
            name
            for name, (rules, in_code) in self._columns.items()
            if name in present and (in_code or not plainly_kept(rules, batch.get_column(name)))
        ]
        if not suspects and not self.schema.checks:
            return NO_FAILURES
        schema = self._narrowed(suspects)
        # A check of the user's own may read any column.
        alone = not schema.checks and not any(self._columns[name][1] for name in suspects)
        cast, mistyped = _typed(batch.select(suspects) if alone else batch, schema)
        try:
            schema.validate(cast, lazy=True)
        except pa.errors.SchemaErrors as found:
            explained = [_explain(error, cast, training) for error in found.schema_errors]
            again = pl.concat(explained).join(mistyped, on=["index", "column"], how="anti")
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

    @property
    def rules(self) -> Rules:
        in_code = [f"{name}: {rule}" for name, (_, own) in self._columns.items() for rule in own]
        columns = {name: rules for name, (rules, _) in self._columns.items()}
        return Rules(columns, [*in_code, *map(_wording, self.schema.checks)], self.source)

    @cached_property
    def _columns(self) -> dict[str, tuple[ColumnRules, list[str]]]:
        return {name: _plain_part(column) for name, column in self.schema.columns.items()}

    def _narrowed(self, names: Iterable[str]) -> pa.DataFrameSchema:
        """The rules on these columns that one row can keep or break by itself."""
        known = self.schema.columns
        columns = {name: copy.copy(known[name]) for name in names if name in known}
        for column in columns.values():
            column.unique = column.required = column.coerce = False
        return pa.DataFrameSchema(columns, checks=self.schema.checks, name=self.schema.name)


def _explain(error: pa.errors.SchemaError, batch: pl.DataFrame, training: bool) -> pl.DataFrame:
    check, name = error.check, error.schema.name
    rule = check if isinstance(check, str) else _wording(check)
    passed = error.check_output
    if passed is None:
        if not training:  # A check across columns may need the target.
            return NO_FAILURES
        raise TabmillError(f'the contract\'s check "{rule}" could not run: {error.failure_cases}')
    passed = passed.lazy().collect()["check_output"]
    if len(passed) != batch.height:
        return pl.DataFrame([(None, name, None, rule)], FAILURES, orient="row")
    values = batch[name] if name in batch else pl.repeat(None, batch.height, eager=True).alias("")
    return broken(~passed.fill_null(True), values, rule)


def _wording(check: pa.Check) -> str:
    return str(check.error or check.name)


def _plain_part(column: pa.Column) -> tuple[ColumnRules, list[str]]:
    """A column's plain rules, and the wording of its others."""
    dtype = None if column.dtype is None else str(column.dtype.type)
    if dtype is not None and dtype not in PLAIN_DTYPES:
        in_code = [f"is of type {dtype}", *map(_wording, column.checks)]
        return ColumnRules(None, column.nullable, []), in_code
    tests = [(check, dtype and _plain_test(check, PLAIN_DTYPES[dtype])) for check in column.checks]
    rules = ColumnRules(dtype, column.nullable, [test for _, test in tests if test])
    return rules, [_wording(check) for check, test in tests if not test]


def _plain_test(check: pa.Check, dtype: pl.DataType) -> ValueTest | None:
    if (
        check.name not in TESTS
        or not check.statistics
        or not check.ignore_na
        or check.raise_warning
    ):
        return None
    given = check.statistics
    if check.name == "str_length":
        given = dict.fromkeys(["min_value", "max_value", "exact_value"]) | given
    try:
        arguments = json.loads(json.dumps([*given.values()], default=_as_json))
        test = ValueTest(check.name, arguments, _wording(check))
        # pandera says best what is wrong with a bound of another type than its column.
        plainly_kept(ColumnRules(str(dtype), True, [test]), pl.Series([1]).cast(dtype))
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        return None
    return test


def _as_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    return value.pattern if isinstance(value, re.Pattern) else sorted(value)


def _is_self_contained(path: Path) -> bool:
    """Whether the file takes nothing from the clock, the environment or another file."""
    return all(
        {alias.name.partition(".")[0] for alias in node.names} <= _STEADY
        if isinstance(node, ast.Import)
        else (node.module or "").partition(".")[0] in _STEADY
        if isinstance(node, ast.ImportFrom)
        else not isinstance(node, ast.Call) or ast.unparse(node.func).endswith("Field")
        for node in ast.walk(ast.parse(path.read_bytes()))
    )


def _typed(batch: pl.DataFrame, schema: pa.DataFrameSchema) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A copy in the contract's types, and the cells that do not fit those types."""
    casts = [
        typed(batch[name], column.dtype.type)
        for name, column in schema.columns.items()
        if column.dtype is not None
    ]
    mistyped = pl.concat([NO_FAILURES, *(failures for _, failures in casts)])
    return batch.with_columns(values for values, _ in casts), mistyped
