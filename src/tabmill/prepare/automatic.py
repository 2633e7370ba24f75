"""Turns every column into numbers, in the way that suits a kind of model."""

from collections.abc import Mapping, Sequence

import polars as pl

from tabmill.families.view import View
from tabmill.model.matrix import Values, fits_in_memory
from tabmill.model.preparation import Encoder, Encoding
from tabmill.model.rows import Rows
from tabmill.model.sparse import Sparse
from tabmill.prepare.categories import Frequency, OneHot, TargetEncode
from tabmill.prepare.numbers import learn_numbers
from tabmill.prepare.step import Context, Crossed, EncodingStep
from tabmill.prepare.text import TextScore, Tfidf
from tabmill.table.stride import stride

_SAMPLE_ROWS = 20_000
_CLASSES_TO_ENCODE = 30
FEW_INTEGERS = 32


def learn_encoding(
    frame: pl.DataFrame,
    view: View,
    context: Context,
    chosen: Mapping[str, EncodingStep],
    already_scaled: set[str],
    crossed: Sequence[Crossed] = (),
) -> tuple[Encoding, Values]:
    """The encoding, and the training rows under it. `chosen` overrides it column by column."""
    numeric = [c.name for c in frame if c.dtype != pl.String and c.name not in chosen]
    scaled = {n for n in numeric if view.scale and frame[n].dtype.is_numeric()} - already_scaled
    numbers = learn_numbers(frame.select(numeric), view.impute, scaled, view.clip_outliers)
    encoders: list[Encoder] = [numbers]
    sources = numbers.sources
    ready: list[Values | None] = [None]
    for column in frame:
        name = column.name
        for step in [chosen[name]] if name in chosen else _steps_for(column, view, context):
            encoder, values = step.learn(column, context)
            encoders.append(encoder)
            ready.append(values)
            sources += [name] * len(encoder.names)
    for crosses, out_of_fold in crossed:
        encoders.append(crosses)
        ready.append(out_of_fold)
        sources += crosses.sources
    rows, no_rows = Rows(frame), Rows(frame.clear())
    any_sparse = any(isinstance(encoder.encode(no_rows), Sparse) for encoder in encoders)
    mostly_indicators = len(sources) > 20 * frame.width and not fits_in_memory(
        frame.height, len(sources)
    )
    encoding = Encoding(encoders, sources, not any_sparse and not mostly_indicators)
    blocks = (e.encode(rows) if v is None else v for e, v in zip(encoders, ready, strict=True))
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
