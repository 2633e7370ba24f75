"""Scores. Each takes the truth and a model's output: numbers, or one probability a class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabmill.errors import TabmillError, listed, suggest
from tabmill.metrics import counting, ranking
from tabmill.table.target import Task

ScoreFunction = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Metric:
    name: str
    about: str
    best: float
    """The score of a perfect model: 1 where higher is better, 0 where lower is."""
    of_output: ScoreFunction | None = None
    of_counts: Callable[[np.ndarray], np.ndarray] | None = None
    """For metrics of the predicted classes: a function of stacked confusion matrices."""
    regression: bool = False
    ranks_only: bool = False

    def score(self, y: np.ndarray, output: np.ndarray, threshold: float = 0.5) -> float:
        if self.of_output:
            return self.of_output(y, output)
        assert self.of_counts
        return float(self.of_counts(counting.confusion(y, output, threshold)))

    def error(self, score: float) -> float:
        """The distance from a perfect score, so that lower is better for every metric."""
        return abs(self.best - score)


def _log_loss(y: np.ndarray, p: np.ndarray) -> float:
    return float(-np.log(p[np.arange(len(y)), y].clip(np.finfo(float).eps)).mean())


def _brier(y: np.ndarray, p: np.ndarray) -> float:
    squares = ((p - np.eye(p.shape[1])[y]) ** 2).sum(axis=1).mean()
    return float(squares / 2 if p.shape[1] == 2 else squares)


def _mse(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean((y - predicted) ** 2))


def _r2(y: np.ndarray, predicted: np.ndarray) -> float:
    return 1 - _mse(y, predicted) / float(np.var(y)) if np.ptp(y) else float("nan")


_ALL = [
    Metric("roc_auc", "Area under the ROC curve", 1, ranking.roc_auc, ranks_only=True),
    Metric("pr_auc", "Average precision", 1, ranking.average_precision, ranks_only=True),
    Metric("log_loss", "Mean negative log of the true class's probability", 0, _log_loss),
    Metric("brier", "Mean squared error of the probabilities", 0, _brier),
    Metric("accuracy", "Share of rows classed rightly", 1, of_counts=counting.accuracy),
    Metric("error_rate", "Share of rows classed wrongly", 0, of_counts=counting.error_rate),
    Metric(
        "balanced_accuracy", "Mean recall of the classes", 1, of_counts=counting.balanced_accuracy
    ),
    Metric(
        "precision", "Share of predicted positives that are right", 1, of_counts=counting.precision
    ),
    Metric("recall", "Share of positives that are found", 1, of_counts=counting.recall),
    Metric("f1", "Harmonic mean of precision and recall", 1, of_counts=counting.f1),
    Metric("tpr", "True positive rate, the same as recall", 1, of_counts=counting.recall),
    Metric(
        "fpr", "Share of negatives classed as positive", 0, of_counts=counting.false_positive_rate
    ),
    Metric("mcc", "Matthews correlation coefficient", 1, of_counts=counting.matthews),
    Metric("rmse", "Root mean squared error", 0, lambda y, p: _mse(y, p) ** 0.5, regression=True),
    Metric("mse", "Mean squared error", 0, _mse, regression=True),
    Metric(
        "mae", "Mean absolute error", 0, lambda y, p: float(np.abs(y - p).mean()), regression=True
    ),
    Metric("r2", "Share of variance explained", 1, _r2, regression=True),
]
METRICS = {metric.name: metric for metric in _ALL}
DEFAULTS: dict[Task, str] = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def metrics_for(task: Task) -> list[Metric]:
    return [metric for metric in _ALL if metric.regression == (task == "regression")]


def choose_metric(name: str | None, task: Task) -> Metric:
    fitting = [metric.name for metric in metrics_for(task)]
    if name is not None and name not in METRICS:
        raise TabmillError(f'unknown metric "{name}". {suggest(name, fitting)}')
    if name is not None and name not in fitting:
        raise TabmillError(
            f'the metric "{name}" does not fit a {task} task. Use {listed(fitting, 20)}.'
        )
    return METRICS[name or DEFAULTS[task]]


def unless_nan(score: float | None) -> float | None:
    """JSON has no NaN."""
    return None if score is None or np.isnan(score) else score


def shown(score: float | None) -> str:
    """A score for people.

    >>> shown(0.84712), shown(24358.2), shown(None)
    ('0.8471', '24,358', 'undefined')
    """
    if score is None or np.isnan(score):
        return "undefined"
    return f"{score:,.0f}" if abs(score) >= 1000 else f"{score:.4g}"
