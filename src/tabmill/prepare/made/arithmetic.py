"""Ranks sums, differences, products and ratios by how well they explain the residuals."""

import itertools
from collections import Counter

import numpy as np
import polars as pl

from tabmill.model.formulas import OPERATORS, Formula, Formulas
from tabmill.model.levels import Lookup
from tabmill.model.rows import Rows
from tabmill.prepare.categories import levels_of
from tabmill.prepare.made.residuals import Residuals

_MOST_CELLS = 45_000_000
"""Formulas times rows. Past this, only the columns that explain most alone are paired."""
_CELLS_AT_ONCE = 150_000
_BEYOND_CHANCE = 12
_EXTENDED = 5
"""Of the best pairs, how many are tried with a third column."""
_MOST_USES = 8
_MOST_MEANS = 8
_ROWS_A_LEVEL = 20


def find_formulas(
    rows: pl.DataFrame, codes: list[str], residuals: Residuals, most: int
) -> Formulas:
    """`rows` are shuffled, and `codes` are those of their columns that may be categories."""
    numbers = {c.name: _values(c) for c in rows if c.dtype.is_numeric() and c.n_unique() > 2}
    if not numbers or not most:
        return Formulas([], [], [])
    alone = dict(zip(numbers, residuals.gains(np.array([*numbers.values()])), strict=True))
    width = int(np.sqrt(_MOST_CELLS / 2 / max(rows.height, 2_000)))
    columns = sorted(numbers, key=lambda name: -alone[name])[:width]
    groups = [name for name in codes if _has_full_levels(rows[name])][:_MOST_MEANS]
    within = [(n, g) for n in range(len(columns[:_MOST_MEANS])) for g in groups if g != columns[n]]
    means = [_mean_within(rows[columns[n]], rows[group]) for n, group in within]
    values = [
        *(numbers[n] for n in columns),
        *(_values(m.table[m.levels.codes(Rows(rows)), 0]) for m in means),
    ]
    pairs = [
        *(
            Formula(left, sign, right)
            for left, right in itertools.combinations(range(len(columns)), 2)
            for sign in OPERATORS
        ),
        *(Formula(n, "minus", len(columns) + k) for k, (n, _) in enumerate(within)),
    ]
    kept = _best(pairs, np.array(values), residuals, most - most // 5)
    first, values = len(values), [*values, *_computed(kept[:_EXTENDED], np.array(values))]
    triples = [
        Formula(first + k, sign, right)
        for k, pair in enumerate(kept[:_EXTENDED])
        for right in range(len(columns))
        for sign in OPERATORS
        if right not in (pair.left, pair.right)
    ]
    kept += _best(triples, np.array(values), residuals, most // 5)
    return _without_unused(columns, means, kept)


def _values(column: pl.Series | np.ndarray) -> np.ndarray:
    return pl.Series(column).cast(pl.Float32).to_numpy()


def _has_full_levels(column: pl.Series) -> bool:
    is_category = column.dtype == pl.String
    return is_category and column.n_unique() * _ROWS_A_LEVEL <= len(column)


def _mean_within(number: pl.Series, category: pl.Series) -> Lookup:
    levels, _ = levels_of(category)
    codes, values = levels.codes(Rows(category.to_frame())), number.cast(pl.Float64).to_numpy()
    known, size = ~np.isnan(values), len(levels.names) + 2
    sums = np.bincount(codes[known], values[known], size) + values[known].mean()
    means = sums / (np.bincount(codes[known], minlength=size) + 1)
    return Lookup(levels, means[:, None], [f"mean {number.name}"])


def _computed(formulas: list[Formula], values: np.ndarray) -> np.ndarray:
    made = np.empty((len(formulas), values.shape[1]), np.float32)
    with np.errstate(all="ignore"):
        for each, out in zip(formulas, made, strict=True):
            OPERATORS[each.sign](values[each.left], values[each.right], out=out)
    return made


def _best(
    formulas: list[Formula], values: np.ndarray, residuals: Residuals, most: int
) -> list[Formula]:
    """No operand may take all the places, nor one pair more than two."""
    step = max(1, _CELLS_AT_ONCE // values.shape[1])
    chunks = (_computed(formulas[i : i + step], values) for i in range(0, len(formulas), step))
    gains = np.concatenate([[], *map(residuals.gains, chunks)])
    uses: Counter[object] = Counter()
    kept: list[Formula] = []
    for position in np.argsort(-gains, kind="stable"):
        if len(kept) == most or gains[position] < _BEYOND_CHANCE:
            break
        pair = (each := formulas[position]).left, each.right
        if uses[pair] < 2 and max(uses[each.left], uses[each.right]) < _MOST_USES:
            uses.update([pair, *pair])
            kept.append(each)
    return kept


def _without_unused(columns: list[str], means: list[Lookup], kept: list[Formula]) -> Formulas:
    given = len(columns) + len(means)
    used = sorted({n for each in kept for n in (each.left, each.right) if n < given})
    places = {old: new for new, old in enumerate([*used, *range(given, given + len(kept))])}
    return Formulas(
        [columns[n] for n in used if n < len(columns)],
        [means[n - len(columns)] for n in used if n >= len(columns)],
        [Formula(places[each.left], each.sign, places[each.right]) for each in kept],
    )
