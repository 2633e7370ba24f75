"""The `raw` stage."""

import json
from dataclasses import asdict
from pathlib import Path

import polars as pl

from tabmill.errors import TabmillError, counted, naming, require_columns
from tabmill.files import fingerprint, publish_text, remove
from tabmill.notes import Note
from tabmill.project.pipeline import Pipeline
from tabmill.read.profile import profile
from tabmill.read.reader import Reading, read
from tabmill.read.settling import stamps
from tabmill.sql.audit import Audit, audit
from tabmill.sql.query import where
from tabmill.stages.holdout import TEST_SOURCE, read_test_file
from tabmill.stages.job import Job
from tabmill.stages.result import Check, Display, Frame, Result, preview
from tabmill.table.formats import Format, type_of
from tabmill.table.parts import Table, user_columns

LAST_READ = "last_read.txt"
"""Holds the stamps of the source files when a run last read them, for the retraining sensor."""


class Raw(Result):
    source: str
    rows_read: int
    rows: int
    table_folder: str
    test_folder: str | None
    formats: dict[str, dict[str, Format]]
    """By source, the main one first."""
    audit: Audit
    types: dict[str, str]
    columns: Frame
    head: Frame

    @property
    def table(self) -> Table:
        return Table(self.folder / self.table_folder)

    @property
    def test_file(self) -> Table | None:
        return Table(self.folder / self.test_folder) if self.test_folder else None

    @property
    def sources(self) -> dict[str, Table]:
        """As they were read, before the SQL."""
        return {
            name: Table(self.folder / "sources" / str(i)) for i, name in enumerate(self.formats)
        }

    @property
    def test_sources(self) -> dict[str, Table]:
        """The sources from which the test rows come."""
        stand_in = {next(iter(self.formats)): Table(self.folder / TEST_SOURCE)}
        return self.sources | stand_in if self.test_folder else self.sources

    @property
    def main_formats(self) -> dict[str, Format]:
        return next(iter(self.formats.values()))

    def display(self) -> Display:
        facts = {"rows": self.rows, "rows read": self.rows_read, "source": self.source}
        return Display(facts, {"Columns": self.columns, "Preview": self.head}, schema=self.types)


def raw(job: Job, out: Path) -> Raw:
    """The source as typed Parquet, after the pipeline's SQL and `where`."""
    pipeline, sql = job.pipeline, job.project.sql(job.name)
    with job.blaming():
        readings = _read_sources(job, sql, out)
    notes = [note for reading in readings.values() for note in reading.notes]
    table, found, test = next(iter(readings.values())).table, Audit(None, [pipeline.target]), None
    if not (rows_read := table.height):
        raise TabmillError(f"{pipeline.main_source.label} has a header and no rows.")
    if sql is not None:
        table, found = _queried(job, sql, readings, out)
        if table.height != rows_read:
            said = f"The SQL turns {counted(rows_read, 'row')} into {table.height:,}."
            notes.append(Note("sql_rows", said))
    with job.blaming():
        origin = f"sql/{job.name}.sql" if sql else pipeline.main_source.label
        _require_named_columns(pipeline, table, origin)
        if pipeline.where:
            before = table.height
            with naming("where"):
                table = Table.write(out / "filtered", where(table, pipeline.where))
            notes.append(
                Note("where", f"`where` leaves out {counted(before - table.height, 'row')}.")
            )
        if isinstance(path := pipeline.split.test, str):
            test, about_test = read_test_file(job, path, readings, found.query, out)
            notes += about_test
    formats = {name: reading.formats for name, reading in readings.items()}
    return Raw(
        fingerprint=fingerprint(table.fingerprint(), test and test.fingerprint(), formats, sql),
        checks=[
            Check.unless("query", _doubts(found), "Each row's features depend on that row alone.")
        ],
        notes=notes,
        source=pipeline.main_source.label,
        rows_read=rows_read,
        rows=table.height,
        table_folder=table.folder.relative_to(out).as_posix(),
        test_folder=test and test.folder.relative_to(out).as_posix(),
        formats=formats,
        audit=found,
        types={name: type_of(dtype) for name, dtype in table.schema.items()},
        columns=pl.DataFrame([asdict(column) | {"first": None} for column in profile(table)]).drop(
            "first"
        ),
        head=preview(user_columns(table.head(5))),
    )


def _doubts(found: Audit) -> str:
    return " ".join(
        f'In the SQL, "{name}" changes with {rows}, so a file without them will score differently.'
        for name, rows in list(found.together.items())[:3]
    )


def _read_sources(job: Job, sql: str | None, out: Path) -> dict[str, Reading]:
    sources, root = job.pipeline.sources, job.project.root
    publish_text(job.folder / LAST_READ, json.dumps(source_stamps(job.pipeline, root)))
    if len(sources) > 1 and sql is None:
        raise TabmillError(f"it names several sources, so sql/{job.name}.sql must join them.")
    return {
        name: read(source, root, out / "sources" / str(position))
        for position, (name, source) in enumerate(sources.items())
    }


def _queried(job: Job, sql: str, readings: dict[str, Reading], out: Path) -> tuple[Table, Audit]:
    tables = {name: reading.table for name, reading in readings.items()}
    with job.blaming(job.project.sql_file(job.name)):
        found = audit(sql, tables, job.pipeline.target, job.pipeline.key, out)
        remove(out / "sample")
        assert found.query
        return Table.write(out / "queried", found.query.run(tables)), found


def _require_named_columns(pipeline: Pipeline, table: Table, origin: str) -> None:
    roles = {
        "target": [pipeline.target],
        "key": pipeline.key,
        "`drop` column": pipeline.drop,
        "`keep` column": pipeline.keep,
        "split column": [name for name in (pipeline.split.group, pipeline.split.time) if name],
    }
    for role, names in roles.items():
        require_columns(names, table.schema, role, origin)


def source_stamps(pipeline: Pipeline, root: Path) -> dict[str, str]:
    """A stamp for each local source file, under a digest of its path, which may hold a secret."""
    files = (
        f for source in pipeline.sources.values() if source.is_local for f in source.matches(root)
    )
    return {fingerprint(path): stamp for path, stamp in stamps(files).items()}
