"""Ensembles of other families: voting, bagging and AdaBoost."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import ensemble
from sklearn.tree import BaseDecisionTree

from tabmill.errors import TabmillError, suggest
from tabmill.families.family import Estimator, Family, Params, Problem, Shape, Shortcut
from tabmill.families.trees import size_cost
from tabmill.model.probabilities import all_classes


def _member(entry: str | Params, shape: Shape) -> tuple[str, Estimator]:
    """A family's name, or a mapping from one name to its parameters."""
    from tabmill.families import FAMILIES  # The registry imports this module.

    named: Params = entry if isinstance(entry, dict) else {entry: {}}
    [(name, params)] = named.items()
    if name not in FAMILIES:
        raise TabmillError(f'unknown model "{name}". {suggest(str(name), FAMILIES)}')
    return name, FAMILIES[name].build(params or {}, shape, 0).estimator


def _with_member(params: Params, shape: Shape, default: Callable[[Shape], Params]) -> Params:
    return params | {"estimator": _member(params.get("estimator", default(shape)), shape)[1]}


def _with_members(params: Params, shape: Shape) -> Params:
    default = ["linear", {"tree": {"max_depth": 4}}, "knn"]
    members = [_member(entry, shape) for entry in params.get("estimators", default)]
    names = [name for name, _ in members]
    distinct = [
        (n if names.count(n) == 1 else f"{n}_{i + 1}", m) for i, (n, m) in enumerate(members)
    ]
    if shape.classes and params.get("voting", "soft") == "soft":
        for name, member in distinct:
            if not hasattr(member, "predict_proba"):
                raise TabmillError(
                    f'"{name}" gives no probabilities to average. Set `voting: hard`.'
                )
    return params | {"estimators": distinct}


def _stages(boosters: list[Estimator], problem: Problem) -> list[np.ndarray]:
    if isinstance(boosters[0].estimator, BaseDecisionTree):  # Or each would convert for itself.
        problem = replace(problem, x=problem.x.astype("f4"), x_valid=problem.x_valid.astype("f4"))
    longest = problem.fit(max(boosters, key=lambda booster: booster.n_estimators))
    last = len(longest.estimators_)  # A perfect fit ends the boosting early.
    sizes = [min(booster.n_estimators, last) for booster in boosters]
    stages = longest.staged_predict_proba if problem.classes else longest.staged_predict
    found = {size: stage for size, stage in enumerate(stages(problem.x_valid), 1) if size in sizes}
    if not problem.classes:
        return [found[size] for size in sizes]
    return [all_classes(found[size], longest.classes_, problem.classes) for size in sizes]


VOTE = Family(
    "A `voting: soft` or `hard` vote of the families in `estimators`, with optional `weights`.",
    partial(ensemble.VotingClassifier, [], voting="soft"),
    partial(ensemble.VotingRegressor, []),
    translate=_with_members,
    lists=frozenset({"estimators", "weights"}),
)
BAGGING = Family(
    "The mean of one `estimator` family, a tree by default, over bootstrap samples.",
    partial(ensemble.BaggingClassifier, n_estimators=50),
    partial(ensemble.BaggingRegressor, n_estimators=50),
    {"max_samples": [0.5, 1.0]},
    translate=partial(_with_member, default=lambda shape: {"tree": {}}),
    cost=size_cost,
)
ADABOOST = Family(
    "AdaBoost over one `estimator` family, a shallow tree by default.",
    ensemble.AdaBoostClassifier,
    ensemble.AdaBoostRegressor,
    {"n_estimators": [50, 100, 200], "learning_rate": [0.3, 1.0]},
    shortcut=Shortcut(frozenset({"n_estimators"}), _stages),
    translate=partial(
        _with_member, default=lambda s: {"tree": {"max_depth": 1 if s.classes else 3}}
    ),
    calibrate=True,
    cost=size_cost,
)
