"""Puts rows to score through a model's SQL. Only a model that has some needs DuckDB."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from tabmill.errors import naming
from tabmill.model.manifest import Inputs
from tabmill.sql.query import Query, Tables
from tabmill.table.formats import DTYPES
from tabmill.table.parts import BOOKKEEPING, PROBLEM, ROW, Table


def queried(
    inputs: Inputs, rows: Table, others: Tables, scratch: Path, sealed: bool
) -> Iterator[pl.DataFrame]:
    """Batches of the SQL's result, with a row for each of `rows` where they can be traced."""
    assert inputs.sql
    formats, present = inputs.main_formats, rows.schema
    absent = [pl.lit(None, DTYPES[f.type]).alias(n) for n, f in formats.items() if n not in present]
    whole = (batch.with_columns(absent).select(*formats, *BOOKKEEPING) for batch in rows.batches())
    main, query = (
        Table.write(scratch / "whole", whole),
        Query(inputs.sql, inputs.tracked_sql, sealed),
    )
    with naming("the model's SQL"):
        result = Table.write(
            scratch / "result", query.run({next(iter(inputs.formats)): main, **others})
        )
    return _row_for_row(main, result, inputs.keys) if query.tracked else result.batches()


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
