"""The `raw` stage."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from tabmill.engine.run import Run
from tabmill.errors import TabmillError, counted, naming, require_columns
from tabmill.files import fingerprint, publish_text, remove
from tabmill.read.profile import profile
from tabmill.read.reader import Reading, read
from tabmill.read.source import Source
from tabmill.sql.audit import Audit, audit
from tabmill.sql.query import where
from tabmill.stages.holdout import read_test_file
from tabmill.stages.result import Check, Result, preview
from tabmill.table.formats import Format, type_of
from tabmill.table.parts import Table, user_columns

LAST_READ = "last_read.txt"
"""Holds the signature of the sources when a run last read them, for the retraining sensor."""


def raw(run: Run, out: Path) -> Result:
    """The source as typed Parquet, after the pipeline's SQL and `where`."""
    pipeline, sql = run.pipeline, run.project.sql(run.name)
    with run.blaming():
        readings = _read_sources(run, sql, out)
    notes = [note for reading in readings.values() for note in reading.notes]
    table, found, test = next(iter(readings.values())).table, Audit(None, [pipeline.target]), None
    if not (read_rows := table.height):
        raise TabmillError(f"{pipeline.main_source.label} has a header and no rows.")
    if sql is not None:
        table, found = _queried(run, sql, readings, out)
        if table.height != read_rows:
            notes.append(f"The SQL turns {counted(read_rows, 'row')} into {table.height:,}.")
    with run.blaming():
        origin = f"sql/{run.name}.sql" if sql else pipeline.main_source.label
        _require_named_columns(run, table, origin)
        if pipeline.where:
            before = table.height
            with naming("where"):
                table = Table.write(out / "filtered", where(table, pipeline.where))
            notes.append(f"`where` leaves out {counted(before - table.height, 'row')}.")
        if isinstance(path := pipeline.split.test, str):
            test, said = read_test_file(run, path, readings, found.query, out)
            notes += said
    columns = pl.DataFrame([{k: v for k, v in c.items() if k != "first"} for c in profile(table)])
    formats = {name: {c: asdict(f) for c, f in r.formats.items()} for name, r in readings.items()}
    doubts = " ".join(found.warnings)
    return Result(
        fingerprint(table.fingerprint(), test and test.fingerprint(), formats, sql),
        facts={"rows": table.height, "rows read": read_rows, "source": pipeline.main_source.label},
        tables={"Columns": columns, "Preview": preview(user_columns(table.head(5)))},
        checks=[Check.unless("query", doubts, "Each row's features depend on that row alone.")],
        notes=notes,
        schema={name: type_of(dtype) for name, dtype in table.schema.items()},
        state={
            "table": table.folder.relative_to(out).as_posix(),
            "test": test and test.folder.relative_to(out).as_posix(),
            "formats": formats,
            "query": found.query and asdict(found.query),
            "labels": found.labels,
            "leaks": found.leaks,
        },
    )


def _read_sources(run: Run, sql: str | None, out: Path) -> dict[str, Reading]:
    sources, root = run.pipeline.sources, run.project.root
    publish_text(run.folder / LAST_READ, source_signature(list(sources.values()), root))
    if len(sources) > 1 and sql is None:
        raise TabmillError(f"it names several sources, so sql/{run.name}.sql must join them.")
    return {
        name: read(source, root, out / "sources" / str(position))
        for position, (name, source) in enumerate(sources.items())
    }


def _queried(run: Run, sql: str, readings: dict[str, Reading], out: Path) -> tuple[Table, Audit]:
    tables = {name: reading.table for name, reading in readings.items()}
    with run.blaming(run.project.sql_file(run.name)):
        found = audit(sql, tables, run.pipeline.target, run.pipeline.key, out)
        remove(out / "sample")
        assert found.query
        return Table.write(out / "queried", found.query.run(tables)), found


def _require_named_columns(run: Run, table: Table, origin: str) -> None:
    pipeline, split = run.pipeline, run.pipeline.split
    roles = {
        "target": [pipeline.target],
        "key": pipeline.key,
        "`drop` column": pipeline.drop,
        "`keep` column": pipeline.keep,
        "split column": [name for name in (split.group, split.time) if name],
    }
    for role, names in roles.items():
        require_columns(names, table.schema, role, origin)


def source_signature(sources: list[Source], root: Path) -> str:
    """Changes when a local file of these sources does. It opens none of them."""
    files = [file for source in sources if source.is_local for file in source.matches(root)]
    return fingerprint([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])


def formats_of(raw: Result) -> dict[str, dict[str, Format]]:
    stored = raw.state["formats"].items()
    return {
        source: {name: Format(**f) for name, f in columns.items()} for source, columns in stored
    }
