"""Turns every column into numbers, in the way that suits a kind of model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from tabmill.families.view import View
from tabmill.prepare.categories import Frequency, OneHot, TargetEncode
from tabmill.prepare.matrix import Matrix, Values, fits_in_memory, side_by_side
from tabmill.prepare.numbers import Numbers
from tabmill.prepare.packed import Packed
from tabmill.prepare.step import Context, Encoder, EncodingStep
from tabmill.prepare.text import TextScore, Tfidf
from tabmill.table.stride import stride

_SAMPLE_ROWS = 20_000
_CLASSES_TO_ENCODE = 30
FEW_INTEGERS = 32


@dataclass(frozen=True)
class Encoding(Packed):
    encoders: list[Encoder]
    sources: list[str]
    """The column behind each output column."""
    stays_dense: bool = True

    def apply(self, frame: pl.DataFrame) -> Values:
        return self.assemble(frame.height, (encoder.encode(frame) for encoder in self.encoders))

    def assemble(self, rows: int, blocks: Iterator[Values]) -> Values:
        if not self.stays_dense:
            return sparse.csr_matrix(
                side_by_side([sparse.csr_matrix(b, dtype=float) for b in blocks])
            )
        out, start = np.empty((rows, len(self.sources)), order="F"), 0
        for block in blocks:
            out[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return out

    def named(self, values: Values) -> Matrix:
        return Matrix(values, [name for e in self.encoders for name in e.names], self.sources)


def learn_encoding(
    frame: pl.DataFrame,
    view: View,
    context: Context,
    chosen: Mapping[str, EncodingStep],
    already_scaled: set[str],
) -> tuple[Encoding, Values]:
    """The encoding, and the training rows under it. `chosen` overrides it column by column."""
    numeric = [c.name for c in frame if c.dtype != pl.String and c.name not in chosen]
    scaled = {n for n in numeric if view.scale and frame[n].dtype.is_numeric()} - already_scaled
    numbers = Numbers.learn(frame.select(numeric), view.impute, scaled, view.clip_outliers)
    encoders: list[Encoder] = [numbers]
    sources, ready = numbers.sources, [None]
    for column in frame:
        name = column.name
        for step in [chosen[name]] if name in chosen else _steps_for(column, view, context):
            encoder, values = step.learn(column, context)
            encoders.append(encoder)
            ready.append(values)
            sources += [name] * len(encoder.names)
    no_rows = frame.clear()
    any_sparse = any(sparse.issparse(encoder.encode(no_rows)) for encoder in encoders)
    mostly_indicators = len(sources) > 20 * frame.width and not fits_in_memory(
        frame.height, len(sources)
    )
    encoding = Encoding(encoders, sources, not any_sparse and not mostly_indicators)
    blocks = (e.encode(frame) if v is None else v for e, v in zip(encoders, ready, strict=True))
    return encoding, encoding.assemble(frame.height, blocks)


def _steps_for(column: pl.Series, view: View, context: Context) -> list[EncodingStep]:
    if column.dtype != pl.String:
        as_levels = view.integer_levels and column.dtype.is_integer()
        return (
            [OneHot(min_frequency=10)]
            if as_levels and 2 < column.n_unique() <= FEW_INTEGERS
            else []
        )
    sample = column[stride(len(column), _SAMPLE_ROWS)]
    levels = sample.n_unique()
    if levels <= view.one_hot_levels:
        return [OneHot(max_levels=2 * view.one_hot_levels)]
    steps: list[EncodingStep] = []
    can_encode = context.classes <= _CLASSES_TO_ENCODE
    if is_text(sample):
        steps += [Tfidf()] if view.sparse else [TextScore()] if can_encode else []
    if levels < 0.9 * len(sample):
        if view.sparse:
            steps.append(OneHot(min_frequency=2, max_levels=10_000))
        else:
            steps += [TargetEncode()] if can_encode else [OneHot(max_levels=50)]
        steps.append(Frequency())
    return steps or [Frequency()]


def is_text(column: pl.Series) -> bool:
    """Many different values, most of them of several words or in a script without spaces."""
    values = column.head(_SAMPLE_ROWS).drop_nulls().unique()
    wordy = values.str.contains(r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}").sum()
    return len(values) > max(30, min(len(column), _SAMPLE_ROWS) / 50) and wordy > len(values) / 2
