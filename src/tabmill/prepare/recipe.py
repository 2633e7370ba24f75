"""A recipe runs the user's steps in order, and the automatic treatment wherever it is needed."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from tabmill.errors import TabmillError, counted, naming
from tabmill.families.view import SCALED, View
from tabmill.prepare.automatic import Encoding, learn_encoding
from tabmill.prepare.matrix import Matrix, Values
from tabmill.prepare.parsing import DateParts, Measured, Units
from tabmill.prepare.scaling import Rescaled
from tabmill.prepare.step import (
    ColumnChange,
    ColumnStep,
    Context,
    EncodingStep,
    MatrixChange,
    MatrixStep,
    Step,
)


@dataclass(frozen=True)
class Phase:
    """Column changes, then the encoding into numbers, then matrix changes."""

    columns: list[tuple[str, ColumnChange]]
    encoding: Encoding
    matrices: list[tuple[str, MatrixChange]] = field(default_factory=list)

    def encode(self, frame: pl.DataFrame) -> Values:
        for _, change in self.columns:
            frame = change.apply(frame)
        return self.encoding.apply(frame)

    def apply(self, frame: pl.DataFrame) -> Matrix:
        matrix = self.encoding.named(self.encode(frame))
        for _, change in self.matrices:
            matrix = change.apply(matrix)
        return matrix


@dataclass(frozen=True)
class Preparation:
    """A fitted recipe. A column step after a matrix step starts another phase."""

    phases: list[Phase]

    def apply(self, frame: pl.DataFrame) -> Values:
        if len(self.phases) == 1 and not self.phases[0].matrices:
            return self.phases[0].encode(frame)  # Naming the columns would slow one row down.
        return self.named(frame).values

    def named(self, frame: pl.DataFrame) -> Matrix:
        for phase in self.phases[:-1]:
            frame = phase.apply(frame).to_frame()
        return self.phases[-1].apply(frame)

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


@dataclass(frozen=True)
class Recipe:
    steps: tuple[tuple[str, Step], ...] = ()
    view: View = SCALED

    @property
    def key(self) -> str:
        """Equal for recipes that prepare a fold alike."""
        return repr((self.steps, self._view))

    @property
    def _view(self) -> View:
        needs_numbers = any(isinstance(step, MatrixStep) for _, step in self.steps)
        return self.view if not needs_numbers or self.view.scale else SCALED

    def fit(self, frame: pl.DataFrame, context: Context) -> tuple[Preparation, Values, np.ndarray]:
        """The preparation, and the rows to fit a model on with their target."""
        steps, phases = list(self.steps), []
        view = self._view
        while True:
            phase, values, context = _learn_columns(steps, frame, view, context)
            phases.append(phase)
            if not steps:
                return Preparation(phases), values, context.y
            matrix = phase.encoding.named(values)
            while steps and isinstance(step := steps[0][1], MatrixStep):
                name, _ = steps.pop(0)
                with naming(f"step {name}"):
                    phase.matrices.append((name, change := step.learn(matrix, context)))
                    matrix = change.apply(matrix)
            if not steps:
                return Preparation(phases), matrix.values, context.y
            frame, view = matrix.to_frame(), replace(view, scale=False, integer_levels=False)


def _learn_columns(
    steps: list[tuple[str, Any]], frame: pl.DataFrame, view: View, context: Context
) -> tuple[Phase, Values, Context]:
    """Takes steps off the list up to the first matrix step, then encodes what is left."""
    changes: list[tuple[str, ColumnChange]] = []
    encodings: dict[str, EncodingStep] = {}

    def run(name: str, step: ColumnStep) -> None:
        nonlocal frame, context
        changes.append((name, change := step.learn(frame, context)))
        rows = step.training_rows(frame)
        frame = change.apply(frame)
        if rows is not None and not rows.all():
            if rows.sum() < 2:
                raise TabmillError(f"it leaves {counted(int(rows.sum()), 'row')} to learn from.")
            frame, kept = frame.filter(rows), rows.to_numpy()
            context = replace(context, y=context.y[kept], units=context.units[kept])

    while steps and not isinstance(steps[0][1], MatrixStep):
        name, step = steps.pop(0)
        with naming(f"step {name}"):
            if isinstance(step, EncodingStep):
                encodings = (
                    dict.fromkeys(step.chosen(frame), step)
                    | encodings
                    | dict.fromkeys(step.columns or [], step)
                )
            else:
                run(name, step)
    for automatic in (DateParts(), Units()):
        if columns := [name for name in automatic.chosen(frame) if name not in encodings]:
            run(f"automatic {type(automatic).__name__}", type(automatic)(columns=columns))
    scaled = {
        name for _, change in changes if isinstance(change, Rescaled) for name in change.columns
    }
    encoding, values = learn_encoding(frame, view, context, encodings, scaled)
    if not values.shape[1]:
        raise TabmillError("the steps leave no column to learn from.")
    return Phase(changes, encoding), values, context
