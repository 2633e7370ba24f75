"""How mixed a tree's node is, from the share of one of two classes, and what a split gains."""

from collections.abc import Callable

import numpy as np

Impurity = Callable[[float], float]


def entropy(share: float) -> float:
    return float(sum(-p * np.log2(p) for p in (share, 1 - share) if p > 0))


def gini(share: float) -> float:
    return 2 * share * (1 - share)


def classification_error(share: float) -> float:
    return min(share, 1 - share)


def information_gain(impurity: Impurity, y: np.ndarray, left: np.ndarray) -> float:
    """The parent's impurity less its children's, weighted by their rows. `y` is 0 or 1."""
    children = sum(side.mean() * impurity(y[side].mean()) for side in (left, ~left) if side.any())
    return float(impurity(y.mean()) - children)
