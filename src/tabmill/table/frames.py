"""A Polars, pandas or Arrow table in memory, as a Polars one. pandas is never imported."""

from typing import Any

import polars as pl

from tabmill.errors import TabmillError


def as_frame(rows: Any) -> pl.DataFrame:
    if isinstance(rows, pl.DataFrame):
        return rows
    if isinstance(rows, pl.LazyFrame):
        return rows.collect()
    if _is_pandas(rows):
        return _from_pandas(rows)
    is_matrix = len(getattr(rows, "shape", ())) == 2
    if not (isinstance(rows, dict | list) or is_matrix or hasattr(rows, "schema")):
        raise TabmillError(f"expected a Polars, pandas or Arrow table, not {type(rows).__name__}.")
    return pl.DataFrame(rows, infer_schema_length=None)


def coded_categories(rows: Any) -> list[str]:
    """The columns that the table calls categories, though their levels look like numbers."""
    if _is_pandas(rows):
        levels = {str(n): c.cat.categories for n, c in rows.items() if c.dtype == "category"}
    else:
        levels = {
            c.name: c.unique() for c in as_frame(rows) if c.dtype in (pl.Categorical, pl.Enum)
        }
    return [
        name
        for name, values in levels.items()
        if pl.Series(map(str, values)).cast(pl.Float64, strict=False).count() > 2
    ]


def _is_pandas(rows: Any) -> bool:
    return hasattr(rows, "iloc") and hasattr(rows, "columns")


def _from_pandas(rows: Any) -> pl.DataFrame:
    names = pl.Series(map(str, rows.columns), dtype=pl.String)
    if (repeated := names.filter(names.is_duplicated())).len():
        raise TabmillError(f'the table has more than one column named "{repeated[0]}".')
    return pl.DataFrame([_column(str(name), cells) for name, cells in rows.items()])


def _column(name: str, cells: Any) -> pl.Series:
    """Mixed objects, intervals and periods become text, as they would in a saved file."""
    import pyarrow as pa  # Slow to import, and only a pandas table needs it.

    cells = cells.sparse.to_dense() if hasattr(cells, "sparse") else cells
    try:
        values = pa.array(cells, from_pandas=True)
        if not isinstance(getattr(values.type, "value_type", values.type), pa.BaseExtensionType):
            return pl.Series(name, values)
    except (pa.ArrowException, OverflowError):
        pass
    text = [None if blank else str(cell) for cell, blank in zip(cells, cells.isna(), strict=True)]
    return pl.Series(name, text, pl.String)
