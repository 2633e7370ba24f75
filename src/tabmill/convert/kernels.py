"""Gaussian processes, and support vector machines, exact or on Nystroem's features."""

import itertools
from typing import Any

import numpy as np

from tabmill.convert.graph import DOUBLE, Input, NoFormError
from tabmill.convert.outputs import Output, from_margins, row_sums

SOFTENING = 1e-6
"""Added to squared distances, since the root of a rounding error near zero is a large error."""
_MOST_WEIGHTS = 20_000_000
"""Each pair of classes has a weight for every support vector, which hundreds of classes outgrow."""


def _kernel_times(
    rows: Input,
    stored: Any,
    weights: np.ndarray,
    kernel: Any,
    gamma: float,
    degree: int,
    coef0: float,
) -> str:
    """The kernel between the rows and those `stored`, times `weights`."""
    graph = rows.graph
    if not isinstance(stored, np.ndarray) or not len(stored):
        raise NoFormError
    if kernel == "linear":
        return rows.times(stored.T @ weights)
    if kernel == "rbf":
        # Far from the origin, the squares below would cancel the digits that matter.
        centre = stored.mean(axis=0)
        x, stored = graph.add("Sub", rows.dense(), centre), stored - centre
        products = graph.add("MatMul", x, 2 * gamma * stored.T)
        lengths = graph.add("Mul", row_sums(graph, graph.add("Mul", x, x)), gamma)
        closeness = graph.add(
            "Sub", graph.add("Sub", products, lengths), gamma * (stored**2).sum(axis=1)
        )
        similar = graph.add("Exp", closeness)
    elif kernel in ("poly", "sigmoid"):
        inner = graph.add("Add", rows.times(gamma * stored.T), float(coef0))
        similar = (
            graph.add("Pow", inner, float(degree)) if kernel == "poly" else graph.add("Tanh", inner)
        )
    else:
        raise NoFormError
    graph.make_room(4 * len(stored))
    graph.holds_rows = True
    return graph.add("MatMul", similar, weights)


def _decisions(model: Any, rows: Input, weights: np.ndarray) -> str:
    settings = model.kernel, float(model._gamma), model.degree, model.coef0
    total = _kernel_times(rows, model.support_vectors_, weights, *settings)
    return rows.graph.add("Add", total, model.intercept_)


def regressor(model: Any, rows: Input) -> Output:
    if not isinstance(model.dual_coef_, np.ndarray):
        raise NoFormError
    return Output(_decisions(model, rows, model.dual_coef_.T))


def classifier(model: Any, rows: Input) -> Output:
    """Each pair of classes votes, and the sum of a class's margins breaks ties."""
    graph, classes, coefficients = rows.graph, len(model.classes_), model.dual_coef_
    pairs = list(itertools.combinations(range(classes), 2))
    plain = model.probability is not True and model.decision_function_shape == "ovr"
    if (
        not plain
        or not isinstance(coefficients, np.ndarray)
        or len(pairs) * coefficients.shape[1] > _MOST_WEIGHTS
    ):
        raise NoFormError
    if classes == 2:
        return from_margins(graph, _decisions(model, rows, coefficients.T), classes, False)
    owners = np.repeat(np.arange(classes), model._n_support)
    weights = [
        coefficients[j - 1] * (owners == i) + coefficients[i] * (owners == j) for i, j in pairs
    ]
    decisions = _decisions(model, rows, np.column_stack(weights))
    first, second = (np.eye(classes)[list(side)] for side in zip(*pairs, strict=True))
    lost = graph.add("Cast", graph.add("Less", decisions, 0.0), to=DOUBLE)
    votes = graph.add("Add", graph.add("MatMul", lost, second - first), first.sum(axis=0))
    sums = graph.add("MatMul", decisions, first - second)
    bound = graph.add("Mul", graph.add("Add", graph.add("Abs", sums), 1.0), 3.0)
    margins = graph.add("Add", votes, graph.add("Div", sums, bound))
    return Output(graph.add("Softmax", margins), margins if model.break_ties else votes, False)


def gaussian_process(model: Any, rows: Input) -> Output:
    graph, stored, smooth = rows.graph, model.rows_, model.smooth_
    x = graph.add("Mul", graph.add("Sub", rows.dense(), model.centre_), model.scales_)
    # One product gives the squared distances: x·x + s·s - 2 x·s.
    lengths = row_sums(graph, graph.add("Mul", x, x))
    padded = graph.add("Concat", x, lengths, graph.add("Pow", lengths, 0.0), axis=1)
    others = np.vstack([-2 * stored.T, np.ones(len(stored)), (stored**2).sum(axis=1) + SOFTENING])
    r = graph.add("Sqrt", graph.add("Abs", graph.add("MatMul", padded, others)))
    rounding = graph.add("Mul", r, graph.add("Add", graph.add("Mul", r, smooth / 3), smooth))
    decay = graph.add("Exp", graph.add("Neg", r))
    similar = graph.add("Mul", decay, graph.add("Add", rounding, 1.0))
    graph.make_room(6 * len(stored))
    graph.holds_rows = True
    values = graph.add("Add", graph.add("MatMul", similar, model.weights_), model.mean_)
    return Output(graph.add("Softmax", values) if hasattr(model, "classes_") else values)


def landmarks(model: Any, rows: Input) -> Input:
    """The features that a fitted `Nystroem` makes."""
    if model.kernel_params:
        raise NoFormError
    gamma = 1 / model.n_features_in_ if model.gamma is None else float(model.gamma)
    degree, coef0 = (
        3 if model.degree is None else model.degree,
        1 if model.coef0 is None else model.coef0,
    )
    weights = model.normalization_.T
    features = _kernel_times(rows, model.components_, weights, model.kernel, gamma, degree, coef0)
    return Input(rows.graph, features, weights.shape[1])
