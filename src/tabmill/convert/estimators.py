"""A fitted estimator as ONNX. What has no form here stays scikit-learn's, and feeds the graph."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabmill.convert import boosting, ensembles, kernels, linear, trees
from tabmill.convert.graph import Graph, Input, NoFormError
from tabmill.convert.outputs import Output, indicators, spread_over
from tabmill.model.estimator import DENSE, Estimator, Feed
from tabmill.model.scikit import Scikit

Form = Callable[[Any, Input], Output]


def _both(*stems: str) -> list[str]:
    return [stem + role for stem in stems for role in ("Classifier", "Regressor")]


FORMS: dict[str, Form] = {
    **dict.fromkeys(
        ["LinearRegression", "Ridge", "Lasso", "ElasticNet", "SGDRegressor", "LinearSVR"],
        linear.regressor,
    ),
    **dict.fromkeys(["RidgeClassifier", "LinearSVC"], linear.margin_classifier),
    **dict.fromkeys(_both("Dummy"), linear.dummy),
    **dict.fromkeys(_both("MLP"), linear.perceptron),
    **dict.fromkeys(_both("Network"), linear.network),
    **dict.fromkeys(_both("DecisionTree"), trees.tree),
    **dict.fromkeys(_both("RandomForest", "ExtraTrees"), trees.forest),
    **dict.fromkeys(_both("Boosting"), boosting.booster),
    "LogisticRegression": linear.logistic,
    "SGDClassifier": linear.sgd_classifier,
    **dict.fromkeys(_both("Kernel"), kernels.gaussian_process),
    "SVC": kernels.classifier,
    "SVR": kernels.regressor,
}
"""By the name of a class of scikit-learn's or ours. A user's subclass may predict otherwise."""
_ENSEMBLES = {
    **dict.fromkeys(_both("Voting"), ensembles.vote),
    **dict.fromkeys(_both("Bagging"), ensembles.bagging),
    "AdaBoostClassifier": ensembles.adaboost_classifier,
    "AdaBoostRegressor": ensembles.adaboost_regressor,
    "Pipeline": ensembles.pipeline,
}


@dataclass(frozen=True)
class Converter:
    forms: Mapping[str, Form] = field(default_factory=FORMS.copy)
    keep: Callable[[Any], Scikit] = Scikit.of
    """Stores an object as it is."""

    def estimator(self, fitted: Any, width: int, sparse: bool, classes: int) -> Estimator:
        """It gives one number a row, or a probability for each of `classes`."""
        graph = Graph()
        values = self._output(fitted, Input(graph, None if sparse else DENSE, width)).values
        if classes:
            values = spread_over(graph, values, fitted.classes_, classes)
        return graph.estimator(values)

    def _output(self, fitted: Any, rows: Input) -> Output:
        kind = type(fitted)
        name = kind.__name__ if kind.__module__.startswith(("sklearn.", "tabmill.")) else ""
        with suppress(NoFormError):
            if name in self.forms:
                return self.forms[name](fitted, rows)
            if name in _ENSEMBLES:
                return _ENSEMBLES[name](fitted, rows, self._output)
        return _fed(self.keep(fitted), rows)


def _fed(member: Scikit, rows: Input) -> Output:
    graph, fitted = rows.graph, member.fitted
    predictions = graph.feed(Feed(member, "predictions", rows.columns))
    if not hasattr(fitted, "classes_"):
        return Output(predictions)
    return Output(
        graph.feed(Feed(member, "class_scores", rows.columns)),
        indicators(graph, predictions, np.asarray(fitted.classes_, float)),
        hasattr(fitted, "predict_proba"),
    )
