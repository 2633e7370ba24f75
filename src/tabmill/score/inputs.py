"""Reads rows to score exactly as a model's training rows were read."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from tabmill.errors import TabmillError, listed, near_miss
from tabmill.model.manifest import Inputs
from tabmill.table.formats import DTYPES, Format, as_text, plain_type, type_of


def stored_formats(inputs: Inputs) -> dict[str, Format]:
    """A value that does not fit is a problem only in a column that the model needs."""
    needs = set(inputs.needs)
    return {
        name: format if name in needs else replace(format, strays=True)
        for name, format in inputs.main_formats.items()
        # A key that was a number may be text now, and must come out as it went in.
        if inputs.sql or name not in inputs.keys or format.type == "text"
    }


def require_needed(inputs: Inputs, present: list[str], label: str) -> None:
    if absent := [name for name in inputs.needs if name not in present]:
        known = inputs.main_formats
        hint = near_miss(absent[0], [name for name in present if name not in known])
        raise TabmillError(
            f"{label} has no column {listed(absent, 10)}, which the model needs. {hint}".strip()
        )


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


def as_features(rows: pl.DataFrame, inputs: Inputs) -> pl.DataFrame:
    """The model's columns, in the types that it was trained on."""
    return pl.DataFrame(
        [_typed(rows.get_column(name), DTYPES[kind]) for name, kind in inputs.features.items()]
    )


def _typed(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if column.dtype == dtype or (column.dtype == pl.Float64 and dtype == pl.Int64):
        return column
    if column.dtype == pl.String:
        return Format(type_of(dtype)).read(column)[0].alias(column.name)
    return as_text(column) if dtype == pl.String else column.cast(dtype, strict=False)
