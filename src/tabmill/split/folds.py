"""Cross-validation folds that keep copies and groups together, and time in order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tabmill.errors import TabmillError

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Fold:
    train: Rows
    valid: Rows


def make_folds(
    count: int, strata: np.ndarray, groups: np.ndarray, times: np.ndarray | None, seed: int
) -> list[Fold]:
    _, first, groups, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    count = min(count, len(first))
    if times is not None:
        folds = _forward(count, times, groups)
    else:
        assigned = _balanced(count, strata[first], sizes, np.random.default_rng(seed))[groups]
        assigned[_in_one_fold_only(assigned, strata)] = -1
        folds = [
            Fold(np.flatnonzero(assigned != k), np.flatnonzero(assigned == k)) for k in range(count)
        ]
    folds = [fold for fold in folds if len(fold.valid) and len(fold.train) > 1]
    if not folds:
        raise TabmillError(
            "the training rows are too few, or in too few groups, to cross-validate."
        )
    return folds


def _balanced(count: int, strata: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> Rows:
    """Shuffled groups go to the folds in turn, one stratum after another and the largest first."""
    shuffled = rng.permutation(len(sizes))
    order = shuffled[np.lexsort((-sizes[shuffled], strata[shuffled]))]
    assigned = np.empty(len(sizes), np.intp)
    assigned[order] = np.arange(len(sizes)) % count
    return assigned


def _in_one_fold_only(assigned: np.ndarray, strata: np.ndarray) -> NDArray[np.bool_]:
    """The rows of a class too small to spread. They always train, so every fit knows the class."""
    spread = np.zeros((strata.max() + 1, assigned.max() + 1), bool)
    spread[strata, assigned] = True
    lonely: NDArray[np.bool_] = (spread.sum(axis=1) == 1)[strata]
    return lonely & ~lonely.all()


def _forward(count: int, times: np.ndarray, groups: np.ndarray) -> list[Fold]:
    """The later half in equal periods, each validating a fit on all that came before it."""
    edges = np.unique(np.quantile(times, np.linspace(0.5, 1, count + 1)[:-1], method="higher"))
    period = np.searchsorted(edges, times, side="right")
    folds = []
    for k in range(1, len(edges) + 1):
        train = np.flatnonzero(period < k)
        folds.append(Fold(train, np.flatnonzero((period == k) & ~np.isin(groups, groups[train]))))
    return folds
