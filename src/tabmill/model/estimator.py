"""A fitted estimator as an ONNX graph: prepared rows in, (rows, outputs) out."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tabmill.model.matrix import Values, dense
from tabmill.model.runtime import open_session
from tabmill.model.scikit import Scikit, class_scores
from tabmill.model.sparse import Sparse

DENSE = "x"
ROWS, COLUMNS, VALUES, HEIGHT = SPARSE = ("rows", "columns", "values", "height")
"""The inputs of a graph that was fitted on sparse rows."""


@dataclass(frozen=True)
class Feed:
    """An input of the graph that a scikit-learn member computes, for want of an ONNX form."""

    member: Scikit
    gives: Literal["predictions", "class_scores"]
    columns: np.ndarray | None = None

    def compute(self, x: Values) -> np.ndarray:
        rows, fitted = self.member.taking(x), self.member.fitted
        rows = rows if self.columns is None else rows[:, self.columns]
        found = fitted.predict(rows) if self.gives == "predictions" else class_scores(fitted, rows)
        return np.ascontiguousarray(found, float).reshape(x.shape[0], -1)


@dataclass(frozen=True)
class Estimator:
    onnx: bytes
    inputs: list[str]
    batch_rows: int
    """Rows for one call, few enough that the graph's widest tensor stays small."""
    feeds: dict[str, Feed] = field(default_factory=dict)
    holds_rows: bool = False
    """Whether the graph keeps prepared training rows, as a kernel does."""

    @cached_property
    def _session(self) -> Any:
        return open_session(self.onnx)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def predict(self, x: Values) -> np.ndarray:
        step = self.batch_rows
        if x.shape[0] > step:
            return np.vstack([self.predict(x[i : i + step]) for i in range(0, x.shape[0], step)])
        given = {name: feed.compute(x) for name, feed in self.feeds.items()}
        if DENSE in self.inputs:
            given[DENSE] = np.ascontiguousarray(dense(x), float)
        if VALUES in self.inputs:
            rows = Sparse.of(x)
            given |= {ROWS: rows.rows, COLUMNS: rows.indices.astype(np.int64), VALUES: rows.data}
            given[HEIGHT] = np.array(rows.shape[:1], np.int64)
        found: np.ndarray = self._session.run(None, given)[0]
        return found
