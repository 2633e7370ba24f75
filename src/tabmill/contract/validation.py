"""Sorts a table into the rows to learn from and the rejected ones, each with its reasons."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.contract.rules import FAILURES
from tabmill.contract.schema import Contract
from tabmill.table.hashes import first_of_each, row_hashes
from tabmill.table.parts import FILE, LINE, PROBLEM, Table
from tabmill.write.files import CsvWriter


@dataclass(frozen=True)
class Validation:
    rejected: int
    unlabelled: int
    by_rule: Counter[tuple[str, str]]
    """Rows that broke each (column, rule)."""
    whole_table: list[str]


def validate(
    table: Table, contract: Contract, target: str, valid: Table, rejects: Path
) -> Validation:
    repeats = {tuple(names): _repeats(table, names) for names in contract.unique}
    whole_table = contract.table_failures(table.scan())
    by_rule: Counter[tuple[str, str]] = Counter()
    rejected = unlabelled = start = 0
    with CsvWriter(rejects) as writer:
        for number, batch in enumerate(table.batches()):
            repeated = {
                names: mask[start : start + batch.height] for names, mask in repeats.items()
            }
            start += batch.height
            no_label = batch[target].is_null() & batch[PROBLEM].is_null()
            failures = pl.concat([contract.failures(batch), *_other_failures(batch, repeated)])
            whole_table += [
                f'"{column}" fails the check {rule}'
                for _, column, _, rule in failures.filter(pl.col("index").is_null()).iter_rows()
            ]
            failures = failures.drop_nulls("index")
            failures = failures.filter(~no_label.gather(failures["index"]))
            by_rule.update(failures.select("column", "rule").iter_rows())
            bad = pl.int_range(batch.height, eager=True).is_in(failures["index"].implode())
            rejected += int(bad.sum())
            unlabelled += int(no_label.sum())
            blank = _rows(no_label, target, "has no target, so it is set aside")
            failures = pl.concat([failures, blank]).sort("index", "column", "rule")
            where = batch.select(file=FILE, line=LINE)[failures["index"]]
            writer.write(where.hstack(failures.drop("index")))
            valid.write_part(number, batch.filter(~bad & ~no_label))
    return Validation(rejected, unlabelled, by_rule, list(dict.fromkeys(whole_table)))


def _repeats(table: Table, columns: list[str]) -> np.ndarray:
    """Every row but the first with its values. Missing values do not count as repeats."""
    first = first_of_each(row_hashes(table, columns))
    complete = table.scan().select(pl.all_horizontal(pl.col(columns).is_not_null())).collect()
    return np.asarray(
        (first != np.arange(len(first), dtype=first.dtype)) & complete.to_series().to_numpy()
    )


def _other_failures(
    batch: pl.DataFrame, repeated: dict[tuple[str, ...], np.ndarray]
) -> list[pl.DataFrame]:
    misread = batch[PROBLEM].is_not_null()
    found = [_rows(misread, "", "").with_columns(rule=batch[PROBLEM].filter(misread))]
    for names, mask in repeated.items():
        values = batch.filter(mask).select(pl.concat_str(names, separator=", ")).to_series()
        found.append(
            _rows(pl.Series(mask), ", ".join(names), "is unique").with_columns(value=values)
        )
    return found


def _rows(mask: pl.Series, column: str, rule: str) -> pl.DataFrame:
    found = mask.arg_true().to_frame("index")
    return found.with_columns(column=pl.lit(column), value=None, rule=pl.lit(rule)).cast(FAILURES)
