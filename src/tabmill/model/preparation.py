"""A fitted preparation: typed columns in, an estimator's numbers out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np
import polars as pl

from tabmill.model.amounts import Measured
from tabmill.model.matrix import Matrix, Values, dense
from tabmill.model.rows import Rows
from tabmill.model.sparse import Sparse


class Learned(Protocol):
    def describe(self) -> pl.DataFrame:
        """What was learned, as a table for people."""


class ColumnChange(Learned, Protocol):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame: ...


class Encoder(Learned, Protocol):
    title: ClassVar[str]

    @property
    def names(self) -> list[str]: ...

    def encode(self, rows: Rows) -> Values: ...


class MatrixChange(Learned, Protocol):
    def apply(self, matrix: Matrix) -> Matrix: ...


@dataclass(frozen=True)
class Encoding:
    encoders: list[Encoder]
    sources: list[str]
    """The column behind each output column."""
    stays_dense: bool = True

    def apply(self, rows: Rows) -> Values:
        return self.assemble(rows.height, (encoder.encode(rows) for encoder in self.encoders))

    def assemble(self, rows: int, blocks: Iterator[Values]) -> Values:
        if not self.stays_dense:
            return Sparse.side_by_side([Sparse.of(block) for block in blocks])
        out, start = np.empty((rows, len(self.sources)), order="F"), 0
        for block in blocks:
            out[:, start : start + block.shape[1]] = dense(block)
            start += block.shape[1]
        return out

    def named(self, values: Values) -> Matrix:
        return Matrix(values, [name for e in self.encoders for name in e.names], self.sources)


@dataclass(frozen=True)
class Phase:
    """Column changes, then the encoding into numbers, then matrix changes."""

    columns: list[tuple[str, ColumnChange]]
    encoding: Encoding
    matrices: list[tuple[str, MatrixChange]] = field(default_factory=list)

    def encode(self, rows: Rows) -> Values:
        for _, change in self.columns:
            rows = rows.after(change)
        return self.encoding.apply(rows)

    def apply(self, rows: Rows) -> Matrix:
        matrix = self.encoding.named(self.encode(rows))
        for _, change in self.matrices:
            matrix = change.apply(matrix)
        return matrix


@dataclass(frozen=True)
class Preparation:
    """A fitted recipe. A column step after a matrix step starts another phase."""

    phases: list[Phase]

    def apply(self, given: pl.DataFrame | Rows) -> Values:
        rows = given if isinstance(given, Rows) else Rows(given)
        if len(self.phases) == 1 and not self.phases[0].matrices:
            return self.phases[0].encode(rows)  # Naming the columns would slow one row down.
        return self.named(rows).values

    def named(self, given: pl.DataFrame | Rows) -> Matrix:
        rows = given if isinstance(given, Rows) else Rows(given)
        for phase in self.phases[:-1]:
            rows = Rows(phase.apply(rows).to_frame())
        return self.phases[-1].apply(rows)

    def unread(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """By column, the amounts in a unit that is not known."""
        measures = [change for _, change in self.phases[0].columns if isinstance(change, Measured)]
        return {n: cells for m in measures for n, cells in m.unread(frame).items() if len(cells)}

    def describe(self) -> list[tuple[str, pl.DataFrame]]:
        """What each step learned. Encoders of one kind share a table."""
        tables = []
        for phase in self.phases:
            kinds: dict[str, list[pl.DataFrame]] = {}
            for encoder in phase.encoding.encoders:
                kinds.setdefault(encoder.title, []).append(encoder.describe())
            tables += [(name, change.describe()) for name, change in phase.columns]
            tables += [
                (kind, pl.concat(each, how="vertical_relaxed")) for kind, each in kinds.items()
            ]
            tables += [(name, change.describe()) for name, change in phase.matrices]
        return [(name, table) for name, table in tables if table.height]
