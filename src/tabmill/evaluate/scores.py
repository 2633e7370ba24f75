"""Scores on held-out rows, and how sure they are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabmill.metrics import Metric

_RESAMPLES = 300
_FEW_ROWS = 10
_RESAMPLED_CELLS = 10_000_000


@dataclass(frozen=True)
class Scored:
    """One model's output for some rows."""

    output: np.ndarray
    threshold: float = 0.5

    def score(self, metric: Metric, y: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        return metric.score(y[rows], self.output[rows], self.threshold)


def baseline_of(y: np.ndarray, classes: int, weights: np.ndarray | None = None) -> list[float]:
    """What a model that ignores the features predicts: the class shares, or the mean."""
    if not classes:
        return [float(y.mean())]
    counts = np.bincount(y, minlength=classes) * (1 if weights is None else weights)
    return [float(share) for share in counts / counts.sum()]


def dummy(baseline: list[float], rows: int) -> Scored:
    return Scored(np.tile(baseline, (rows, 1)) if len(baseline) > 1 else np.full(rows, baseline[0]))


def resamples(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Bootstrap samples of whole groups, because a group's rows are not separate evidence."""
    _, group = np.unique(groups, return_inverse=True)
    rng, count = np.random.default_rng(0), group.max() + 1
    for _ in range(int(np.clip(_RESAMPLED_CELLS // len(group), 40, _RESAMPLES))):
        drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        yield np.repeat(np.arange(len(group)), drawn[group])


def interval(
    metric: Metric, y: np.ndarray, scored: Scored, groups: np.ndarray
) -> tuple[float, float]:
    """The middle 95% of the score over bootstrap samples, or NaN where they cannot show it."""
    scores = np.array([scored.score(metric, y, rows) for rows in resamples(groups)])
    if np.isnan(scores).all():
        return float("nan"), float("nan")
    low, high = np.nanquantile(scores, [0.025, 0.975])
    if metric.regression or (metric.of_output and not metric.ranks_only):
        return (float(low), float(high)) if high > low else (float("nan"), float("nan"))
    # Resampling cannot show an error that these rows lack. Wilson's interval allows for one.
    rarest = min(len(np.unique(groups)), int(np.bincount(y)[np.unique(y)].min()))
    if high == low or rarest < _FEW_ROWS:
        ends = _wilson(
            abs(scored.score(metric, y)), rarest if metric.ranks_only else len(np.unique(groups))
        )
        low, high = min(low, ends[0]), max(high, ends[1])
    return float(low), float(high)


def _wilson(share: float, rows: int) -> tuple[float, float]:
    pull = 1.96**2 / rows
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), min(
        1.0, (share + pull / 2 + reach) / (1 + pull)
    )


def loss_bound(
    metric: Metric, y: np.ndarray, new: Scored, old: Scored, groups: np.ndarray
) -> float:
    """With 95% confidence, the new model's error exceeds the old one's by no more than this."""
    losses = np.array(
        [
            metric.error(new.score(metric, y, rows)) - metric.error(old.score(metric, y, rows))
            for rows in resamples(groups)
        ]
    )
    return float(np.nanquantile(losses, 0.95)) if not np.isnan(losses).all() else float("inf")


def worst_segments(
    frame: pl.DataFrame, y: np.ndarray, output: np.ndarray, most: int = 6
) -> pl.DataFrame:
    """For each column, the value or quarter in which the model errs most, worst first."""
    errors = np.abs(y - output) if output.ndim == 1 else 1 - output[np.arange(len(y)), y]
    found = []
    for column in frame if errors.mean() > 0 else ():
        rows = pl.DataFrame({"segment": _segments(column), "error": errors})
        segments = rows.group_by("segment").agg(pl.len(), pl.col("error").mean())
        worst = (
            segments.filter(pl.col("len") >= max(20, len(y) / 50)).sort("error", "segment").tail(1)
        )
        found += [(column.name, s, n, error / errors.mean()) for s, n, error in worst.iter_rows()]
    found = sorted((row for row in found if row[3] > 1.1), key=lambda row: -row[3])[:most]
    return pl.DataFrame(found, ["column", "segment", "rows", "times the mean error"], orient="row")


def _segments(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String or column.n_unique() <= 8:
        return column.cast(pl.String).fill_null("(missing)")
    quarter = (column.rank("min") - 1) * 4 // len(column.drop_nulls())
    value = pl.col("value").round_sig_figs(4) if column.dtype.is_float() else pl.col("value")
    ends = (end.over("quarter").cast(pl.String) for end in (value.min(), value.max()))
    low, high = (end.str.strip_suffix(".0") for end in ends)
    span = pl.when(low == high).then(low).otherwise(low + " to " + high).fill_null("(missing)")
    return pl.DataFrame({"value": column, "quarter": quarter}).select(span).to_series()
