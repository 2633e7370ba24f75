"""Prepared rows: dense or sparse numbers that remember which column each came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.errors import TabmillError, require_columns
from tabmill.model.sparse import Sparse

Values: TypeAlias = np.ndarray | Sparse


@dataclass(frozen=True)
class Matrix:
    values: Values
    names: list[str]
    sources: list[str]

    def take(self, positions: Sequence[int]) -> "Matrix":
        """The columns at these positions, which must ascend."""
        if list(positions) == list(range(len(self.names))):
            return self
        values, chosen = self.values, np.array(positions, np.intp)
        return Matrix(
            values.columns(chosen) if isinstance(values, Sparse) else values[:, chosen],
            [self.names[i] for i in positions],
            [self.sources[i] for i in positions],
        )

    def positions(self, columns: list[str] | None) -> list[int]:
        """Where the named columns are, or what they were encoded as."""
        if columns is None:
            return list(range(len(self.names)))
        require_columns(
            columns, [*self.sources, *self.names], "column", "the features at that step"
        )
        pairs = enumerate(zip(self.names, self.sources, strict=True))
        return [i for i, (name, source) in pairs if name in columns or source in columns]

    def to_frame(self) -> pl.DataFrame:
        seen: dict[str, int] = {}
        names = []
        for name in self.names:
            seen[name] = seen.get(name, 0) + 1
            names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        return pl.DataFrame(dense(self.values), names, orient="row")


def dense(values: Values) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    rows, columns = values.shape
    require_room(rows, columns, "Use a model or step that takes sparse input, or `max_levels`.")
    return values.toarray()


def fits_in_memory(rows: int, columns: int) -> bool:
    """A quarter of the limit, since two cores each hold a matrix and a copy of it."""
    return 8 * rows * columns <= limits.memory_bytes() / 4


def require_room(rows: int, columns: int, advice: str) -> None:
    if not fits_in_memory(rows, columns):
        raise TabmillError(
            f"{rows:,} rows of {columns:,} columns would take {8 * rows * columns / 1e9:,.1f} GB, "
            f"too much for the memory limit (TABMILL_MEMORY). {advice}"
        )


def side_by_side(blocks: Sequence[Values]) -> Values:
    if any(isinstance(block, Sparse) for block in blocks):
        return Sparse.side_by_side([Sparse.of(block) for block in blocks])
    return np.hstack([dense(block) for block in blocks])


def for_scikit(values: Values) -> Any:
    """As scikit-learn takes them: an array, or SciPy's sparse matrix."""
    if isinstance(values, np.ndarray):
        return values
    from scipy import sparse  # Only where scikit-learn is, which brings SciPy.

    return sparse.csr_matrix((values.data, values.indices, values.indptr), values.shape)


def from_scikit(values: Any) -> Values:
    return Sparse.of(values) if hasattr(values, "tocsr") else np.asarray(values, float)
