"""Runs a pipeline's SQL over its sources, keeping track of which row each result came from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import duckdb
import polars as pl

from tabmill.errors import TabmillError
from tabmill.read import duck
from tabmill.read.layout import column_names
from tabmill.table.formats import plain_type
from tabmill.table.parts import BOOKKEEPING, FILE, LINE, MAIN, PROBLEM, ROW, Table

Tables = Mapping[str, Table]
"""Sources by name. The first is the main one, for which a scored file stands in."""


@dataclass(frozen=True)
class Query:
    text: str
    tracked: str | None = None
    """The same query with the source's row number carried through, where that can be done."""
    sealed: bool = False
    """Whether it may read nothing but its tables: no file, no network and no extension."""

    @classmethod
    def tracking_rows(cls, text: str, sample: Tables) -> "Query":
        """Joins and windows reorder rows, so the row number is added to the query's SELECTs."""
        plain = cls(text)
        with duck.connect() as database:
            tree = _parse(database, text)
            _expose(database, sample, with_rows=False)
            database.sql(text)  # Any error is reported here, in the user's own words.
        expected = _in_value_order(pl.concat(plain.run(sample)))
        for through_groups in (False, True):
            with duck.connect() as database:
                _expose(database, sample, with_rows=True)
                tracked = cls(text, _carry_rows(database, json.loads(tree), through_groups))
            if tracked.tracked and _same(_in_value_order(pl.concat(tracked.run(sample))), expected):
                return tracked
        return plain

    def run(self, tables: Tables) -> Iterator[pl.DataFrame]:
        """The result in the main source's order or, if rows cannot be tracked, in value order."""
        main = next(iter(tables.values()))
        with duck.connect() as database:
            renamed = _expose(database, tables, with_rows=self.tracked is not None)
            if self.sealed:
                _seal(database, tables)
                _parse(database, self.tracked or self.text)
            if self.tracked is None:
                inner = _unparse(database, json.loads(_parse(database, self.text)))
                query = f"""SELECT *, row_number() OVER () - 1 AS {ROW}, NULL::BIGINT AS {LINE},
                    NULL::VARCHAR AS {FILE}, NULL::VARCHAR AS {PROBLEM}
                    FROM (FROM ({inner}) ORDER BY ALL)"""
            else:
                columns = [
                    c
                    for c in database.sql(f"FROM ({self.tracked})").columns
                    if not c.startswith(ROW)
                ]
                shown = ", ".join(f"result.{duck.quoted(name)}" for name in columns)
                query = f"""SELECT {shown}, origin.* FROM ({self.tracked}) result
                    LEFT JOIN (SELECT {", ".join(BOOKKEEPING)} FROM {_parquet(main)}) origin
                    USING ({ROW}) ORDER BY origin.{ROW}, hash(row({shown}))"""
            for batch in duck.batches(database, query):
                values = pl.DataFrame([plain_type(column) for column in batch.drop(BOOKKEEPING)])
                values.columns = column_names([renamed.get(n, n) for n in values.columns])
                yield values.hstack(batch.select(BOOKKEEPING))


def where(table: Table, condition: str) -> Iterator[pl.DataFrame]:
    """The rows for which an SQL condition holds."""
    with duck.connect() as database:
        for batch in table.batches():
            database.register(MAIN, batch.to_arrow())
            test = f"SELECT coalesce(({condition}\n), false)::BOOLEAN FROM {MAIN}"
            yield batch.filter(database.sql(test).pl().to_series())


def _parquet(table: Table) -> str:
    escaped = ("".join(f"[{c}]" if c in "[*?" else c for c in str(p)) for p in table.parts)
    return f"read_parquet([{', '.join(map(duck.literal, escaped))}], hive_partitioning = false)"


def _expose(database: duck.Connection, tables: Tables, with_rows: bool) -> dict[str, str]:
    """Make a view of each source. Returns the names that DuckDB changed, such as Foo beside foo."""
    renamed: dict[str, str] = {}
    for position, (name, table) in enumerate(tables.items()):
        hidden = [c for c in BOOKKEEPING if not (c == ROW and with_rows and position == 0)]
        rows = f"SELECT * EXCLUDE ({', '.join(hidden)}) FROM {_parquet(table)}"
        for view in {name, MAIN} if position == 0 and MAIN not in tables else {name}:
            database.execute(f"CREATE OR REPLACE VIEW {duck.quoted(view)} AS {rows}")
        pairs = zip(database.sql(rows).columns, table.schema, strict=False)
        renamed |= {theirs: ours for theirs, ours in pairs if theirs != ours}
    return renamed


def _seal(database: duck.Connection, tables: Tables) -> None:
    own = ", ".join(duck.literal(part) for table in tables.values() for part in table.parts)
    database.execute(
        f"SET allowed_paths = [{own}]; SET enable_external_access = false; "
        "SET python_enable_replacements = false; SET lock_configuration = true"
    )


def table_names(text: str) -> set[str]:
    """The tables that a query reads by name, in lower case."""
    with duck.connect() as database:
        tree = json.loads(_parse(database, text))
    return {node["table_name"].lower() for node in _nodes(tree, "BASE_TABLE")}


def check_syntax(text: str) -> None:
    with duck.connect() as database:
        _parse(database, text)


def _parse(database: duck.Connection, text: str) -> str:
    database.extract_statements(text)
    [(tree,)] = database.execute("SELECT json_serialize_sql(?)", [text]).fetchall()
    if len(json.loads(tree).get("statements", [])) != 1:
        raise TabmillError("it must hold one SELECT statement. Use WITH for intermediate steps.")
    return str(tree)


def _unparse(database: duck.Connection, tree: Any) -> str:
    [(text,)] = database.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()
    return str(text)


def _carry_rows(database: duck.Connection, tree: Any, through_groups: bool) -> str | None:
    """Add the row number to each SELECT, innermost first, wherever the query still binds."""
    template = _parse(database, f"SELECT {ROW}, min({ROW}) AS {ROW}")
    plain, lowest = json.loads(template)["statements"][0]["node"]["select_list"]
    for node in _nodes(tree, "SELECT_NODE"):
        grouped = node["group_expressions"] or node["aggregate_handling"] != "STANDARD_HANDLING"
        distinct = any(each.get("distinct_on_targets") == [] for each in node["modifiers"])
        if distinct or (grouped and not through_groups):
            continue
        node["select_list"].append(lowest if grouped else plain)
        try:
            database.sql(_unparse(database, tree))
        except duckdb.Error:
            node["select_list"].pop()
    text = _unparse(database, tree)
    distinct = "DISTINCT_MODIFIER" in json.dumps(
        [n["modifiers"] for n in _nodes(tree, "SELECT_NODE")][-1:]
    )
    return text if ROW in database.sql(text).columns and not distinct else None


def _nodes(tree: Any, kind: str) -> list[dict[str, Any]]:
    """The nodes of one type in a parsed query, innermost first."""
    if not isinstance(tree, dict | list):
        return []
    children = tree.values() if isinstance(tree, dict) else tree
    found = [node for child in children for node in _nodes(child, kind)]
    return [*found, tree] if isinstance(tree, dict) and tree.get("type") == kind else found


def _in_value_order(frame: pl.DataFrame) -> pl.DataFrame:
    values = frame.drop(BOOKKEEPING)
    return values.with_columns(pl.selectors.float().round_sig_figs(9)).sort(values.columns)


def _same(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    return one.schema == other.schema and one.equals(other)
