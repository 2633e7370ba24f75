"""Knows a row of one export in another, also after some of its cells were changed."""

import numpy as np
import polars as pl

from tabmill.split.matching import Match
from tabmill.table.digests import mixed
from tabmill.table.hashes import Hashes, first_places, frame_hashes

_SHUFFLES = 4
_MOST_WAYS = 16
_MOST_COLUMNS = 200
_AMBIGUOUS = 0.004
"""The share of rows that may agree by chance in columns which still count as telling rows apart."""
_SAMPLE_ROWS = 50_000


def link(
    rows: pl.DataFrame, known: pl.DataFrame, columns: list[str], keys: list[str]
) -> np.ndarray:
    """For each row, the position of the same one among those `known`, or -1.

    Rows are the same if they agree in all `columns`, in the `keys`, or in any few of the columns
    that tell the known rows apart.
    """
    shared = [name for name in columns if name in rows and name in known]
    places = np.full(rows.height, -1)
    if not shared or not known.height or not rows.height:
        return places
    keyed = [keys] if keys and all(key in rows and key in known for key in keys) else []
    for way in [shared, *keyed, *_telling(known[shared].head(_SAMPLE_ROWS))]:
        if (open_rows := np.flatnonzero(places < 0)).size:
            places[open_rows] = first_places(
                frame_hashes(rows[open_rows, way]), frame_hashes(known[way])
            )
    if (open_rows := np.flatnonzero(places < 0)).size:
        match = Match.between(shared, known, rows)
        if match.decimals:  # The same numbers, written to fewer places.
            places[open_rows] = first_places(
                *(frame_hashes(match.comparable(f)) for f in (rows[open_rows], known))
            )
    few = len(np.unique(places)) < 0.3 * min(rows.height, known.height)
    if few and 1 < len(shared) <= _MOST_COLUMNS:
        places = np.maximum(places, _but_for_one_column(rows.select(shared), known.select(shared)))
    return places


def _cell_hashes(frame: pl.DataFrame) -> dict[str, Hashes]:
    """Their sum over some columns is a hash of those."""
    return {
        name: mixed(frame_hashes(frame.select(name)), n) for n, name in enumerate(frame.columns)
    }


def _but_for_one_column(rows: pl.DataFrame, known: pl.DataFrame) -> np.ndarray:
    """Where rows are too alike to be told apart, the rare ones can still be known again."""
    ours, theirs = _cell_hashes(rows), _cell_hashes(known)
    totals = [np.sum(list(each.values()), axis=0, dtype=np.uint64) for each in (ours, theirs)]
    for name in known.columns:
        values, first, counts = np.unique(
            totals[1] - theirs[name], return_index=True, return_counts=True
        )
        rare = counts == 1
        found = first_places(totals[0] - ours[name], values[rare])
        # Good and Turing's estimate of how often other rows would have met them by chance.
        by_chance = 2 * np.sum(counts == 2) * rows.height / known.height
        at_most = rare.sum() * min(1, rows.height / known.height)
        if len(np.unique(found)) > max(0.3 * at_most, 1.5 * by_chance, 30):
            return np.where(found < 0, -1, first[rare][found])
    return np.full(rows.height, -1)


def _telling(known: pl.DataFrame) -> list[list[str]]:
    """Small sets of columns in which hardly any two different rows agree."""
    hashes = _cell_hashes(known)
    enough, ways = (1 - _AMBIGUOUS) * known.n_unique(), {}
    if known.n_unique() < known.height / 2:
        return []
    for seed in range(_SHUFFLES):
        way, total = [], np.zeros(known.height, np.uint64)
        for name in np.random.default_rng(seed).permutation(known.columns)[:60].tolist():
            way.append(name)
            total += hashes[name]
            if pl.Series(total).n_unique() >= enough:
                ways[frozenset(way)], way, total = way, [], np.zeros_like(total)
    alone = [[name] for name, each in hashes.items() if pl.Series(each).n_unique() >= enough]
    return [*alone[:_MOST_WAYS], *sorted(ways.values(), key=len)[:_MOST_WAYS]]
