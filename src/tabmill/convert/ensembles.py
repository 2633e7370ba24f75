"""Estimators that are made of others. Each takes the function that converts a member."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tabmill.convert import kernels
from tabmill.convert.graph import DOUBLE, Graph, Input, NoFormError
from tabmill.convert.outputs import Output, row_sums, spread_over

Convert = Callable[[Any, Input], Output]


def _average(graph: Graph, tensors: list[str], weights: Any = None) -> str:
    shares = np.ones(len(tensors)) if weights is None else np.asarray(weights, float)
    terms = [t if s == 1 else graph.add("Mul", t, s) for t, s in zip(tensors, shares, strict=False)]
    return graph.add("Div", graph.add("Sum", *terms), shares.sum())


def _ballots(member: Any, found: Output, graph: Graph, classes: np.ndarray) -> str:
    own = found.ballots(graph, len(member.classes_))
    return spread_over(graph, own, np.searchsorted(classes, member.classes_), len(classes))


def vote(model: Any, rows: Input, convert: Convert) -> Output:
    graph, hard = rows.graph, getattr(model, "voting", None) == "hard"
    outputs = [convert(member, rows) for member in model.estimators_]
    tensors = [o.ballots(graph, len(model.classes_)) if hard else o.values for o in outputs]
    return Output(_average(graph, tensors, model.weights), has_probabilities=not hard)


def bagging(model: Any, rows: Input, convert: Convert) -> Output:
    graph, tensors = rows.graph, []
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        found = convert(member, rows.take(columns))
        if not hasattr(model, "classes_"):
            tensors.append(found.values)
        elif found.has_probabilities:
            tensors.append(spread_over(graph, found.values, member.classes_, len(model.classes_)))
        else:
            tensors.append(_ballots(member, found, graph, np.arange(len(model.classes_))))
    return Output(_average(graph, tensors))


def adaboost_classifier(model: Any, rows: Input, convert: Convert) -> Output:
    """SAMME: a member gives its class its weight, and takes as much from the others."""
    graph, classes = rows.graph, len(model.classes_)
    if classes < 2:
        raise NoFormError
    ballots = [_ballots(m, convert(m, rows), graph, model.classes_) for m in model.estimators_]
    shares = _average(graph, ballots, model.estimator_weights_)
    margins = graph.add("Mul", shares, classes / (classes - 1) ** 2)
    return Output(graph.add("Softmax", margins), shares)


def adaboost_regressor(model: Any, rows: Input, convert: Convert) -> Output:
    """The weighted median of the members' predictions."""
    graph, count = rows.graph, len(model.estimators_)
    each = graph.add("Concat", *(convert(m, rows).values for m in model.estimators_), axis=1)
    order = graph.order(each, count)
    graph.make_room(4 * count)
    weights = graph.add("Gather", model.estimator_weights_, order)
    half = graph.add("Mul", row_sums(graph, weights), 0.5)
    reached = graph.add("GreaterOrEqual", graph.add("CumSum", weights, np.array(1)), half)
    first = graph.add("ArgMax", graph.add("Cast", reached, to=DOUBLE), axis=1)
    return Output(
        graph.add("GatherElements", each, graph.add("GatherElements", order, first, axis=1), axis=1)
    )


def pipeline(model: Any, rows: Input, convert: Convert) -> Output:
    """Only the one that stands in for an SVM on many rows."""
    *before, (_, last) = model.steps
    if [type(step).__name__ for _, step in before] != ["Nystroem"]:
        raise NoFormError
    return convert(last, kernels.landmarks(before[0][1], rows))
