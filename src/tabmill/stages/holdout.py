"""A separate test file's way through the `raw`, `validated` and `split` stages."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from tabmill.contract.schema import Contract
from tabmill.contract.validation import validate
from tabmill.errors import TabmillError, counted, require_columns
from tabmill.notes import Note
from tabmill.read.reader import Reading, read
from tabmill.read.source import Source
from tabmill.split.duplicates import Duplicates
from tabmill.sql.query import Query, where
from tabmill.stages.job import Job
from tabmill.table.hashes import among, frame_hashes
from tabmill.table.parts import GROUP, Table
from tabmill.table.target import Target

TEST_SOURCE = "test_source"


def read_test_file(
    job: Job, path: str, readings: dict[str, Reading], query: Query | None, out: Path
) -> tuple[Table, list[Note]]:
    """Read exactly as a file to score would be."""
    pipeline, [(name, main), *_] = job.pipeline, readings.items()
    source = Source.checked(path=path, **pipeline.main_source.carried_options)
    lenient = {column: replace(format, strays=True) for column, format in main.formats.items()}
    reading = read(source, job.project.root, out / TEST_SOURCE, lenient)
    needed = [column for column in main.formats if query or column not in pipeline.drop]
    require_columns(needed, reading.formats, "column", source.label)
    test = reading.table
    if query:
        tables = {each: found.table for each, found in (readings | {name: reading}).items()}
        test = Table.write(out / "test_queried", query.run(tables))
    if pipeline.where:
        test = Table.write(out / "test_filtered", where(test, pipeline.where))
    return test, [note.within(source.label) for note in reading.notes]


def validate_test_file(table: Table, contract: Contract, target: str, out: Path) -> list[Note]:
    rules = contract.for_scoring(table.schema)
    found = validate(table, rules, target, Table(out / "test"), out / "rejected_test.csv")
    if lost := found.rejected + found.unlabelled:
        why = "with no target or against the contract"
        return [
            Note("test_rows_left_out", f"The test file has {counted(lost, 'row')} {why}, left out.")
        ]
    return []


def rows_of_test_file(
    rows: pl.DataFrame, train: pl.DataFrame, target: Target, duplicates: Duplicates
) -> tuple[pl.DataFrame, list[Note]]:
    """The rows that a model of these training rows can be scored on."""
    notes = []
    if target.classes and (unknown := target.encode(rows[target.column]) < 0).any():
        lost = counted(int(unknown.sum()), "row")
        notes.append(
            Note(
                "test_rows_left_out",
                f"The test file has {lost} of a class that training lacks, left out.",
            )
        )
        rows = rows.filter(~unknown)
    if rows.is_empty():
        raise TabmillError(f'the test file has no usable row with a "{target.column}".')
    if not duplicates.natural:
        copies = among(*(frame_hashes(each.select(duplicates.content)) for each in (rows, train)))
        if copies.any():
            repeated = counted(int(copies.sum()), "training row")
            notes.append(
                Note(
                    "test_repeats_training",
                    f"The test file repeats {repeated}, which flatters its score.",
                )
            )
    return rows.with_columns(pl.int_range(pl.len()).alias(GROUP)), notes


def with_folds_like(
    test: pl.DataFrame, train: pl.DataFrame, duplicates: Duplicates
) -> pl.DataFrame:
    """Copies may stand in different folds if they stand between training and the test file."""
    if duplicates.natural or duplicates.names:
        return train
    within = 1 - train[GROUP].n_unique() / train.height
    across = among(
        *(frame_hashes(each.select(duplicates.content)) for each in (test, train))
    ).mean()
    return (
        train.with_columns(pl.int_range(pl.len()).alias(GROUP))
        if across > within / 2 > 0
        else train
    )
