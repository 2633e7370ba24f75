"""The two tasks of a search: prepare one fold, and fit some candidates on it."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tabmill.errors import TabmillError, naming
from tabmill.families import family
from tabmill.families.family import Estimator, Family, Params, Problem, Shape, output
from tabmill.families.linear import DUMMY
from tabmill.families.view import View
from tabmill.fit.dataset import Dataset
from tabmill.metrics import METRICS
from tabmill.model.fitted import Member, TargetScale
from tabmill.prepare import STEPS
from tabmill.prepare.imbalance import Imbalance, rebalance
from tabmill.prepare.matrix import dense
from tabmill.prepare.recipe import Preparation, Recipe
from tabmill.prepare.step import Context
from tabmill.split.folds import Fold

# A short fit is often the point, and the leaderboard shows what it scored.
warnings.filterwarnings("ignore", category=ConvergenceWarning)


@dataclass(frozen=True)
class Candidate:
    family_name: str
    params: Params
    recipe: Recipe
    label: str
    imbalance: Imbalance | None = None
    log_target: bool = False
    checkpoints: list[int] = field(default_factory=list)
    """Round counts at which it is scored, until it stops improving."""
    cost: float = 1.0

    @cached_property
    def family(self) -> Family:
        return family(self.family_name)

    def to_json(self) -> dict[str, Any]:
        steps = [(name, step.model_dump()) for name, step in self.recipe.steps]
        return self.__getstate__() | {"recipe": [steps, asdict(self.recipe.view)]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Candidate":
        steps, view = stored["recipe"]
        recipe = Recipe(
            tuple((name, STEPS[name](**options)) for name, options in steps), View(**view)
        )
        return replace(cls(**stored), recipe=recipe)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "family"}

    @property
    def shares_with(self) -> str:
        """Equal for candidates that the family's shortcut can score together."""
        shared = (
            self.family.shortcut.params if self.family.shortcut and not self.checkpoints else None
        )
        own = (
            self.label
            if shared is None
            else {k: v for k, v in self.params.items() if k not in shared}
        )
        return repr((self.family_name, self.recipe.key, self.log_target, own))


@dataclass(frozen=True)
class Prepared:
    preparation: Preparation
    problem: Problem
    y_valid: np.ndarray
    notes: list[str]


@dataclass(frozen=True)
class Fit:
    outputs: list[np.ndarray]
    """Predictions for the validation rows: one set, or one for each checkpoint reached."""
    seconds: float
    notes: list[str]
    member: Member | None = None


def prepare_fold(data: Dataset, fold: Fold, recipe: Recipe, seed: int) -> Prepared:
    train = data.take(fold.train)
    context = Context(train.y, data.classes, train.units, seed)
    with refusals():
        preparation, x, y = recipe.fit(train.frame, context)
    problem = Problem(x, y, None, preparation.apply(data.frame[fold.valid]), data.classes)
    return Prepared(preparation, problem, data.y[fold.valid], context.notes)


def fit_group(prepared: Prepared, group: list[Candidate], seed: int, keep: bool) -> list[Fit]:
    """Fit candidates that share their work. With `keep`, each fit holds its model."""
    start, first, notes = time.perf_counter(), group[0], list(prepared.notes)
    problem = prepared.problem
    kind = first.family if len(np.unique(problem.y)) > 1 else DUMMY
    with naming(f"model {first.family_name}"), refusals():
        shape = Shape(len(problem.y), problem.x.shape[1], problem.classes)
        estimators = [
            kind.build(c.params if kind is not DUMMY else {}, shape, seed, notes) for c in group
        ]
        problem, scale = _posed_for(first, estimators[0], problem, seed)
        members = [Member(estimator, scale, problem.classes) for estimator in estimators]
        shared = kind.shortcut.run(estimators, problem) if kind.shortcut and not keep else None
        if shared is not None:
            outputs = [[scale.back(found)] for found in shared]
        else:
            schedules = (c.checkpoints if kind is not DUMMY else [] for c in group)
            pairs = zip(members, schedules, strict=True)
            outputs = [
                _fit(member, problem, prepared.y_valid, checkpoints)
                for member, checkpoints in pairs
            ]
    seconds = (time.perf_counter() - start) / len(group)
    return [
        Fit(found, seconds, notes, member if keep else None)
        for found, member in zip(outputs, members, strict=True)
    ]


def _posed_for(
    candidate: Candidate, estimator: Estimator, problem: Problem, seed: int
) -> tuple[Problem, TargetScale]:
    """The fold as this estimator takes it, and how to bring its outputs back."""
    if sparse.issparse(problem.x) and not get_tags(estimator).input_tags.sparse:
        problem = replace(problem, x=dense(problem.x), x_valid=dense(problem.x_valid))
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
    member: Member, problem: Problem, y_valid: np.ndarray, checkpoints: list[int]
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
