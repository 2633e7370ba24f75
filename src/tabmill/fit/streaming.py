"""Lets a model that can learn in batches see the rows that did not fit in memory."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from sklearn.linear_model import SGDClassifier, SGDRegressor

from tabmill.fit.trials import Trial
from tabmill.model.matrix import for_scikit
from tabmill.notes import Note
from tabmill.prepare.imbalance import rebalance

Batches = Iterable[tuple[pl.DataFrame, np.ndarray]]
"""Features, each batch with its encoded target."""
_CHUNK_ROWS = 100_000


def learn_from_every_row(
    trial: Trial, batches: Batches, sampling: np.ndarray | None, seed: int
) -> list[Note]:
    """One more pass of gradient descent for a refitted `sgd` trial. Others stay as they are."""
    fitted, preparation = trial.fits[0].fitted, trial.preparations[0]
    if not fitted or not isinstance(fitted.estimator, SGDClassifier | SGDRegressor):
        return []
    rng, seen = np.random.default_rng(seed), 0
    for frame, y in batches:
        chunks = np.array_split(rng.permutation(len(y)), len(y) // _CHUNK_ROWS + 1)
        for rows in filter(len, chunks):
            x, target, weights = for_scikit(preparation.apply(frame[rows])), y[rows], None
            if not fitted.shape.classes:
                target = fitted.scale.forward(target)
            elif fitted.scale.priors is not None:
                x, target, weights = rebalance("class_weight", x, target, seed)
            elif sampling is not None:  # The model still expects the sample's class shares.
                weights = (sampling / sampling.min())[target]
            fitted.estimator.partial_fit(x, target, sample_weight=weights)
        seen += len(y)
    said = f"The sgd model then learned from all {seen:,} training rows, in batches."
    return [Note("streamed", said)]
