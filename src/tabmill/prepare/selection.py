"""Steps that keep some columns and drop the rest."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression

from tabmill.errors import TabmillError
from tabmill.families import FAMILIES
from tabmill.families.family import Shape
from tabmill.model.matrix import Matrix, dense, for_scikit
from tabmill.model.transforms import Facts, Selected
from tabmill.notes import Note
from tabmill.prepare.step import Context, MatrixStep

_BACKWARD_FITS = 2_000


class Choice(NamedTuple):
    keep: np.ndarray
    """A mask of the columns."""
    facts: Facts
    notes: tuple[Note, ...] = ()


class Selector(MatrixStep):
    most_rows: ClassVar[int] = 20_000

    @abstractmethod
    def choose(self, matrix: Matrix, context: Context) -> Choice: ...

    def learn(self, matrix: Matrix, context: Context) -> tuple[Selected, list[Note]]:
        positions, notes = np.array(matrix.positions(self.columns)), []
        own = matrix.take(positions.tolist())
        if len(context.y) > self.most_rows:
            rng = np.random.default_rng(context.seed)
            rows = np.sort(rng.permutation(len(context.y))[: self.most_rows])
            own, context = replace(own, values=own.values[rows]), context.take(rows)
            said = f"Columns are selected on a sample of {len(rows):,} rows, to bound the time."
            notes.append(Note("sampled", said))
        choice = self.choose(own, context)
        kept = np.setdiff1d(np.arange(len(matrix.names)), positions[~choice.keep])
        return Selected(kept, choice.facts), [*notes, *choice.notes]


def _by_weight(matrix: Matrix, weights: np.ndarray, keep: np.ndarray) -> Choice:
    keep[weights.argmax()] = True
    order = np.argsort(-weights, kind="stable")[:200]
    names = [matrix.names[i] for i in order]
    return Choice(
        keep, {"column": names, "weight": weights[order].tolist(), "kept": keep[order].tolist()}
    )


class SelectL1(Selector):
    """Keeps the columns to which an L1-penalized linear model gives any weight."""

    C: float = Field(0.1, gt=0, description="For classes: smaller keeps fewer.")
    alpha: float = Field(0.01, gt=0, description="For a number, standardized: larger keeps fewer.")

    def choose(self, matrix: Matrix, context: Context) -> Choice:
        x, y = for_scikit(matrix.values), context.y
        if context.classes:
            model = LogisticRegression(
                C=self.C, l1_ratio=1, solver="saga", tol=1e-3, random_state=context.seed
            )
        else:
            model, y = Lasso(self.alpha), y / (y.std() or 1)
        weights = np.abs(np.atleast_2d(model.fit(x, y).coef_)).sum(axis=0)
        return _by_weight(matrix, weights, weights > 1e-5)


class SelectForest(Selector):
    """Keeps the columns that a random forest finds important."""

    n_features: int | None = Field(None, ge=1, description="Keep this many.")
    threshold: float | None = Field(
        None, ge=0, description="Or those above this; by default the mean."
    )
    n_estimators: int = Field(100, ge=1)

    def choose(self, matrix: Matrix, context: Context) -> Choice:
        kind = RandomForestClassifier if context.classes else RandomForestRegressor
        forest = kind(self.n_estimators, max_features="sqrt", random_state=context.seed)
        weights = forest.fit(for_scikit(matrix.values), context.y).feature_importances_
        if self.n_features:
            keep = np.argsort(np.argsort(-weights, kind="stable")) < self.n_features
        else:
            keep = weights >= (weights.mean() if self.threshold is None else self.threshold)
        return _by_weight(matrix, weights, keep)


class SelectBackward(Selector):
    """Sequential backward selection: drops, one at a time, the column that is missed least.

    It scores on a held-out quarter of the training rows, by accuracy or R². Where one at a time
    would take too many fits, it drops several a round and says so.
    """

    most_rows: ClassVar[int] = 1_500
    n_features: int | None = Field(None, ge=1, description="By default, half.")
    estimator: str = Field("ridge", description="The model family that judges.")

    def choose(self, matrix: Matrix, context: Context) -> Choice:
        y, width = context.y, len(matrix.names)
        if width > 300:
            raise TabmillError(
                f"{width:,} columns are too many to try one by one. Put `select_l1` first."
            )
        if self.estimator not in FAMILIES:
            raise TabmillError(f'"{self.estimator}" is not a model family.')
        x, wanted = dense(matrix.values), min(self.n_features or max(1, width // 2), width)
        held = np.random.default_rng(context.seed).permutation(len(y)) % 4 == 0
        shape = Shape(len(y), width, context.classes)
        judge = FAMILIES[self.estimator].build({}, shape, context.seed).estimator

        def score(columns: list[int]) -> float:
            fitted = judge.fit(x[~held][:, columns], y[~held])
            return float(fitted.score(x[held][:, columns], y[held]))

        affordable = _BACKWARD_FITS if self.estimator in ("ridge", "linear", "knn", "tree") else 300
        at_once = -(-(width + wanted) * (width - wanted) // (2 * affordable)) or 1
        kept = list(range(width))
        path: Facts = {"columns left": [], "dropped": [], "score": []}
        while len(kept) > wanted:
            scores = {i: score([j for j in kept if j != i]) for i in kept}
            for worst in sorted(kept, key=lambda i: -scores[i])[: min(at_once, len(kept) - wanted)]:
                kept.remove(worst)
                for column, fact in zip(
                    path.values(), (len(kept), matrix.names[worst], scores[worst]), strict=True
                ):
                    column.append(fact)
        note = Note(
            "approximated", f"select_backward drops {at_once} columns a round, to bound the time."
        )
        return Choice(np.isin(np.arange(width), kept), path, (note,) if at_once > 1 else ())
