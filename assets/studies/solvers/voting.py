"""Majority votes: how often one errs, and Schapire's original boosting. Labels are 0 and 1."""

from collections.abc import Sequence
from math import comb

import numpy as np
from sklearn.base import BaseEstimator, clone


def majority_error(voters: int, error: float) -> float:
    """The chance that most of an odd number of independent voters are wrong."""
    return sum(
        comb(voters, wrong) * error**wrong * (1 - error) ** (voters - wrong)
        for wrong in range(voters // 2 + 1, voters + 1)
    )


def majority(learners: Sequence[BaseEstimator], x: np.ndarray) -> np.ndarray:
    return (np.mean([learner.predict(x) for learner in learners], axis=0) > 0.5).astype(int)


def boost_three(weak: BaseEstimator, x: np.ndarray, y: np.ndarray) -> list[BaseEstimator]:
    """Three learners to vote, or only the first if it leaves the others nothing to learn."""
    first = clone(weak).fit(x, y)
    wrong = first.predict(x) != y
    if wrong.all() or not wrong.any():
        return [first]
    # Half the weight goes to the first's mistakes, so copying it is no better than guessing.
    weights = np.where(wrong, 0.5 / wrong.sum(), 0.5 / (~wrong).sum())
    second = clone(weak).fit(x, y, sample_weight=weights)
    # The third's vote matters only where the other two disagree.
    disputed = first.predict(x) != second.predict(x)
    if not disputed.any():
        return [first]
    return [first, second, clone(weak).fit(x[disputed], y[disputed])]
