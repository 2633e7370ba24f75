"""Steps that keep some columns and drop the rest."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression

from tabmill.errors import TabmillError
from tabmill.families import FAMILIES
from tabmill.families.family import Shape
from tabmill.prepare.matrix import Matrix, Values, dense
from tabmill.prepare.packed import Packed
from tabmill.prepare.step import Context, MatrixStep

Facts = dict[str, list[Any]]
_SELECTION_ROWS = 20_000
_BACKWARD_FITS = 2_000
_BACKWARD_ROWS = 1_500


@dataclass(frozen=True)
class Selected(Packed):
    kept: np.ndarray
    facts: Facts

    def apply(self, matrix: Matrix) -> Matrix:
        return matrix.take(self.kept.tolist())

    def describe(self) -> pl.DataFrame:
        return pl.DataFrame(self.facts)


class Selection(MatrixStep):
    @abstractmethod
    def choose(self, matrix: Matrix, context: Context) -> tuple[np.ndarray, Facts]:
        """A mask of the columns to keep, and how it was reached."""

    def learn(self, matrix: Matrix, context: Context) -> Selected:
        positions = np.array(matrix.positions(self.columns))
        keep, facts = self.choose(matrix.take(positions.tolist()), context)
        return Selected(np.setdiff1d(np.arange(len(matrix.names)), positions[~keep]), facts)


def _sample(matrix: Matrix, context: Context, rows: int) -> tuple[Values, np.ndarray]:
    if len(context.y) <= rows:
        return matrix.values, context.y
    context.notes.append(f"Columns are selected on a sample of {rows:,} rows, to bound the time.")
    chosen = np.sort(np.random.default_rng(context.seed).permutation(len(context.y))[:rows])
    return matrix.values[chosen], context.y[chosen]


def _by_weight(matrix: Matrix, weights: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, Facts]:
    keep[weights.argmax()] = True
    order = np.argsort(-weights, kind="stable")[:200]
    names = [matrix.names[i] for i in order]
    return keep, {"column": names, "weight": weights[order].tolist(), "kept": keep[order].tolist()}


class SelectL1(Selection):
    """Keeps the columns to which an L1-penalized linear model gives any weight."""

    C: float = Field(0.1, gt=0, description="For classes: smaller keeps fewer.")
    alpha: float = Field(0.01, gt=0, description="For a number, standardized: larger keeps fewer.")

    def choose(self, matrix: Matrix, context: Context) -> tuple[np.ndarray, Facts]:
        x, y = _sample(matrix, context, _SELECTION_ROWS)
        if context.classes:
            model = LogisticRegression(
                C=self.C, l1_ratio=1, solver="saga", tol=1e-3, random_state=context.seed
            )
        else:
            model, y = Lasso(self.alpha), y / (y.std() or 1)
        weights = np.abs(np.atleast_2d(model.fit(x, y).coef_)).sum(axis=0)
        return _by_weight(matrix, weights, weights > 1e-5)


class SelectForest(Selection):
    """Keeps the columns that a random forest finds important."""

    n_features: int | None = Field(None, ge=1, description="Keep this many.")
    threshold: float | None = Field(
        None, ge=0, description="Or those above this; by default the mean."
    )
    n_estimators: int = Field(100, ge=1)

    def choose(self, matrix: Matrix, context: Context) -> tuple[np.ndarray, Facts]:
        kind = RandomForestClassifier if context.classes else RandomForestRegressor
        forest = kind(self.n_estimators, max_features="sqrt", random_state=context.seed)
        weights = forest.fit(*_sample(matrix, context, _SELECTION_ROWS)).feature_importances_
        if self.n_features:
            keep = np.argsort(np.argsort(-weights, kind="stable")) < self.n_features
        else:
            keep = weights >= (weights.mean() if self.threshold is None else self.threshold)
        return _by_weight(matrix, weights, keep)


class SelectBackward(Selection):
    """Sequential backward selection: drops, one at a time, the column that is missed least.

    It scores on a held-out quarter of the training rows, by accuracy or R². Where one at a time
    would take too many fits, it drops several a round and says so.
    """

    n_features: int | None = Field(None, ge=1, description="By default, half.")
    estimator: str = Field("ridge", description="The model family that judges.")

    def choose(self, matrix: Matrix, context: Context) -> tuple[np.ndarray, Facts]:
        x, y = _sample(matrix, context, _BACKWARD_ROWS)
        width = x.shape[1]
        if width > 300:
            raise TabmillError(
                f"{width:,} columns are too many to try one by one. Put `select_l1` first."
            )
        if self.estimator not in FAMILIES:
            raise TabmillError(f'"{self.estimator}" is not a model family.')
        x, wanted = dense(x), min(self.n_features or max(1, width // 2), width)
        held = np.random.default_rng(context.seed).permutation(len(y)) % 4 == 0
        shape = Shape(len(y), width, context.classes)
        judge = FAMILIES[self.estimator].build({}, shape, context.seed, context.notes)

        def score(columns: list[int]) -> float:
            fitted = judge.fit(x[~held][:, columns], y[~held])
            return float(fitted.score(x[held][:, columns], y[held]))

        affordable = _BACKWARD_FITS if self.estimator in ("ridge", "linear", "knn", "tree") else 300
        stride = -(-(width + wanted) * (width - wanted) // (2 * affordable)) or 1
        if stride > 1:
            context.notes.append(
                f"select_backward drops {stride} columns a round, to bound the time."
            )
        kept = list(range(width))
        path: Facts = {"columns left": [], "dropped": [], "score": []}
        while len(kept) > wanted:
            scores = {i: score([j for j in kept if j != i]) for i in kept}
            for worst in sorted(kept, key=lambda i: -scores[i])[: min(stride, len(kept) - wanted)]:
                kept.remove(worst)
                for column, fact in zip(
                    path.values(), (len(kept), matrix.names[worst], scores[worst]), strict=True
                ):
                    column.append(fact)
        return np.isin(np.arange(width), kept), path
