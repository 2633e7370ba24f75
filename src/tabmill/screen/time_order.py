"""Finds what orders the rows in time, if a score on shuffled rows would flatter because of it.

Any strong feature makes its highest values hard to predict from the lower ones, so a column must
also look like a clock. Names and the order of the file have no say.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from scipy import stats

from tabmill.screen.quick import as_outcomes, as_ranks, flattery, predictions
from tabmill.table.identifiers import looks_like_identifier

ARRIVAL = "(order of arrival)"
"""Stands for a column that numbers the export in which each row first came."""
Likeness = Literal["clock", "possible"]
_FEWEST_ROWS = 150
_MOST_ROWS = 5_000
_MOST_CANDIDATES = 4
_MATTERS = 0.05
_RELATIONSHIP_CHANGES = 0.2
"""What it takes for a column that could as well be a feature, such as months as a customer."""
_LIFETIME_YEARS = 25
"""Dates and years that span more are usually of births or buildings."""
_CYCLES = (12, 24, 30, 31, 52, 53, 60, 365, 366)


def find_time(
    rows: pl.DataFrame, features: list[str], y: np.ndarray, classes: int, total: int
) -> str | None:
    """`rows` are a shuffled sample of `total`. `y` is known for the first ones, which train."""
    if len(y) < _FEWEST_ROWS:
        return None
    outcomes = as_outcomes(y, classes)
    found = sorted(_candidates(rows, outcomes, total), key=lambda each: each[1] != "clock")
    if not found:
        return None
    rows, outcomes = rows.head(min(len(y), _MOST_ROWS)), outcomes[:_MOST_ROWS]
    gaps = {
        name: _gap(rows, features, outcomes, name, likeness)
        for name, likeness in found[:_MOST_CANDIDATES]
    }
    dated = [name for name in gaps if gaps[name] and rows.schema[name].is_temporal()]
    return max(dated or filter(gaps.__getitem__, gaps), key=gaps.__getitem__, default=None)


def _gap(
    rows: pl.DataFrame, features: list[str], outcomes: np.ndarray, name: str, likeness: Likeness
) -> float:
    """How much better late rows are predicted once other rows of their period are known."""
    times = rows[name].rank("min").fill_null(0).to_numpy()
    cut = np.quantile(times, 0.8, method="higher")
    late = times >= (cut if cut > times.min() else times[times > cut].min(initial=len(times)))
    used = [each for each in features if likeness == "clock" or each != name]
    if not used or min(late.sum(), (~late).sum()) < 30:
        return 0
    x, halves = as_ranks(rows.select(used), outcomes), np.arange(len(times)) % 2 == 0
    early = np.flatnonzero(~late)
    honest, flattered = (
        outcomes[late] - predictions(x, outcomes, early, late),
        outcomes[late].copy(),
    )
    for half in (halves, ~halves):
        peers = np.flatnonzero(late & ~half)
        known = np.append(early[min(len(peers), len(early) // 2) :], peers)
        flattered[half[late]] -= predictions(x, outcomes, known, late & half)
    if likeness == "clock":
        return gap if (gap := flattery(honest, flattered)) > _MATTERS else 0
    gap = flattery(honest - honest.mean(axis=0), flattered - flattered.mean(axis=0))
    return gap if gap > _RELATIONSHIP_CHANGES else 0


def _candidates(
    rows: pl.DataFrame, outcomes: np.ndarray, total: int
) -> Iterator[tuple[str, Likeness]]:
    for column in rows:
        values = column.drop_nulls()
        if not (column.dtype.is_temporal() or column.dtype == pl.Int64):
            continue
        if len(values) < 0.95 * len(column) or values.n_unique() < 2:
            continue
        if column.name == ARRIVAL:
            yield ARRIVAL, "clock"
        elif column.dtype.is_temporal():
            yield column.name, _of_dates(values)
        elif likeness := _of_integers(column, rows, outcomes, total):
            yield column.name, likeness


def _of_dates(values: pl.Series) -> Likeness:
    days = np.unique(values.cast(pl.Date).to_physical().to_numpy())
    steps = np.diff(days)
    regular = len(steps) > 5 and np.quantile(steps, 0.7) <= 1.15 * steps.min()
    return (
        "clock"
        if np.ptp(days) < 365 * _LIFETIME_YEARS or (regular and steps.min() > 1)
        else "possible"
    )


def _of_integers(
    column: pl.Series, rows: pl.DataFrame, outcomes: np.ndarray, total: int
) -> Likeness | None:
    levels, counts = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
    if _is_calendar(levels, counts):
        return "clock"
    if looks_like_identifier(column, total):
        return (
            None
            if _numbers_a_sorted_file(column.name, rows.head(len(outcomes)), outcomes)
            else "clock"
        )
    even = np.quantile(counts, 0.9) <= 3 * np.quantile(counts, 0.1)
    if len(levels) < 6 or np.ptp(levels) >= 1.1 * len(levels) or not even:
        return None
    if _moves_with_arrival(column, rows, total):
        return "clock"
    if len(levels) in _CYCLES and _ends_meet(column, outcomes):
        return None
    # As many rows in each period, more exactly than chance would have it.
    by_design = len(levels) >= 8 and stats.chisquare(counts).pvalue > 0.999
    return "clock" if by_design else "possible"


def _is_calendar(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Years with rows in each, 202401, 20240131, or seconds or milliseconds since 1970."""
    low, high = levels[0], levels[-1]
    if low >= 1900 and high <= 2100:
        return bool(
            2 <= high - low < _LIFETIME_YEARS
            and counts[-2:].max() >= counts.max() / 2
            and counts[0] >= counts.max() / 10
        )
    for scale in (1, 100):
        if low >= 190001 * scale and high < 210000 * scale:
            return bool(len(levels) > 2 and np.isin(levels // scale % 100, range(1, 13)).all())
    return any(
        low >= 8e8 * scale and high <= 2.2e9 * scale and high - low < 8e8 * scale
        for scale in (1, 1000)
    )


def _numbers_a_sorted_file(name: str, rows: pl.DataFrame, outcomes: np.ndarray) -> bool:
    """Whether the rows were sorted by the target or by a feature before they were numbered."""
    order = rows[name].arg_sort().to_numpy()
    others = [
        each for each in rows if each.name not in (name, ARRIVAL) and not each.dtype.is_temporal()
    ]
    for values in [*(pl.Series(each) for each in outcomes.T), *others]:
        ranks = values.rank("dense").fill_null(0).to_numpy().astype(int)[order]
        levels, steps = len(np.unique(ranks)), np.diff(ranks)
        in_runs = 1 < levels < len(ranks) / 10 and np.count_nonzero(steps) < 1.5 * levels
        if in_runs or (
            levels > 1
            and not looks_like_identifier(values)
            and (np.all(steps >= 0) or np.all(steps <= 0))
        ):
            return True
    return False


def _moves_with_arrival(column: pl.Series, rows: pl.DataFrame, total: int) -> bool:
    counters = [
        c
        for c in rows
        if c.dtype == pl.Int64 and (c.name == ARRIVAL or looks_like_identifier(c, total))
    ]
    return any(
        counter.n_unique() > 1
        and (
            pl.DataFrame({"a": counter, "b": column}).drop_nulls().sort("a", "b")["b"].diff() >= 0
        ).all()
        for counter in counters
    )


def _ends_meet(column: pl.Series, outcomes: np.ndarray) -> bool:
    """Whether the last value is much like the first, as with the hours of a day."""
    frame = pl.DataFrame({"level": column.head(len(outcomes)), "y": outcomes[:, 0]}).drop_nulls()
    means = frame.group_by("level").mean().sort("level")["y"].to_numpy()
    return bool(
        abs(means[-1] - means[0]) < np.ptp(means) / 3
        and means.std() > frame["y"].to_numpy().std() / 4
    )
