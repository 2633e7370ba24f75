"""Ranks codes, pairs and triples of them by the residuals that their rows have in common."""

import itertools

import numpy as np
import polars as pl

from tabmill.model.crosses import Cross, Crosses, joined
from tabmill.model.rows import Rows
from tabmill.prepare.automatic import is_text
from tabmill.prepare.categories import levels_of, target_means
from tabmill.prepare.made.residuals import Residuals
from tabmill.prepare.step import Context, Crossed

_MOST_PAIRED = 14
_EXTENDED = 10
"""Of the best pairs, how many are tried with a third column."""
_BEYOND_CHANCE = 2.5
_PULL = 3
"""Rows' worth of pull towards the overall mean."""
_MOST_CLASSES = 10
_MOST_CELLS = 600_000
"""Combinations over all crosses, which bounds the model's size."""


def could_be_codes(column: pl.Series) -> bool:
    if column.dtype == pl.String and is_text(column):
        return False
    return not column.dtype.is_float() and 1 < column.n_unique() <= len(column) / 2


def find_crosses(
    codes: pl.DataFrame, groups: np.ndarray, residuals: Residuals, most: int
) -> list[tuple[str, ...]]:
    if not codes.width:
        return []
    # Copies agree in every code, and would make any cross look telling.
    first = np.unique(groups, return_index=True)[1]
    ranks = codes[first].select(pl.all().rank("dense").fill_null(0).cast(pl.Int64))
    values, left = {c.name: c.to_numpy() for c in ranks}, residuals.values[first]

    def ranked(tried: list[tuple[str, ...]]) -> dict[tuple[str, ...], float]:
        found = {names: _agreement([values[name] for name in names], left) for names in tried}
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    singles = ranked([(name,) for name in values])
    paired = sorted(name for (name,) in list(singles)[:_MOST_PAIRED])
    pairs = ranked(list(itertools.combinations(paired, 2)))
    best = list(pairs)[:_EXTENDED]
    triples = ranked(sorted({tuple(sorted({*p, n})) for p in best for n in paired if n not in p}))
    every = singles | pairs | triples
    telling = [names for names in every if every[names] > _BEYOND_CHANCE]
    return sorted(telling, key=lambda names: (len(names) > 1, -every[names]))[:most]


def _agreement(columns: list[np.ndarray], residuals: np.ndarray) -> float:
    """In standard errors, how well a row's residual is told by the others of its combination."""
    keys = columns[0]
    for column in columns[1:]:
        keys = keys * (column.max() + 1) + column
    if keys.max() > 4 * len(keys):
        keys = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount(keys)
    sums = np.array([np.bincount(keys, each) for each in residuals.T])
    squares = np.bincount(keys, (residuals**2).sum(axis=1))
    weights = 1 / (counts + _PULL)
    shared = ((sums**2).sum(axis=0) - squares) @ weights
    noise = 2 * (squares**2 - np.bincount(keys, (residuals**2).sum(axis=1) ** 2)) @ weights**2
    return float(shared / np.sqrt(max(noise / residuals.shape[1], 1e-9)))


def learn_crosses(frame: pl.DataFrame, chosen: list[tuple[str, ...]], context: Context) -> Crossed:
    """Training rows are encoded out of fold, and by the count of the others."""
    names, rows = sorted({name for each in chosen for name in each}), Rows(frame)
    levels = [levels_of(frame[name])[0] for name in names]
    codes, crosses, blocks, room = [each.codes(rows) for each in levels], [], [], _MOST_CELLS
    outcomes, folds = context.standardized_outcomes[:, :_MOST_CLASSES], context.inner_folds()
    for each in chosen:
        columns = [names.index(name) for name in each]
        keys, places = np.unique(joined(codes, levels, columns), return_inverse=True)
        means, out_of_fold = target_means(places, len(keys) + 1, outcomes, folds, _PULL)
        counts = np.bincount(places, minlength=len(keys) + 1)
        table = np.column_stack([means, np.log1p(counts) / 2]).astype(np.float32)
        crosses.append(Cross(columns, keys, table))
        blocks += [out_of_fold, (np.log(counts[places, None]) / 2).astype(np.float32)]
        if (room := room - table.size) < 0:
            break
    return Crosses(levels, crosses), np.hstack(blocks)
