"""Gradient boosting by LightGBM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from tabmill.convert.boosting import LOGARITHMIC
from tabmill.errors import TabmillError, suggest
from tabmill.families.family import (
    Estimator,
    Family,
    Params,
    Problem,
    Shortcut,
)
from tabmill.families.trees import size_cost
from tabmill.families.view import RAW

_LOSSES = {None: "l2", "squared_error": "l2", "absolute_error": "l1"} | {
    name: name
    for name in (
        "l1",
        "l2",
        "mae",
        "mse",
        "rmse",
        "huber",
        "fair",
        "quantile",
        "mape",
        *LOGARITHMIC,
    )
}
_ALIASES = {
    "max_iter": "n_estimators",
    "num_leaves": "max_leaf_nodes",
    "min_child_samples": "min_samples_leaf",
    "reg_lambda": "l2_regularization",
    "colsample_bytree": "max_features",
}


def _lightgbm() -> Any:
    """Imported on first use, so that the other families work without OpenMP."""
    try:
        import lightgbm
    except OSError:
        raise TabmillError(
            "LightGBM needs the OpenMP runtime. Install it with `apt-get install libgomp1`, "
            "`dnf install libgomp` or, on macOS, `brew install libomp`."
        ) from None
    return lightgbm


@dataclass(eq=False, repr=False)
class Boosting(BaseEstimator):  # type: ignore[misc]
    """LightGBM as a scikit-learn estimator that can be scored as it grows."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_leaf_nodes: int = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    subsample: float = 1.0
    max_bins: int = 255
    extra_trees: bool = False
    loss: str | None = None
    random_state: int | None = None

    def fit(self, x: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        for _ in self.grow(x, y, sample_weight, x[:1], [self.n_estimators]):
            pass
        return self.keep(self.n_estimators)

    def grow(
        self, x: Any, y: np.ndarray, weights: np.ndarray | None, x_valid: Any, sizes: list[int]
    ) -> Iterator[np.ndarray]:
        """Boost up to each size in turn and yield the output there. End with `keep`."""
        if isinstance(self, ClassifierMixin):
            self.classes_, y = np.unique(y, return_inverse=True)
        engine, params = _lightgbm(), self._lightgbm_params()
        rows = engine.Dataset(x, y, weight=weights, params=params)
        try:
            self.engine_ = engine.Booster(params, rows)
        except engine.basic.LightGBMError as error:
            raise ValueError(f"LightGBM refuses: {str(error).partition(' at /')[0]}") from None
        # LightGBM scores a validation set as it goes, which is far cheaper than predicting it.
        self.engine_.add_valid(
            rows.create_valid(x_valid, np.zeros(x_valid.shape[0]), params=params), "valid"
        )
        for size in sizes:
            for _ in range(size - self.engine_.current_iteration()):
                self.engine_.update()
            [(_, _, found, _)] = self.engine_.eval_valid(lambda out, _: ("", out.copy(), False))
            yield self._shaped(found)

    def keep(self, rounds: int) -> Self:
        """Cut the model back to its first rounds, and let go of the training rows."""
        text = self.engine_.model_to_string(rounds)
        self.n_estimators, self.engine_ = rounds, None
        self.trees_ = np.frombuffer(text.encode(), np.uint8)
        return self

    def _output(self, x: Any) -> np.ndarray:
        if self.engine_ is None:
            self.engine_ = _lightgbm().Booster(model_str=self.trees_.tobytes().decode())
        return self._shaped(self.engine_.predict(x, num_threads=1))

    def _shaped(self, found: np.ndarray) -> np.ndarray:
        two_classes = found.ndim == 1 and hasattr(self, "classes_")
        return np.column_stack([1 - found, found]) if two_classes else found

    def _lightgbm_params(self) -> Params:
        classes = len(getattr(self, "classes_", []))
        if not classes and self.loss not in _LOSSES:
            raise ValueError(
                f'unknown loss "{self.loss}". {suggest(str(self.loss), filter(None, _LOSSES))}'
            )
        return {
            "objective": "multiclass"
            if classes > 2
            else "binary"
            if classes
            else _LOSSES[self.loss],
            "num_class": classes if classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaf_nodes,
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2_regularization,
            "feature_fraction": self.max_features,
            "bagging_fraction": self.subsample,
            "bagging_freq": 1,
            "max_bin": self.max_bins,
            "min_data_in_bin": 1,
            "extra_trees": self.extra_trees,
            "seed": self.random_state or 0,
            "metric": "none",
            "num_threads": 1,
            "force_col_wise": True,  # Otherwise LightGBM times both ways, and runs may differ.
            "deterministic": True,
            "verbosity": -1,
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class BoostingClassifier(ClassifierMixin, Boosting):  # type: ignore[misc]
    def predict_proba(self, x: Any) -> np.ndarray:
        return self._output(x)

    def predict(self, x: Any) -> np.ndarray:
        return np.asarray(self.classes_[self._output(x).argmax(axis=1)])


class BoostingRegressor(RegressorMixin, Boosting):  # type: ignore[misc]
    def predict(self, x: Any) -> np.ndarray:
        return self._output(x)


def _prefixes(boosters: list[Estimator], problem: Problem) -> list[np.ndarray]:
    sizes = sorted({booster.n_estimators for booster in boosters})
    longest = max(boosters, key=lambda booster: booster.n_estimators)
    found = dict(zip(sizes, problem.grow(longest, sizes), strict=True))
    return [found[booster.n_estimators] for booster in boosters]


BOOSTING = Family(
    "Gradient boosting by LightGBM, under the parameter names of scikit-learn's boosters.",
    BoostingClassifier,
    BoostingRegressor,
    {"n_estimators": [50, 100, 200, 400], "max_leaf_nodes": [6, 31], "learning_rate": 0.05},
    RAW,
    Shortcut(frozenset({"n_estimators", "max_iter"}), _prefixes),
    translate=lambda params, shape: {_ALIASES.get(name, name): v for name, v in params.items()},
    rounds="n_estimators",
    cost=size_cost,
)
