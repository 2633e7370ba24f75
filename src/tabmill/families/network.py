"""A small network whose weights are averaged over its last epochs, which steadies it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.neural_network import MLPClassifier, MLPRegressor

from tabmill.families.family import Family

_MEMORY = 0.7
"""How much of the running average outlasts an epoch."""


@dataclass(eq=False, repr=False)
class Network(BaseEstimator):  # type: ignore[misc]
    hidden_layer_sizes: tuple[int, ...] = (128, 64)
    max_iter: int = 40
    alpha: float = 0.01
    batch_size: int = 64
    learning_rate_init: float = 0.003
    random_state: int | None = None

    def fit(self, x: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        next(self.grow(x, y, sample_weight, x[:1], [self.max_iter]))
        return self.keep(self.max_iter)

    def grow(
        self, x: Any, y: np.ndarray, weights: np.ndarray | None, x_valid: Any, sizes: list[int]
    ) -> Iterator[np.ndarray]:
        """Train up to each number of epochs in turn and yield the output there."""
        x, extra = np.ascontiguousarray(x, np.float32), {}
        if isinstance(self, ClassifierMixin):
            self.classes_ = extra["classes"] = np.unique(y)
        else:
            y = y.astype(np.float32)
        params = self.get_params() | {
            "batch_size": min(self.batch_size, len(y)),
            # An integer seed would be reset at each epoch, and shuffle them all alike.
            "random_state": np.random.RandomState(self.random_state),
        }
        self.engine_ = (MLPClassifier if extra else MLPRegressor)(**params)
        self.stages_: dict[int, list[np.ndarray]] = {}
        average: list[np.ndarray] = []
        for epoch in range(1, sizes[-1] + 1):
            self.engine_.partial_fit(x, y, sample_weight=weights, **extra)
            latest = self.engine_.coefs_ + self.engine_.intercepts_
            memory = min(_MEMORY, (epoch - 1) / (epoch + 3))
            pairs = zip(average or latest, latest, strict=True)
            average = [memory * old + (1 - memory) * new for old, new in pairs]
            if epoch in sizes:
                self.stages_[epoch] = average
                self._set_weights(average)
                found = self._output(x_valid)
                self._set_weights(latest)
                yield found

    def keep(self, epochs: int) -> Self:
        self.max_iter = epochs
        self._set_weights(self.stages_[epochs])
        self.stages_ = {}
        return self

    def _set_weights(self, arrays: list[np.ndarray]) -> None:
        half = len(arrays) // 2
        self.engine_.coefs_, self.engine_.intercepts_ = arrays[:half], arrays[half:]

    def _output(self, x: Any) -> np.ndarray:
        predict = self.engine_.predict_proba if hasattr(self, "classes_") else self.engine_.predict
        return np.asarray(predict(np.asarray(x, float)))


class NetworkClassifier(ClassifierMixin, Network):  # type: ignore[misc]
    def predict_proba(self, x: Any) -> np.ndarray:
        return self._output(x)

    def predict(self, x: Any) -> np.ndarray:
        return np.asarray(self.classes_[self._output(x).argmax(axis=1)])


class NetworkRegressor(RegressorMixin, Network):  # type: ignore[misc]
    def predict(self, x: Any) -> np.ndarray:
        return self._output(x)


NETWORK = Family(
    "`mlp` with its weights averaged over the last epochs, as `auto` uses it.",
    NetworkClassifier,
    NetworkRegressor,
    {"max_iter": [10, 40]},
    lists=frozenset({"hidden_layer_sizes"}),
    scales_target=True,
    rounds="max_iter",
    cost=lambda params: float(params.get("max_iter", 40)),
)
