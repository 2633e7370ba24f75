"""The columns that pushed each prediction most, found by changing one at a time."""

import numpy as np
import polars as pl

from tabmill.model.fitted import Model
from tabmill.model.probabilities import predicted_classes

_REASONS = 3


def reasons(model: Model, frame: pl.DataFrame, background: pl.DataFrame) -> pl.DataFrame:
    """Each row's strongest columns: its prediction less the mean with other rows' values there.

    For two classes the effect is on the positive one, and for more on the predicted one.
    """
    count = min(_REASONS, frame.width)
    step = max(1, 200_000 // (frame.width * background.height))
    chunks = [_effects(model, chunk, background) for chunk in frame.iter_slices(step)]
    effects = np.concatenate(chunks) if chunks else np.empty((0, frame.width))
    strongest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
    columns = {}
    for rank in range(count):
        columns[f"reason_{rank + 1}"] = pl.Series(frame.columns).gather(strongest[:, rank])
        columns[f"effect_{rank + 1}"] = pl.Series(
            effects[np.arange(len(effects)), strongest[:, rank]]
        )
    return pl.DataFrame(columns)


def _effects(model: Model, frame: pl.DataFrame, background: pl.DataFrame) -> np.ndarray:
    rows, draws = frame.height, background.height
    repeated = frame[np.repeat(np.arange(rows), draws)]
    others = background[np.tile(np.arange(draws), rows)]
    variants = [repeated.with_columns(others[c.name].cast(c.dtype)) for c in frame]
    own = model.predict(frame)
    without = np.stack(
        [out.reshape(rows, draws, -1).mean(axis=1) for out in model.predict_each(variants)],
        axis=1,
    )
    effects = own.reshape(rows, 1, -1) - without
    shown = predicted_classes(own, model.threshold) if model.classes > 2 else np.full(rows, -1)
    return np.asarray(effects[np.arange(rows), :, shown])
