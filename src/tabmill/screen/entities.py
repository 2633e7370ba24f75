"""Finds columns that name who or what a row is about, where a model could learn those by heart."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tabmill.screen.quick import as_outcomes, as_ranks, flattery, predictions

_FEWEST_LEVELS = 20
_MOST_ROWS = 5_000
_MOST_CANDIDATES = 3
_MATTERS = 0.1
_FEW_VISITS = 12
"""Rows for each entity up to which later rows are taken to be about new ones."""


@dataclass(frozen=True)
class Entities:
    column: str
    recur: bool
    """Whether later rows will mostly be about those known, as with shops or products."""
    fixes_target: bool


def find_entities(
    rows: pl.DataFrame, features: list[str], y: np.ndarray, classes: int, besides: str | None
) -> Entities | None:
    """`rows` are shuffled. `y` is known for the first ones, which train."""
    whole, rows = rows, rows.head(len(y))
    first = rows.select(pl.struct(features).is_first_distinct()).to_series().to_numpy()
    # Copies are kept together anyway, and would make any column look like an entity.
    rows, outcomes = rows.filter(first), as_outcomes(y, classes)[first]
    shares = {
        c.name: _explained(_codes(c), outcomes)
        for c in rows
        if c.name != besides and could_name_entities(c) and not _is_a_quantity(c, outcomes)
    }
    likeliest = sorted(
        (name for name in shares if shares[name] > _MATTERS), key=lambda name: -shares[name]
    )
    found = [
        _described(whole[name], whole.select(features), shares[name], classes)
        for name in likeliest[:_MOST_CANDIDATES]
        if _gap(rows[name], rows.select(features), outcomes) > _MATTERS
    ]
    return min(found, key=lambda each: each.recur, default=None)


def could_name_entities(column: pl.Series) -> bool:
    if column.dtype not in (pl.String, pl.Int64) or column.null_count() > len(column) / 2:
        return False
    return _FEWEST_LEVELS <= column.n_unique() <= 0.8 * column.count()


def _is_a_quantity(column: pl.Series, outcomes: np.ndarray) -> bool:
    """Whether one value dominates it, or neighbouring numbers go with like targets."""
    codes = _codes(column)
    sizes = np.bincount(codes)
    if sizes.max() > len(codes) / 3 or column.dtype == pl.String:
        return bool(sizes.max() > len(codes) / 3)
    means = (np.bincount(codes, outcomes[:, 0]) / sizes)[: column.drop_nulls().n_unique()]
    return bool(np.mean(np.diff(means) ** 2) < 0.5 * means.var())


def _codes(column: pl.Series) -> np.ndarray:
    """From 0 up, with a code of its own for each row that has no value."""
    codes = column.rank("dense").fill_null(0).to_numpy().astype(np.intp) - 1
    codes[codes < 0] = codes.max() + 1 + np.arange(column.null_count())
    return codes


def _explained(codes: np.ndarray, values: np.ndarray) -> float:
    """The share of the variance that lies between the levels, beyond what chance puts there."""
    sizes, total = np.bincount(codes), values.var(axis=0).sum()
    means = np.column_stack([np.bincount(codes, each) / sizes for each in values.T])
    within = ((values - means[codes]) ** 2).sum() / max(1, len(codes) - len(sizes))
    return float(1 - within / total) if total else 0.0


def _gap(column: pl.Series, features: pl.DataFrame, outcomes: np.ndarray) -> float:
    """How much better a row is predicted once other rows of its entity are known."""
    codes = _codes(column)
    lots = np.random.default_rng(0).random(codes.max() + 1)[codes]
    some = (
        np.sort(np.argsort(lots, kind="stable")[:_MOST_ROWS])
        if np.bincount(codes).mean() < 50
        else np.arange(min(len(codes), _MOST_ROWS))
    )
    x, outcomes, lots = as_ranks(features[some], outcomes[some]), outcomes[some], lots[some]
    held, halves = lots > np.quantile(lots, 0.7), np.arange(len(lots)) % 3 == 0
    valid, peers, others = held & halves, np.flatnonzero(held & ~halves), np.flatnonzero(~held)
    if valid.sum() < 10:
        return 0
    known = np.append(others[min(len(peers), len(others) // 2) :], peers)
    honest, flattered = (
        outcomes[valid] - predictions(x, outcomes, train, valid) for train in (others, known)
    )
    if column.name not in features:
        return flattery(honest, flattered)
    # A forest is slow to learn a code by heart, but the mean of its target gives it away at once.
    left = outcomes[peers] - predictions(x, outcomes, others, peers)
    ours, sizes = codes[some][peers], np.bincount(codes[some][peers], minlength=codes.max() + 1)
    effects = np.column_stack(
        [np.bincount(ours, each, len(sizes)) / (sizes + 1) for each in left.T]
    )
    return max(flattery(honest, flattered), flattery(honest, honest - effects[codes[some][valid]]))


def _described(column: pl.Series, features: pl.DataFrame, share: float, classes: int) -> Entities:
    """Categories come in all sizes. Entities are each measured a few times, or look the same."""
    codes = _codes(column)
    sizes = np.bincount(codes[column.is_not_null().to_numpy()])
    few, even, fixes_target = (
        sizes.mean() <= _FEW_VISITS,
        sizes.std() <= 0.7 * sizes.mean(),
        share > (0.9 if classes else 0.99),
    )
    measures = [c for c in features if c.name != column.name and c.dtype.is_float()]
    alike = [
        _explained(codes, c.rank().fill_null(0).to_numpy()[:, None]) > 0.8 for c in measures[:50]
    ]
    look_the_same = sum(alike) >= max(2, len(alike) / 2)
    new_ones = (few and (even or fixes_target or look_the_same)) or (fixes_target and look_the_same)
    return Entities(column.name, not new_ones, fixes_target)
