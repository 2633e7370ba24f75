"""A few made-up rows with their predictions, which a model must give when it is loaded."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tabmill.model.fitted import Model
from tabmill.model.manifest import Inputs
from tabmill.table.formats import Format, as_text

Cells = dict[str, list[str | None]]
"""A small table as the text of a file, column by column."""
_ROWS = 10
_COMMON = 3
"""A text or word in fewer rows could tell whose row it is, and stays out of the file."""


@dataclass(frozen=True)
class Probe:
    cells: Cells
    """Each column holds typical values in an order of its own. The last row is all missing."""
    outputs: list[list[float]]

    @classmethod
    def of(cls, model: Model, inputs: Inputs, features: pl.DataFrame) -> Self:
        rng, cells = np.random.default_rng(0), {}
        for name, format in _formats(inputs).items():
            values = _typical(features[name], name in inputs.levels, rng)
            cells[name] = [*_written(values, format), None]
        return cls(cells, outputs_of(model, _read(cells, inputs)).tolist())

    def holds_for(self, model: Model, inputs: Inputs) -> bool:
        return alike(outputs_of(model, _read(self.cells, inputs)), np.array(self.outputs))

    def typical_rows(self, inputs: Inputs) -> pl.DataFrame:
        return _read(self.cells, inputs).head(_ROWS)


def outputs_of(model: Model, features: pl.DataFrame) -> np.ndarray:
    """The probabilities, or the prediction and the half-width of its interval."""
    output = model.predict(features)
    if model.interval is None:
        return output
    return np.column_stack([output, model.interval.half_width(features, output)])


def alike(found: np.ndarray, expected: np.ndarray) -> bool:
    """To one part in a million."""
    return found.shape == expected.shape and np.allclose(
        found, expected, 1e-6, 1e-9, equal_nan=True
    )


def _formats(inputs: Inputs) -> dict[str, Format]:
    """SQL may read the clock or other tables, so with it a probe starts at its result."""
    if inputs.sql:
        return {name: Format(kind) for name, kind in inputs.features.items()}
    return {name: inputs.main_formats[name] for name in inputs.features}


def _read(cells: Cells, inputs: Inputs) -> pl.DataFrame:
    return pl.DataFrame(
        [
            format.read(pl.Series(cells[name], dtype=pl.String))[0].alias(name)
            for name, format in _formats(inputs).items()
        ]
    )


def _typical(column: pl.Series, is_category: bool, rng: np.random.Generator) -> pl.Series:
    places = (rng.permutation(_ROWS) + 0.5) / _ROWS * len(column)
    values = column.sort().gather(places.astype(int))
    if column.dtype != pl.String or is_category:
        return values
    words = (
        column.head(2_000).str.split(" ").list.unique(maintain_order=True).explode().drop_nulls()
    )
    counts = words.alias("word").value_counts().filter(pl.col("count") >= _COMMON).sort("word")
    if counts.is_empty():
        return values.clear(_ROWS)
    shares = counts["count"].to_numpy() / counts["count"].to_numpy().sum()

    def made_up(text: str | None) -> str | None:
        if text is None or (column == text).sum() > len(column) / 100 + _COMMON:
            return text
        return " ".join(
            counts["word"].gather(rng.choice(len(shares), text.count(" ") + 1, p=shares))
        )

    return pl.Series([made_up(text) for text in values], dtype=pl.String)


def _written(values: pl.Series, format: Format) -> pl.Series:
    if values.dtype.is_temporal() and format.patterns:
        return values.cast(pl.Datetime).dt.strftime(format.patterns[0].replace("%#z", "+00:00"))
    if values.dtype.is_float():
        return as_text(values).str.replace(".", format.decimal, literal=True)
    return as_text(values)
