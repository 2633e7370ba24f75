"""Linear models, a small network and the baseline."""

from functools import partial

from sklearn import linear_model as sk
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor

from tabmill.families.family import Family, Params, Shape
from tabmill.families.view import UNSCALED

_ALPHAS = [0.001, 0.01, 0.1, 1, 10, 100]


def _penalty_as_ratio(params: Params, shape: Shape) -> Params:
    """scikit-learn has replaced `penalty` with `l1_ratio`, and only saga takes every ratio."""
    match params.pop("penalty", "l2"):
        case "l1":
            params["l1_ratio"] = 1
        case "elasticnet":
            params.setdefault("l1_ratio", 0.5)
        case None | "none":
            params["C"] = float("inf")
        case other if other != "l2":
            params["penalty"] = other  # For scikit-learn to refuse by name.
    return {"solver": "saga", "tol": 1e-3} | params if params.get("l1_ratio") else params


def _sgd(**params: object) -> object:
    return sk.SGDClassifier(loss="log_loss", **params)


def _network_for(params: Params, shape: Shape) -> Params:
    # Early stopping sets a tenth of the rows aside, which a small table cannot spare.
    return {"early_stopping": shape.rows >= 5_000 and shape.classes <= 2} | params


LINEAR = Family(
    "Least squares; for classes, logistic regression with a light penalty.",
    partial(sk.LogisticRegression, max_iter=1000),
    partial(sk.LinearRegression, tol=1e-10),  # The default drops terms of a high-degree polynomial.
)
RIDGE = Family(
    "Least squares with an L2 penalty.",
    sk.RidgeClassifier,
    sk.Ridge,
    {"alpha": _ALPHAS},
    calibrate=True,
)
LASSO = Family(
    "A linear model with an L1 penalty, which sets some weights to zero.",
    partial(_sgd, penalty="l1"),
    partial(sk.Lasso, max_iter=5000),
    {"alpha": _ALPHAS},
    calibrate=True,
)
ELASTIC_NET = Family(
    "A linear model with both penalties.",
    partial(_sgd, penalty="elasticnet"),
    partial(sk.ElasticNet, max_iter=5000),
    {"alpha": _ALPHAS[:4], "l1_ratio": [0.2, 0.8]},
    calibrate=True,
)
LOGISTIC = Family(
    "Logistic regression. `l1_ratio: 1` or `penalty: l1` gives the L1 penalty.",
    partial(sk.LogisticRegression, max_iter=1000),
    None,
    {"C": _ALPHAS},
    translate=_penalty_as_ratio,
)
SGD = Family(
    "Logistic or linear regression by stochastic gradient descent. It learns from every row, "
    "also of a table too large for memory.",
    _sgd,
    sk.SGDRegressor,
    {"alpha": [0.0001, 0.001, 0.01, 0.1]},
    calibrate=True,
    scales_target=True,
)
MLP = Family(
    "A small neural network.",
    partial(MLPClassifier, hidden_layer_sizes=(64,), max_iter=100, learning_rate_init=0.003),
    partial(MLPRegressor, hidden_layer_sizes=(64,), max_iter=100, learning_rate_init=0.003),
    {"alpha": [0.01, 1]},
    translate=_network_for,
    lists=frozenset({"hidden_layer_sizes"}),
    scales_target=True,
    cost=lambda params: 30,
)
DUMMY = Family(
    "The class shares or the mean: the baseline.", DummyClassifier, DummyRegressor, view=UNSCALED
)
