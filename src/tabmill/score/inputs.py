"""Reads rows to score exactly as a model's training rows were read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from tabmill.errors import TabmillError, listed, naming, near_miss
from tabmill.model.manifest import Inputs
from tabmill.read.openers import Piece
from tabmill.read.reader import read, read_pieces
from tabmill.read.source import Source
from tabmill.sql.query import Query
from tabmill.table.formats import DTYPES, Format, as_text, plain_type, type_of
from tabmill.table.parts import BOOKKEEPING, PROBLEM, ROW, Table


@dataclass
class Scoring:
    """The tally of one file or table being scored."""

    expected: int = 0
    rows: int = 0
    problems: int = 0
    notes: list[str] = field(default_factory=list)


def query_of(intake: Inputs) -> Query | None:
    return None if intake.sql is None else Query(intake.sql, intake.tracked_sql)


def stored_formats(intake: Inputs) -> dict[str, Format]:
    """A value that does not fit is a problem only in a column that the model needs."""
    needs = set(intake.needs)
    return {
        name: format if name in needs else replace(format, strays=True)
        for name, format in next(iter(intake.formats.values())).items()
        # A key that was a number may be text now, and must come out as it went in.
        if intake.sql or name not in intake.keys or format.type == "text"
    }


def require_needed(intake: Inputs, present: list[str], label: str) -> None:
    if absent := [name for name in intake.needs if name not in present]:
        known = next(iter(intake.formats.values()))
        hint = near_miss(absent[0], [name for name in present if name not in known])
        raise TabmillError(
            f"{label} has no column {listed(absent, 10)}, which the model needs. {hint}".strip()
        )


def read_to_score(
    intake: Inputs,
    pieces: list[Piece],
    source: Source,
    others: Mapping[str, Source],
    root: Path,
    scratch: Path,
    scoring: Scoring,
) -> Iterator[pl.DataFrame]:
    """Batches with the model's features, a row for each row read. `others` are read as of now."""
    main, *joined = intake.formats
    reading = read_pieces(pieces, source, scratch / "main", stored_formats(intake))
    scoring.notes += reading.notes
    scoring.expected = reading.table.height
    require_needed(intake, list(reading.formats), source.label)
    if keyless := [
        k for k in intake.keys if k in intake.formats[main] and k not in reading.formats
    ]:
        scoring.notes.append(
            f"{source.label} has no key {listed(keyless)} to put beside predictions."
        )
    if (query := query_of(intake)) is None:
        yield from reading.table.batches()
        return
    absent = [
        pl.lit(None, DTYPES[f.type]).alias(n)
        for n, f in intake.formats[main].items()
        if n not in reading.formats
    ]
    whole = (
        b.with_columns(absent).select(*intake.formats[main], *BOOKKEEPING)
        for b in reading.table.batches()
    )
    tables = {main: Table.write(scratch / "whole", whole)}
    for position, name in enumerate(joined):
        if name not in others:
            raise TabmillError(
                f'the model\'s SQL needs the source "{name}", which the pipeline no longer names.'
            )
        tables[name] = read(others[name], root, scratch / str(position), intake.formats[name]).table
    with naming("the model's SQL"):
        result = Table.write(scratch / "result", query.run(tables))
    yield from (
        _row_for_row(tables[main], result, intake.keys) if query.tracked else result.batches()
    )


def _row_for_row(source: Table, result: Table, keys: list[str]) -> Iterator[pl.DataFrame]:
    """A row that the SQL filters out stays, with a problem in place of a prediction."""
    for batch in source.batches():
        made = (
            result.scan()
            .filter(pl.col(ROW).is_between(batch[ROW].min(), batch[ROW].max()))
            .collect()
        )
        lost = batch.join(made.select(ROW), on=ROW, how="anti").select(
            ROW, *(k for k in keys if k in batch)
        )
        lost = lost.with_columns(pl.lit("the pipeline's SQL leaves this row out").alias(PROBLEM))
        yield pl.concat([made, lost], how="diagonal_relaxed").sort(ROW, maintain_order=True)


def read_in_memory(
    frame: pl.DataFrame, formats: Mapping[str, Format], names: list[str]
) -> pl.DataFrame | None:
    """The short way, for a frame that needs no SQL and fits its formats. Otherwise None."""
    changed = []
    for name in names:
        cells = frame.get_column(name)
        values, unfit = formats[name].read(plain_type(cells))
        if unfit is not None:
            return None
        changed += [] if values is cells else [values.alias(name)]
    return frame.with_columns(changed) if changed else frame


def as_features(rows: pl.DataFrame, intake: Inputs) -> pl.DataFrame:
    """The model's columns, in the types that it was trained on."""
    return pl.DataFrame(
        [_typed(rows.get_column(name), DTYPES[kind]) for name, kind in intake.features.items()]
    )


def _typed(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if column.dtype == dtype or (column.dtype == pl.Float64 and dtype == pl.Int64):
        return column
    if column.dtype == pl.String:
        return Format(type_of(dtype)).read(column)[0].alias(column.name)
    return as_text(column) if dtype == pl.String else column.cast(dtype, strict=False)
