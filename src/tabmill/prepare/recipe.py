"""A recipe runs the user's steps in order, and the automatic treatment wherever it is needed."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tabmill.errors import TabmillError, counted, naming
from tabmill.families.view import SCALED, View
from tabmill.model.columns import Rescaled
from tabmill.model.matrix import Values
from tabmill.model.preparation import ColumnChange, Phase, Preparation
from tabmill.notes import Note
from tabmill.prepare.automatic import learn_encoding
from tabmill.prepare.parsing import DateParts, Units
from tabmill.prepare.step import (
    ColumnStep,
    Context,
    EncodingStep,
    MakingStep,
    MatrixStep,
    Step,
)


class Prepared(NamedTuple):
    preparation: Preparation
    values: Values
    """The rows to fit a model on. A step may have left some out."""
    y: np.ndarray
    notes: list[Note]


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

    def fit(self, frame: pl.DataFrame, context: Context) -> Prepared:
        steps, phases, view = list(self.steps), [], self._view
        notes: list[Note] = []
        while True:
            phase, values, context = _learn_columns(steps, frame, view, context)
            phases.append(phase)
            if not steps:
                return Prepared(Preparation(phases), values, context.y, notes)
            matrix = phase.encoding.named(values)
            while steps and isinstance(step := steps[0][1], MatrixStep):
                name, _ = steps.pop(0)
                with naming(f"step {name}"):
                    change, shortcuts = step.learn(matrix, context)
                    matrix = change.apply(matrix)
                phase.matrices.append((name, change))
                notes += shortcuts
            if not steps:
                return Prepared(Preparation(phases), matrix.values, context.y, notes)
            frame, view = matrix.to_frame(), replace(view, scale=False, integer_levels=False)


def _learn_columns(
    steps: list[tuple[str, Any]], frame: pl.DataFrame, view: View, context: Context
) -> tuple[Phase, Values, Context]:
    """Takes steps off the list up to the first matrix step, then encodes what is left."""
    changes: list[tuple[str, ColumnChange]] = []
    encodings: dict[str, EncodingStep] = {}
    making: dict[str, MakingStep] = {}

    def run(name: str, step: ColumnStep) -> None:
        nonlocal frame, context
        changes.append((name, change := step.learn(frame, context)))
        rows = step.training_rows(frame)
        frame = change.apply(frame)
        if rows is not None and not rows.all():
            if rows.sum() < 2:
                raise TabmillError(f"it leaves {counted(int(rows.sum()), 'row')} to learn from.")
            frame, context = frame.filter(rows), context.take(rows.to_numpy())

    while steps and not isinstance(steps[0][1], MatrixStep):
        name, step = steps.pop(0)
        with naming(f"step {name}"):
            if isinstance(step, EncodingStep):
                encodings = (
                    dict.fromkeys(step.chosen(frame), step)
                    | encodings
                    | dict.fromkeys(step.columns or [], step)
                )
            elif isinstance(step, MakingStep):
                making.setdefault(name, step)
            else:
                run(name, step)
    for automatic in (DateParts(), Units()):
        if columns := [name for name in automatic.chosen(frame) if name not in encodings]:
            run(f"automatic {type(automatic).__name__}", type(automatic)(columns=columns))
    crossed = []
    for name, step in making.items():
        with naming(f"step {name}"):
            made, crosses = step.learn(frame, context)
        changes.append((name, made))
        frame, crossed = made.apply(frame), [crosses] if crosses else []
    scaled = {
        name for _, change in changes if isinstance(change, Rescaled) for name in change.columns
    }
    encoding, values = learn_encoding(frame, view, context, encodings, scaled, crossed)
    if not values.shape[1]:
        raise TabmillError("the steps leave no column to learn from.")
    return Phase(changes, encoding), values, context
