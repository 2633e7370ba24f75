"""The `raw` stage."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from tabmill.data.audit import Audit, audit
from tabmill.data.formats import Format, type_of
from tabmill.data.profile import profile
from tabmill.data.query import Query, where
from tabmill.data.reader import Reading, read
from tabmill.data.source import Source
from tabmill.data.table import Table, user_columns
from tabmill.errors import TabmillError, counted, naming, require_columns
from tabmill.files import fingerprint, publish_text, remove
from tabmill.stages.result import Check, Result, preview
from tabmill.stages.run import Run

LAST_READ = "last_read.txt"
"""Holds the signature of the sources when a run last read them, for the retraining sensor."""


def raw(run: Run, out: Path) -> Result:
    """The source as typed Parquet, after the pipeline's SQL and `where`."""
    pipeline, project, sql = run.pipeline, run.project, run.project.sql(run.name)
    with run.blaming():
        publish_text(
            run.folder / LAST_READ, source_signature(list(pipeline.sources.values()), project.root)
        )
        if len(pipeline.sources) > 1 and sql is None:
            raise TabmillError(f"it names several sources, so sql/{run.name}.sql must join them.")
        readings = {
            name: read(source, project.root, out / "sources" / str(position))
            for position, (name, source) in enumerate(pipeline.sources.items())
        }
    main = next(iter(readings.values()))
    table, found = main.table, Audit(None, [pipeline.target])
    notes = [note for reading in readings.values() for note in reading.notes]
    if not (read_rows := table.height):
        raise TabmillError(f"{pipeline.main_source.label} has a header and no rows.")
    tables = {name: reading.table for name, reading in readings.items()}
    if sql is not None:
        with run.blaming(project.sql_file(run.name)):
            found = audit(sql, tables, pipeline.target, pipeline.key, out)
            remove(out / "sample")
            assert found.query
            table = Table.write(out / "queried", found.query.run(tables))
        if table.height != read_rows:
            notes.append(f"The SQL turns {counted(read_rows, 'row')} into {table.height:,}.")
    with run.blaming():
        _require_named_columns(
            run, table, f"sql/{run.name}.sql" if sql else pipeline.main_source.label
        )
        if pipeline.where:
            before = table.height
            with naming("where"):
                table = Table.write(out / "filtered", where(table, pipeline.where))
            notes.append(f"`where` leaves out {counted(before - table.height, 'row')}.")
        test = _test_file(run, main, tables, found.query, out, notes)
    columns = pl.DataFrame([{k: v for k, v in c.items() if k != "first"} for c in profile(table)])
    formats = {name: {c: asdict(f) for c, f in r.formats.items()} for name, r in readings.items()}
    return Result(
        fingerprint(table.fingerprint(), test and test.fingerprint(), formats, sql),
        facts={"rows": table.height, "rows read": read_rows, "source": pipeline.main_source.label},
        tables={"Columns": columns, "Preview": preview(user_columns(table.head(5)))},
        checks=[
            Check(
                "query",
                not found.warnings,
                " ".join(found.warnings) or "Each row's features depend on that row alone.",
            )
        ],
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


def _test_file(
    run: Run,
    main: Reading,
    tables: dict[str, Table],
    query: Query | None,
    out: Path,
    notes: list[str],
) -> Table | None:
    """A separate test file, read exactly as a file to score would be."""
    pipeline = run.pipeline
    if not isinstance(pipeline.split.test, str):
        return None
    source = Source.checked(path=pipeline.split.test, **carried_options(pipeline.main_source))
    lenient = {name: replace(format, strays=True) for name, format in main.formats.items()}
    reading = read(source, run.project.root, out / "test_source", lenient)
    needed = [name for name in main.formats if query or name not in pipeline.drop]
    require_columns(needed, reading.formats, "column", source.label)
    notes += [f"{source.label}: {note}" for note in reading.notes]
    test = reading.table
    if query:
        test = Table.write(out / "test_queried", query.run(tables | {next(iter(tables)): test}))
    return (
        Table.write(out / "test_filtered", where(test, pipeline.where)) if pipeline.where else test
    )


def carried_options(source: Source) -> dict[str, Any]:
    """The reading options that also hold for a file to test on or to score."""
    return source.model_dump(include={"missing", "dates", "encoding"}, exclude_defaults=True)


def source_signature(sources: list[Source], root: Path) -> str:
    """Changes when a local file of these sources does. It opens none of them."""
    files = [file for source in sources if source.is_local for file in source.matches(root)]
    return fingerprint([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])


def formats_of(raw: Result) -> dict[str, dict[str, Format]]:
    stored = raw.state["formats"].items()
    return {
        source: {name: Format(**f) for name, f in columns.items()} for source, columns in stored
    }
