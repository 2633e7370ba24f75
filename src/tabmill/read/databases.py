"""Tables and queries in DuckDB, SQLite and PostgreSQL, opened read-only."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from tabmill.errors import TabmillError, listed
from tabmill.read import duck
from tabmill.read.source import Source

_BATCH_ROWS = 100_000
_NO_TABLE = "the query must be one SELECT."
_SQLITE_TABLES = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
)


def read_database(path: Path, source: Source) -> Iterator[pl.DataFrame]:
    with path.open("rb") as file:
        is_sqlite = file.read(6) == b"SQLite"
    if not is_sqlite:
        with duck.connect(path) as database:
            tables = [name for (name,) in database.sql("SHOW TABLES").fetchall()]
            statement = _statement(source, tables)
            if [part.type.name for part in database.extract_statements(statement)] != ["SELECT"]:
                raise TabmillError(_NO_TABLE)
            yield from duck.batches(database, statement)
        return
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as lite:
            found = lite.execute(_SQLITE_TABLES)
            yield from _fetch(lite.execute(_statement(source, [name for (name,) in found])))
    except sqlite3.Error as error:
        raise TabmillError(f"SQLite says: {error}") from None


def read_postgres(source: Source) -> Iterator[pl.DataFrame]:
    try:
        import psycopg  # An optional extra.
    except ImportError:
        raise TabmillError("PostgreSQL needs an extra: install tabmill[postgres].") from None
    try:
        seconds = math.ceil(source.timeout)
        with psycopg.connect(source.location, connect_timeout=seconds) as connection:
            connection.read_only = True
            with connection.cursor("tabmill") as cursor:  # Named, so that rows stream.
                yield from _fetch(cursor.execute(_statement(source, []).encode()))
    except psycopg.Error as error:
        raise TabmillError(f"PostgreSQL says: {source.scrub(error).strip()}") from None


def _statement(source: Source, tables: list[str]) -> str:
    if source.query:
        return source.query
    table = source.table or (tables[0] if len(tables) == 1 else None)
    if table is None:
        known = f" It holds {listed(tables, 20)}." if tables else ""
        raise TabmillError(f"name a `table` or a `query` under `source`.{known}")
    parts = [table] if table in tables else table.split(".")
    return "SELECT * FROM " + ".".join(map(duck.quoted, parts))


def _fetch(cursor: Any) -> Iterator[pl.DataFrame]:
    """Rows as text, because SQLite lets one column hold values of any type."""
    if cursor.description is None:
        raise TabmillError(_NO_TABLE)
    schema = dict.fromkeys((column[0] for column in cursor.description), pl.String)
    if len(schema) < len(cursor.description):
        raise TabmillError("the query gives two columns the same name. Rename one with AS.")
    while True:
        rows = cursor.fetchmany(_BATCH_ROWS)
        cells = [[_as_cell(value) for value in row] for row in rows]
        yield pl.DataFrame(cells, schema, orient="row")
        if len(rows) < _BATCH_ROWS:
            return


def _as_cell(value: object) -> str | None:
    if isinstance(value, Decimal) and "." in str(value):
        value = float(value)  # As text, 12.000 could be taken for twelve thousand.
    return None if value is None else str(value)
