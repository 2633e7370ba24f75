"""Linear models, the baseline and networks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tabmill.convert.graph import DOUBLE, Graph, Input, NoFormError
from tabmill.convert.outputs import Output, both_classes, from_margins, row_sums, with_complement


def _sigmoid(graph: Graph, x: str) -> str:
    """Spelled out, because the runtime's own loses the digits of a small probability."""
    return graph.add("Div", 1.0, graph.add("Add", graph.add("Exp", graph.add("Neg", x)), 1.0))


_ACTIVATIONS: dict[str, Callable[[Graph, str], str]] = {
    "identity": lambda graph, x: x,
    "relu": lambda graph, x: graph.add("Relu", x),
    "tanh": lambda graph, x: graph.add("Tanh", x),
    "exp": lambda graph, x: graph.add("Exp", x),
    "logistic": _sigmoid,
}


def _margins(model: Any, rows: Input) -> str:
    weights = np.atleast_2d(model.coef_).T.astype(float)
    return rows.graph.add("Add", rows.times(weights), np.asarray(model.intercept_, float))


def regressor(model: Any, rows: Input) -> Output:
    return Output(_margins(model, rows))


def logistic(model: Any, rows: Input) -> Output:
    return from_margins(rows.graph, _margins(model, rows), len(model.classes_))


def margin_classifier(model: Any, rows: Input) -> Output:
    if len(model.classes_) < 2:
        raise NoFormError
    return from_margins(rows.graph, _margins(model, rows), len(model.classes_), False)


def sgd_classifier(model: Any, rows: Input) -> Output:
    """Each class against the rest. Where all of them get 0, they count the same."""
    if model.loss not in ("log_loss", "modified_huber"):
        return margin_classifier(model, rows)
    graph, classes, margins = rows.graph, len(model.classes_), _margins(model, rows)
    if model.loss == "log_loss":
        scores = _sigmoid(graph, margins)
    else:
        scores = graph.add("Div", graph.add("Add", graph.add("Clip", margins, -1.0, 1.0), 1.0), 2.0)
    if classes == 2:
        return Output(with_complement(graph, scores), both_classes(graph, margins, classes))
    all_zero = graph.add("Cast", graph.add("Equal", row_sums(graph, scores), 0.0), to=DOUBLE)
    scores = graph.add("Add", scores, all_zero)
    return Output(graph.add("Div", scores, row_sums(graph, scores)), margins)


def dummy(model: Any, rows: Input) -> Output:
    classifies = hasattr(model, "classes_")
    if classifies and model.strategy != "prior":
        raise NoFormError
    constant = np.ravel(model.class_prior_ if classifies else model.constant_).astype(float)
    zeros = rows.take(np.zeros(1, np.intp)).times(np.zeros((1, 1)))
    return Output(rows.graph.add("Add", zeros, constant))


def perceptron(model: Any, rows: Input) -> Output:
    graph, (first, *later) = rows.graph, model.coefs_
    layer = graph.add("Add", rows.times(first), model.intercepts_[0])
    for weights, offsets in zip(later, model.intercepts_[1:], strict=True):
        graph.make_room(weights.shape[1])
        product = graph.add("MatMul", _ACTIVATIONS[model.activation](graph, layer), weights)
        layer = graph.add("Add", product, offsets)
    if hasattr(model, "classes_"):
        return from_margins(graph, layer, len(model.classes_))
    return Output(_ACTIVATIONS[model.out_activation_](graph, layer))


def network(model: Any, rows: Input) -> Output:
    return perceptron(model.engine_, rows)
