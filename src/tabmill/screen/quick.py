"""A small forest that remembers well and fits in a blink, for questions about a table."""

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesRegressor

_MOST_COLUMNS = 40
_MOST_CLASSES = 8


def as_ranks(features: pl.DataFrame, outcomes: np.ndarray) -> np.ndarray:
    """(rows, columns) of ranks. Of a wide table, the columns that go most with the outcomes."""
    ranks = features.select(pl.all().rank("min").fill_null(0)).to_numpy().astype(np.float32)
    if features.width <= _MOST_COLUMNS:
        return ranks
    scaled = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(1e-9)
    strength = np.abs(scaled.T @ (outcomes - outcomes.mean(axis=0))).max(axis=1)
    return ranks[:, np.sort(np.argsort(-strength)[:_MOST_COLUMNS])]


def as_outcomes(y: np.ndarray, classes: int) -> np.ndarray:
    """(rows, outcomes): a number without its wildest values, or the commonest classes as 0 or 1."""
    if not classes:
        return np.asarray(y.clip(*np.quantile(y, [0.01, 0.99]))[:, None])
    common = np.argsort(-np.bincount(y, minlength=classes), kind="stable")
    return np.asarray(y[:, None] == common[: 1 if classes == 2 else _MOST_CLASSES], float)


def predictions(
    x: np.ndarray, outcomes: np.ndarray, train: np.ndarray, valid: np.ndarray
) -> np.ndarray:
    forest = ExtraTreesRegressor(20, min_samples_leaf=2, max_features=0.5, random_state=0)
    forest.fit(x[train], outcomes[train].squeeze())
    return np.asarray(forest.predict(x[valid]).reshape(-1, outcomes.shape[1]))


def flattery(honest: np.ndarray, flattered: np.ndarray) -> float:
    """The share of the honest squared errors that the others lack, or 0 if it could be chance."""
    gains = (honest**2 - flattered**2).sum(axis=1)
    proven = gains.mean() > 3 * gains.std() / np.sqrt(len(gains))
    return float(gains.sum() / (honest**2).sum()) if proven else 0.0
