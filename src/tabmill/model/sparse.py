"""Sparse rows in plain NumPy, so that scoring text needs no SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Sparse:
    """Compressed sparse rows, with the fields of SciPy's `csr_matrix`."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    width: int

    @classmethod
    def of(cls, values: Any) -> Self:
        """From an array, or from a sparse matrix of SciPy's or of this kind."""
        if isinstance(values, cls):
            return values
        if hasattr(values, "tocsr"):
            csr = values.tocsr()
            return cls(csr.data.astype(float, copy=False), csr.indices, csr.indptr, csr.shape[1])
        rows, columns = np.nonzero(values)
        starts = np.searchsorted(rows, np.arange(len(values) + 1))
        return cls(values[rows, columns].astype(float), columns, starts, values.shape[1])

    @classmethod
    def side_by_side(cls, blocks: Sequence["Sparse"]) -> Self:
        indptr = np.array([block.indptr for block in blocks], np.int64).sum(axis=0)
        data, indices = np.empty(indptr[-1]), np.empty(indptr[-1], np.int32)
        free, width = indptr[:-1].copy(), 0
        for block in blocks:
            places = _runs(free, block.counts)
            data[places], indices[places] = block.data, block.indices + width
            free += block.counts
            width += block.width
        return cls(data, indices, indptr, width)

    @classmethod
    def stacked(cls, blocks: Sequence["Sparse"]) -> Self:
        data = np.concatenate([block.data for block in blocks])
        indices = np.concatenate([block.indices for block in blocks])
        return cls(
            data, indices, _starts(np.concatenate([b.counts for b in blocks])), blocks[0].width
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.width

    @property
    def counts(self) -> np.ndarray:
        """How many values each row holds."""
        return np.diff(self.indptr)

    @property
    def rows(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(self.shape[0]), self.counts)

    def __getitem__(self, rows: np.ndarray | slice) -> "Sparse":
        counts = self.counts[rows]
        places = _runs(self.indptr[:-1][rows], counts)
        return Sparse(self.data[places], self.indices[places], _starts(counts), self.width)

    def columns(self, positions: np.ndarray) -> "Sparse":
        """The columns at these positions, which must ascend."""
        if not len(positions):
            places = np.full(len(self.indices), -1)
        elif 20 * len(self.indices) < self.width:  # Too few values to fill a look-up table for.
            places = np.searchsorted(positions, self.indices).clip(max=len(positions) - 1)
            places[positions[places] != self.indices] = -1
        else:
            table = np.full(self.width, -1, np.int32)
            table[positions] = np.arange(len(positions))
            places = table[self.indices]
        kept = np.flatnonzero(places >= 0)
        starts = np.searchsorted(kept, self.indptr)
        return Sparse(self.data[kept], places[kept], starts, len(positions))

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        out = np.empty((self.shape[0], weights.shape[1]))
        for k, column in enumerate(weights.T):
            out[:, k] = self.row_sums(self.data * column[self.indices])
        return out

    def row_sums(self, terms: np.ndarray) -> np.ndarray:
        """Adds up one term for each value, row by row."""
        sums, filled = np.zeros(self.shape[0]), self.counts > 0
        sums[filled] = np.add.reduceat(terms, self.indptr[:-1][filled])
        return sums

    def toarray(self) -> np.ndarray:
        out = np.zeros(self.shape)
        out[self.rows, self.indices] = self.data
        return out


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(counts))


def _runs(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts` consecutive positions from each of `starts`."""
    return np.asarray(np.arange(counts.sum()) + np.repeat(starts - _starts(counts)[:-1], counts))
