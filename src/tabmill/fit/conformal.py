"""Conformal prediction intervals from out-of-fold errors, wider where errors tend to be."""

import math
from dataclasses import replace

import numpy as np

from tabmill.convert.estimators import Converter
from tabmill.families.boosting import BoostingRegressor
from tabmill.families.view import View
from tabmill.fit.dataset import Dataset
from tabmill.model.fitted import ConformalInterval
from tabmill.model.matrix import dense
from tabmill.prepare.categories import Frequency
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context

COVERAGE = 0.9
_MOST_CELLS = 1_000_000


def learn_interval(data: Dataset, predicted: np.ndarray, seed: int) -> ConformalInterval:
    """Half the rows teach the size of the error; the other half set how far to reach."""
    rows = np.random.default_rng(seed).permutation(len(predicted))
    rows = rows[: max(1000, _MOST_CELLS // data.frame.width)]
    teach, check = rows[::2], rows[1::2]
    errors = np.abs(data.y - predicted)
    typical = float(errors.mean()) or 1e-12
    # Frequencies are the cheapest encoding, and the prediction already carries the text's meaning.
    recipe = Recipe((("frequency", Frequency()),), View(impute=False, scale=False))
    context = Context(errors[teach], 0, data.groups[teach], seed)
    preparation, x, _, _ = recipe.fit(data.frame[teach], context)
    sizes = BoostingRegressor(60, 0.05, max_leaf_nodes=8, min_samples_leaf=40, random_state=seed)
    sizes.fit(np.column_stack([dense(x), predicted[teach]]), errors[teach].clip(max=8 * typical))
    estimator = Converter().estimator(sizes, x.shape[1] + 1, sparse=False, classes=0)
    interval = ConformalInterval(preparation, estimator, least=0.1 * typical)
    return replace(interval, factor=_covering(interval, data.take(check), predicted[check]))


def widened_for(
    interval: ConformalInterval, later: Dataset, predicted: np.ndarray
) -> ConformalInterval:
    """Wide enough for the latest rows too, where errors have grown over time."""
    needed = _covering(replace(interval, factor=1.0), later, predicted)
    return replace(interval, factor=max(interval.factor, needed))


def _covering(interval: ConformalInterval, data: Dataset, predicted: np.ndarray) -> float:
    ratios = np.sort(np.abs(data.y - predicted) / interval.half_width(data.frame, predicted))
    return float(ratios[min(len(ratios), math.ceil((len(ratios) + 1) * COVERAGE)) - 1])
