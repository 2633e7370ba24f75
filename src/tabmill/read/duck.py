"""DuckDB, set up to stay off the network and under the memory limit."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from tabmill import limits
from tabmill.errors import TabmillError

Connection = duckdb.DuckDBPyConnection
_BATCH_CELLS = 4_000_000


@contextmanager
def connect(path: Path | None = None) -> Iterator[Connection]:
    """An in-memory database, or a file opened read-only. Its errors become the user's."""
    with tempfile.TemporaryDirectory(prefix="tabmill-spill-") as spill:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": f"{limits.memory_bytes() // 2}B",
            "temp_directory": spill,
        }
        try:
            with duckdb.connect(str(path or ":memory:"), path is not None, settings) as database:
                database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield database
        except duckdb.Error as error:
            raise TabmillError(_explained(error)) from None


def batches(database: Connection, query: str) -> Iterator[pl.DataFrame]:
    """The result in batches; an empty result gives one empty batch."""
    relation = database.sql(query)
    reader = relation.to_arrow_reader(max(1000, _BATCH_CELLS // len(relation.columns)))
    empty = True
    try:
        for batch in reader:
            empty = False
            yield pl.DataFrame(batch)
    except OSError as error:  # Arrow's form of an error that DuckDB meets midway.
        raise TabmillError(_explained(error)) from None
    if empty:
        yield pl.DataFrame(reader.schema.empty_table())


def _explained(error: Exception) -> str:
    message = str(error).strip()
    if "Conversion Error" in message:  # Its excerpt would be of the query as tabmill wraps it.
        cause = message.partition("\n")[0]
        return f"{cause}. TRY_CAST(value AS type) makes such a value missing instead."
    return re.sub(
        r'Did you mean "(pg|sqlite|duckdb)_.*', "The main table is called source.", message
    )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
