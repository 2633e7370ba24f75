"""Finds rows that are one case though their numbers differ a little, as when measured again."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.spatial import KDTree

from tabmill.split.duplicates import Positions
from tabmill.table.digests import row_digests

MOST_ROWS = 2_000_000
_DIMENSIONS = 6
_NEIGHBOURS = 24
_ASKED = 600
_GAP = 4.0
"""How many times as far as its copies a row's next neighbour must be."""
_MEASURED_LEVELS = 50


def near_copies(content: pl.DataFrame, outcomes: np.ndarray) -> Positions | None:
    """Each row's first near copy, or None unless they are common and give the target away.

    `outcomes` is the target as (rows, numbers).
    """
    measured = [column.name for column in content if _is_measured(column)]
    if not measured:
        return None
    points, first, place = np.unique(
        _points(content, measured), axis=0, return_index=True, return_inverse=True
    )
    if len(points) < 4 * _NEIGHBOURS:
        return None
    tree = KDTree(points)
    if (radius := _radius(tree, outcomes[first], min(len(measured), 3))) is None:
        return None
    distances, nearest = tree.query(points, _NEIGHBOURS, distance_upper_bound=radius)
    rows, ranks = np.nonzero(np.isfinite(distances))
    pairs = sparse.coo_matrix(
        (np.ones(len(rows)), (rows, nearest[rows, ranks])), (len(points),) * 2
    )
    cluster = sparse.csgraph.connected_components(pairs, directed=False)[1][place.ravel()]
    if np.bincount(cluster).max() > len(cluster) / 10:  # A dense region, and no copies.
        return None
    return np.asarray(np.unique(cluster, return_index=True)[1][cluster], np.int32)


def _is_measured(column: pl.Series) -> bool:
    """Whole numbers that repeat much may be codes, between which no distance means anything."""
    fewest = _MEASURED_LEVELS if column.dtype.is_float() else max(_MEASURED_LEVELS, len(column) / 4)
    return column.dtype.is_numeric() and column.n_unique() > fewest


def _points(content: pl.DataFrame, measured: list[str]) -> np.ndarray:
    """The other columns must be equal, so each of their combinations lies far from the rest."""
    mixing = (
        np.random.default_rng(0).normal(size=(len(measured), _DIMENSIONS))
        if len(measured) > _DIMENSIONS
        else np.eye(len(measured))
    )
    points = np.zeros((content.height, mixing.shape[1]))
    for name, weights in zip(measured, mixing, strict=True):
        values = content[name].cast(pl.Float64)
        low, middle, high = np.nanquantile(values.to_numpy(), [0.1, 0.5, 0.9])
        scaled = np.arcsinh((values.fill_null(middle).to_numpy() - middle) / ((high - low) or 1))
        points += scaled[:, None] * weights
    if len(measured) == content.width:
        return points
    kinds = np.unique(row_digests(content.drop(measured)), return_inverse=True)[1]
    return np.column_stack([points, 1e3 * kinds])


def _radius(tree: KDTree, outcomes: np.ndarray, dimensions: int) -> float | None:
    asked = np.random.default_rng(0).permutation(tree.n)[:_ASKED]
    distances, nearest = (found[:, 1:] for found in tree.query(tree.data[asked], _NEIGHBOURS))
    # Beyond the rows of its own kind, a row has no neighbour to compare with.
    gaps = np.where(distances[:, 1:] < 500, distances[:, 1:] / distances[:, :-1], 0)
    has_copies = gaps.max(axis=1) > _GAP
    by_chance = 1 / (_GAP**dimensions - 1)
    if has_copies.mean() < 1.5 * by_chance + 0.03:
        return None
    rows, last = np.flatnonzero(has_copies), gaps.argmax(axis=1)[has_copies]
    own = outcomes[asked[rows]]
    inside, outside = (
        ((own - outcomes[nearest[rows, rank]]) ** 2).sum(axis=1) for rank in (0, last + 1)
    )
    gains = outside - inside
    if inside.sum() >= 0.5 * outside.sum() or gains.mean() < 2 * gains.std() / np.sqrt(len(rows)):
        return None
    return float(
        np.sqrt(np.quantile(distances[rows, last], 0.75) * np.median(distances[rows, last + 1]))
    )
