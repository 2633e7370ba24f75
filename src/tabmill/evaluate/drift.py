"""Whether a batch differs from the training rows by more than chance, and by enough to matter."""

import numpy as np
import polars as pl
from scipy import stats

FALSE_ALARMS = 0.01
"""The chance that a batch from the training distribution raises drift, over all its columns."""
LEAST_SHIFT = 0.1
_FEWEST_ROWS = 20


def drift(reference: list[pl.Series], batch: list[pl.Series]) -> pl.DataFrame:
    """A row a column. `shift` is the share of rows that would have to change, from 0 to 1."""
    # Dates always move on, which is no news.
    pairs = [
        (old, new) for old, new in zip(reference, batch, strict=True) if not old.dtype.is_temporal()
    ]
    rows = []
    for old, new in pairs:
        tests = [_shares(old.is_null(), new.is_null()), _values(old.drop_nulls(), new.drop_nulls())]
        telling = [
            t for t in tests if t[0] >= LEAST_SHIFT and t[1] < FALSE_ALARMS / (2 * len(pairs))
        ]
        rows.append((old.name, *max(telling or tests), bool(telling)))
    schema = {
        "column": pl.String,
        "shift": pl.Float64,
        "p_value": pl.Float64,
        "drifted": pl.Boolean,
    }
    return pl.DataFrame(rows, schema, orient="row").sort(
        "drifted", "shift", descending=True, maintain_order=True
    )


def _values(old: pl.Series, new: pl.Series) -> tuple[float, float]:
    if min(len(old), len(new)) < _FEWEST_ROWS:
        return 0.0, 1.0
    if not old.dtype.is_numeric():
        return _shares(old, new)
    found = stats.ks_2samp(old.to_numpy(), new.to_numpy(), method="asymp")
    return float(found.statistic), float(found.pvalue)


def _shares(old: pl.Series, new: pl.Series) -> tuple[float, float]:
    """A chi-squared test of the levels. Those too rare to expect ten times share one cell."""
    both = pl.concat([old, new]).rank("dense").to_numpy().astype(np.intp)
    size = both.max(initial=0) + 1
    counts = np.array([np.bincount(side, minlength=size) for side in np.split(both, [len(old)])])
    common = counts.sum(axis=0) * min(len(old), len(new)) >= 10 * max(1, len(both))
    counts = np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    if counts.shape[1] < 2 or not counts.any(axis=1).all():
        return 0.0, 1.0
    shift = float(np.abs(counts[0] / len(old) - counts[1] / len(new)).sum() / 2)
    if counts.shape[1] == 2:
        return shift, float(stats.fisher_exact(counts).pvalue)
    return shift, float(stats.chi2_contingency(counts, lambda_="log-likelihood").pvalue)
