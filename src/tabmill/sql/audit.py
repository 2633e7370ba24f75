"""Tries a pipeline's SQL on a sample, to learn whether scoring will see what training saw."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tabmill.errors import TabmillError, listed
from tabmill.sql.query import Query, Tables
from tabmill.table.parts import BOOKKEEPING, ROW, Table

_SAMPLE_ROWS = 2_000
_FEWEST_ENTITIES = 20
_MOST_ENTITIES = 8
_SIZE = "__size__"


@dataclass(frozen=True)
class Audit:
    query: Query | None
    labels: list[str]
    """The source columns that the target is made from. A file to score need not have them."""
    leaks: dict[str, str] = field(default_factory=dict)
    """The columns that are no fit features, each with the reason."""
    together: dict[str, str] = field(default_factory=dict)
    """The columns that are made from several rows, and which rows those are."""


def audit(text: str, tables: Tables, target: str, keys: list[str], scratch: Path) -> Audit:
    (main, table), *_ = tables.items()
    sample = table.sample(_SAMPLE_ROWS)

    def with_main(rows: pl.DataFrame) -> Tables:
        return {**tables, main: Table.write(scratch / "sample", [rows])}

    # Some rows twice, since a row number would keep DISTINCT or UNION from merging the two.
    copies = sample.gather_every(2).with_columns(pl.col(ROW) + table.height)
    query = Query.tracking_rows(text, with_main(pl.concat([sample, copies])))

    def result(rows: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(query.run(with_main(rows)))

    def blanked(names: list[str]) -> pl.DataFrame:
        return result(sample.with_columns(pl.lit(None, sample.schema[n]).alias(n) for n in names))

    whole = result(sample)
    identity = [ROW] if query.tracked else keys
    if target not in whole or not set(keys) <= set(whole.columns):
        return Audit(query, [])  # The caller names the missing column.
    if not identity:
        raise TabmillError(
            "its rows cannot be traced to rows of the source (it uses DISTINCT, UNION or the "
            "like), so the pipeline needs a `key` that says what each prediction is for."
        )
    labels = [target]
    if target not in sample:
        named = [name for name in table.schema if mentions(text, name)]
        labels = [n for n in named if target in _changed(whole, blanked([n]), identity)]
    unlabelled = blanked(labels)
    if unlabelled.height < whole.height:
        raise TabmillError(
            f"it drops rows in which {listed(labels)} is missing, so new rows could not be "
            "scored. Move that filter to `where` in the pipeline file."
        )
    shuffled = result(sample.with_columns(pl.col(labels).shuffle(0)))
    moved = _changed(whole, unlabelled, identity) | _changed(whole, shuffled, identity)
    leaks = dict.fromkeys(sorted(moved - {target}), "the SQL computes it from the target")
    halves = [result(sample.gather_every(2)), result(sample.tail(1))]
    batched = set().union(*(_changed(whole, half, identity) for half in halves)) - moved
    together = dict.fromkeys(sorted(batched - {target}), "the other rows of its file")
    for entity in _entities(text, sample, keys) if together else ():
        half = result(sample.filter(pl.col(entity).rank("dense") % 2 == 0))
        local = batched - _changed(whole, half, identity)
        together |= {
            name: f'the rows with the same "{entity}"' for name in together if name in local
        }
        batched -= local
    unfit = "the SQL computes it from the other rows of a file; a `prepare` step learns such values"
    return Audit(query, labels, leaks | dict.fromkeys(sorted(batched - {target}), unfit), together)


def _entities(sql: str, sample: pl.DataFrame, keys: list[str]) -> list[str]:
    """The query's columns of many values that repeat. A file can hold all the rows of each."""
    named = [c for c in sample.drop(BOOKKEEPING) if c.name in keys or mentions(sql, c.name)]
    return [
        c.name
        for c in named
        if not c.dtype.is_float() and (c.name in keys or _FEWEST_ENTITIES <= c.n_unique() < len(c))
    ][:_MOST_ENTITIES]


def mentions(sql: str, column: str) -> bool:
    code = re.sub(r"--[^\n]*", "", sql) if "--" not in column else sql
    code = re.sub(r'(?i)\*\s*EXCLUDE\s*(\(("[^"]*"|[^)])*\)|"[^"]*"|\w+)', "*", code)
    return bool(
        re.search(rf"(?i)(?<!\w){re.escape(column.replace(chr(34), 2 * chr(34)))}(?!\w)", code)
    )


def _changed(before: pl.DataFrame, after: pl.DataFrame, identity: list[str]) -> set[str]:
    """The columns whose values differ, among the rows that both results have as often."""

    def shared(frame: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        sizes = [side.group_by(identity).len(_SIZE) for side in (frame, other)]
        alike = sizes[0].join(sizes[1], on=[*identity, _SIZE], how="semi")
        rows = frame.join(alike, on=identity, how="semi").sort(identity)
        # A join can make several rows of one, in any order.
        return rows if len(alike) == len(rows) else rows.select(pl.all().sort().over(identity))

    one, two = shared(before, after), shared(after, before)
    return {
        name
        for name in one.drop(BOOKKEEPING).columns
        if not _close(one[name], two[name].cast(one[name].dtype, strict=False))
    }


def _close(one: pl.Series, other: pl.Series) -> bool:
    if one.dtype.is_float():
        return bool((one.is_close(other, rel_tol=1e-9).fill_null(one.eq_missing(other))).all())
    return one.equals(other)
