"""Lets a model that can learn in batches see the rows that did not fit in memory."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from sklearn.linear_model import SGDClassifier, SGDRegressor

from tabmill.model.fitted import Model
from tabmill.prepare.imbalance import rebalance

_CHUNK_ROWS = 100_000


def learn_from_every_row(
    model: Model, batches: Iterable[tuple[pl.DataFrame, np.ndarray]], seed: int
) -> int:
    """One more pass of gradient descent, in place. Returns the rows seen: 0 for other models."""
    [part, *others] = model.parts
    member = part.members[0]
    if (
        others
        or len(part.members) > 1
        or not isinstance(member.estimator, SGDClassifier | SGDRegressor)
    ):
        return 0
    rng, seen = np.random.default_rng(seed), 0
    for frame, y in batches:
        for rows in (
            np.array_split(rng.permutation(len(y)), len(y) // _CHUNK_ROWS + 1) if len(y) else []
        ):
            x, target, weights = part.preparation.apply(frame[rows]), y[rows], None
            if not model.classes:
                target = member.scale.forward(target)
            elif member.scale.priors is not None:
                x, target, weights = rebalance("class_weight", x, target, seed)
            elif model.sampling is not None:  # The model still expects the sample's class shares.
                weights = (model.sampling / model.sampling.min())[target]
            member.estimator.partial_fit(x, target, sample_weight=weights)
        seen += len(y)
    return seen
