"""Evens out the classes of the rows that a model is fitted on. Nothing else is resampled."""

from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

Imbalance = Literal["class_weight", "upsample", "downsample", "smote"]
_NEIGHBOURS = 5
_MOST_ROWS = 1_000_000
"""Past this, the larger classes are cut down rather than the smaller ones grown further."""


def rebalance(
    method: Imbalance, x: Any, y: np.ndarray, seed: int
) -> tuple[Any, np.ndarray, np.ndarray | None]:
    """Rows, labels and weights in which every class counts the same."""
    labels, sizes = np.unique(y, return_counts=True)
    if method == "class_weight":
        return x, y, (len(y) / (len(labels) * sizes))[np.searchsorted(labels, y)]
    rng = np.random.default_rng(seed)
    most = max(_MOST_ROWS, len(y)) // len(labels)
    size = sizes.min() if method == "downsample" else min(sizes.max(), most)
    blocks = []
    for label in labels:
        own = x[np.sort(rng.permutation(np.flatnonzero(y == label))[:size])]
        drawn = rng.integers(own.shape[0], size=size - own.shape[0])
        blocks += [own, _between(own, drawn, rng) if method == "smote" else own[drawn]]
    stacked = sparse.vstack(blocks, format="csr") if sparse.issparse(x) else np.vstack(blocks)
    order = rng.permutation(size * len(labels))
    return stacked[order], np.repeat(labels, size)[order], None


def _between(own: Any, drawn: np.ndarray, rng: np.random.Generator) -> Any:
    """SMOTE: each new row lies between a row and one of its nearest neighbours in the class."""
    count = min(_NEIGHBOURS, own.shape[0] - 1)
    if not count or not len(drawn):
        return own[drawn]
    neighbours = NearestNeighbors(n_neighbors=count).fit(own).kneighbors(return_distance=False)
    other = neighbours[drawn, rng.integers(count, size=len(drawn))]
    return own[drawn] + sparse.diags(rng.random(len(drawn))) @ (own[other] - own[drawn])
