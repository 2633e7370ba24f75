"""The two tasks of a search: prepare one fold, and fit some candidates on it."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tabmill.convert.estimators import Converter
from tabmill.errors import TabmillError, naming
from tabmill.families.family import Estimator, Problem, Shape, output
from tabmill.families.linear import DUMMY
from tabmill.fit.candidate import Candidate
from tabmill.fit.dataset import Dataset
from tabmill.metrics import METRICS
from tabmill.model.fitted import Member, TargetScale
from tabmill.model.matrix import dense, for_scikit, from_scikit
from tabmill.model.preparation import Preparation
from tabmill.notes import Note
from tabmill.prepare.imbalance import rebalance
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context
from tabmill.split.folds import Fold

# A short fit is often the point, and the leaderboard shows what it scored.
warnings.filterwarnings("ignore", category=ConvergenceWarning)


@dataclass(frozen=True)
class PreparedFold:
    preparation: Preparation
    problem: Problem
    y_valid: np.ndarray
    notes: list[Note]


@dataclass(frozen=True)
class Fitted:
    """An estimator as its library left it, which can still be cut back or learn more."""

    estimator: Estimator
    scale: TargetScale
    shape: Shape
    sparse: bool

    def as_member(self, rounds: int | None = None) -> Member:
        """Its plain form, after the first `rounds` if it has grown by checkpoints."""
        if rounds and hasattr(self.estimator, "keep"):
            self.estimator.keep(rounds)
        plain = Converter().estimator(
            self.estimator, self.shape.columns, self.sparse, self.shape.classes
        )
        return Member(plain, self.scale)


@dataclass(frozen=True)
class Fit:
    outputs: list[np.ndarray]
    """Predictions for the validation rows: one set, or one for each checkpoint reached."""
    seconds: float
    notes: list[Note]
    fitted: Fitted | None = None


def prepare_fold(data: Dataset, fold: Fold, recipe: Recipe, seed: int) -> PreparedFold:
    train = data.take(fold.train)
    context = Context(train.y, data.classes, train.groups, seed)
    with refusals():
        preparation, x, y, notes = recipe.fit(train.frame, context)
    problem = Problem(
        for_scikit(x), y, None, for_scikit(preparation.apply(data.frame[fold.valid])), data.classes
    )
    return PreparedFold(preparation, problem, data.y[fold.valid], notes)


def fit_group(prepared: PreparedFold, group: list[Candidate], seed: int, keep: bool) -> list[Fit]:
    """Fit candidates that share their work. With `keep`, each fit holds its model."""
    start, first, problem = time.perf_counter(), group[0], prepared.problem
    kind = first.family if len(np.unique(problem.y)) > 1 else DUMMY
    with naming(f"model {first.family_name}"), refusals():
        shape = Shape(len(problem.y), problem.x.shape[1], problem.classes)
        built = [kind.build(c.params if kind is not DUMMY else {}, shape, seed) for c in group]
        estimators = [each.estimator for each in built]
        problem, scale = _posed_for(first, estimators[0], problem, seed)
        members = [Fitted(each, scale, shape, sparse.issparse(problem.x)) for each in estimators]
        shared = kind.shortcut.run(estimators, problem) if kind.shortcut and not keep else None
        if shared is not None:
            outputs = [[scale.back(found)] for found in shared]
        else:
            outputs = [
                _fit(member, problem, prepared.y_valid, c.checkpoints if kind is not DUMMY else [])
                for member, c in zip(members, group, strict=True)
            ]
    seconds = (time.perf_counter() - start) / len(group)
    return [
        Fit(found, seconds, [*prepared.notes, *each.notes], member if keep else None)
        for found, each, member in zip(outputs, built, members, strict=True)
    ]


def _posed_for(
    candidate: Candidate, estimator: Estimator, problem: Problem, seed: int
) -> tuple[Problem, TargetScale]:
    """The fold as this estimator takes it, and how to bring its outputs back."""
    if sparse.issparse(problem.x) and not get_tags(estimator).input_tags.sparse:
        problem = replace(
            problem, x=dense(from_scikit(problem.x)), x_valid=dense(from_scikit(problem.x_valid))
        )
    if not problem.classes:
        scale = TargetScale.of_numbers(
            problem.y, candidate.log_target, candidate.family.scales_target
        )
        return replace(problem, y=scale.forward(problem.y)), scale
    if not (method := candidate.imbalance):
        return problem, TargetScale()
    if method == "class_weight" and not _takes_weights(estimator):
        method = "upsample"
    x, y, weights = rebalance(method, problem.x, problem.y, seed)
    shares = np.bincount(problem.y, minlength=problem.classes) / len(problem.y)
    return replace(problem, x=x, y=y, weights=weights), TargetScale(priors=shares)


def _takes_weights(estimator: Estimator) -> bool:
    if members := getattr(estimator, "estimators", None):
        return all(_takes_weights(member) for _, member in members)
    return not isinstance(estimator, Pipeline) and bool(
        has_fit_parameter(estimator, "sample_weight")
    )


def _fit(
    member: Fitted, problem: Problem, y_valid: np.ndarray, checkpoints: list[int]
) -> list[np.ndarray]:
    """Fitting goes well past this fold's best checkpoint, so that all folds can share one."""
    if not checkpoints:
        found = output(problem.fit(member.estimator), problem.x_valid, problem.classes)
        return [member.scale.back(found)]
    loss = METRICS["log_loss" if problem.classes else "mse"]
    outputs, losses = [], []
    for rounds, found in zip(
        checkpoints, problem.grow(member.estimator, checkpoints), strict=False
    ):
        outputs.append(member.scale.back(found))
        losses.append(loss.score(y_valid, outputs[-1]))
        if rounds >= 1.7 * checkpoints[int(np.argmin(losses))] + 6 * checkpoints[0]:
            break
    return outputs


@contextmanager
def refusals() -> Iterator[None]:
    """scikit-learn refuses a bad parameter or unfit data with a ValueError that says why."""
    try:
        yield
    except ValueError as error:
        raise TabmillError(str(error).splitlines()[0]) from error
