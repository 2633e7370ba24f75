"""What a model leaves unexplained, and how much of that a feature's ranges could explain."""

from dataclasses import dataclass

import numpy as np

_BINS = 10
_ROWS_FOR_EDGES = 400
_MOST_CLASSES = 4
_PULL = 5
"""Rows' worth of pull towards zero in a bin."""


@dataclass(frozen=True)
class Residuals:
    values: np.ndarray
    """(rows, outputs), with mean 0 and a total variance of 1."""

    @classmethod
    def of(cls, y: np.ndarray, output: np.ndarray) -> "Residuals":
        if output.ndim == 1:
            left = (y - output)[:, None]
        else:
            left = np.eye(output.shape[1])[y] - output
            hardest = np.argsort(-left.var(axis=0))
            left = left[:, hardest[: 1 if output.shape[1] == 2 else _MOST_CLASSES]]
        return cls((left - left.mean(axis=0)) / (np.sqrt(left.var(axis=0).sum()) or 1))

    def head(self, rows: int) -> "Residuals":
        return Residuals(self.values[:rows])

    def gains(self, features: np.ndarray) -> np.ndarray:
        """For each row of `features`, the squares that its bins explain. Noise gives about 10."""
        features = np.nan_to_num(features, nan=-3e38)
        ordered = np.sort(features[:, :_ROWS_FOR_EDGES], axis=1)
        edges = ordered[:, np.arange(1, _BINS) * ordered.shape[1] // _BINS]
        summed = np.column_stack([np.ones(len(self.values)), self.values]).astype(np.float32)
        above = [(features > edge[:, None]).astype(np.float32) @ summed for edge in edges.T]
        totals = np.broadcast_to(summed.sum(axis=0), above[0].shape)
        bins = np.diff([np.zeros_like(totals), *above[::-1], totals], axis=0)
        return np.asarray(((bins[..., 1:] ** 2).sum(axis=2) / (bins[..., 0] + _PULL)).sum(axis=0))
