"""Gradient boosting by LightGBM, or by scikit-learn where LightGBM cannot load."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tabmill.families.family import (
    Estimator,
    Family,
    Params,
    Problem,
    Shape,
    Shortcut,
    from_margins,
)
from tabmill.families.trees import size_cost
from tabmill.families.view import RAW

_ALIASES = {
    "max_iter": "n_estimators",
    "num_leaves": "max_leaf_nodes",
    "min_child_samples": "min_samples_leaf",
    "reg_lambda": "l2_regularization",
    "colsample_bytree": "max_features",
}
_TREES_AT_ONCE = 150
_END = "end of trees\n"
_STATISTICS = re.compile(r"\n(?:tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*")


@functools.cache
def lightgbm() -> Any:
    try:
        import lightgbm
    except OSError:  # The system's OpenMP runtime is missing.
        return None
    return lightgbm


@dataclass(eq=False, repr=False)
class Boosting(BaseEstimator):  # type: ignore[misc]
    """One set of parameters, under scikit-learn's names, for either engine."""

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
        self.trees_: np.ndarray | None = None
        if isinstance(self, ClassifierMixin):
            self.classes_, y = np.unique(y, return_inverse=True)
        engine = lightgbm()
        if engine is None:
            self.engine_ = self._stand_in()
            for size in sizes:
                self.engine_.set_params(max_iter=size).fit(_dense(x), y, weights)
                yield self._output(x_valid)
            return
        params = self._lightgbm_params()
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
            two_classes = found.ndim == 1 and hasattr(self, "classes_")
            yield np.column_stack([1 - found, found]) if two_classes else found

    def keep(self, rounds: int) -> Self:
        """Cut the model back to its first rounds, as the text of a few small boosters.

        Each small one stays in the processor's cache while all rows pass through it. Asking one
        booster for a range of trees would do the same, but is not safe from two threads.
        """
        self.n_estimators = rounds
        if not isinstance(engine := self.engine_, BaseEstimator):
            step = max(1, _TREES_AT_ONCE // engine.num_model_per_iteration())
            rounds = max(1, min(rounds, engine.current_iteration()))
            pieces = (
                engine.model_to_string(min(step, rounds - start), start).partition(_END)[0]
                for start in range(0, rounds, step)
            )
            text = _STATISTICS.sub("", _END.join(pieces))
            self.trees_, self.engine_ = np.frombuffer(text.encode(), np.uint8), None
        return self

    def __getstate__(self) -> Params:
        return vars(self) | ({"engine_": None} if getattr(self, "trees_", None) is not None else {})

    def _output(self, x: Any) -> np.ndarray:
        if self.engine_ is None and self.trees_ is not None:
            pieces = self.trees_.tobytes().decode().split(_END)
            self.engine_ = [lightgbm().Booster(model_str=piece + _END) for piece in pieces]
        engine = self.engine_
        if isinstance(engine, BaseEstimator):
            classifies = hasattr(self, "classes_")
            stages = engine.staged_predict_proba if classifies else engine.staged_predict
            last = min(self.n_estimators, engine.n_iter_)
            return next(np.asarray(s) for i, s in enumerate(stages(_dense(x)), 1) if i == last)
        x = x if sparse.issparse(x) else np.ascontiguousarray(x)
        margins = sum(piece.predict(x, raw_score=True, num_threads=1) for piece in engine)
        return self._linked(np.asarray(margins))

    def _linked(self, margins: np.ndarray) -> np.ndarray:
        if hasattr(self, "classes_"):
            return from_margins(margins)
        return np.asarray(np.exp(margins)) if self.loss in ("poisson", "gamma") else margins

    def _lightgbm_params(self) -> Params:
        classes = len(getattr(self, "classes_", []))
        losses = {None: "l2", "squared_error": "l2", "absolute_error": "l1"}
        return {
            "objective": "multiclass"
            if classes > 2
            else "binary"
            if classes
            else losses.get(self.loss, self.loss),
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

    def _stand_in(self) -> Estimator:
        classifies = hasattr(self, "classes_")
        engine = (HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor)()
        shared = {
            k: v for k, v in self.get_params().items() if k in engine.get_params() and v is not None
        }
        shared["max_bins"] = min(255, self.max_bins)
        return engine.set_params(**shared, warm_start=True, early_stopping=False)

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


def _dense(x: Any) -> np.ndarray:
    """scikit-learn's booster takes no sparse matrix, and no column that is all missing."""
    values = x.toarray() if sparse.issparse(x) else x
    return np.asarray(np.nan_to_num(values, nan=-1e30))


def _prefixes(boosters: list[Estimator], problem: Problem) -> list[np.ndarray]:
    sizes = sorted({booster.n_estimators for booster in boosters})
    longest = max(boosters, key=lambda booster: booster.n_estimators)
    found = dict(zip(sizes, problem.grow(longest, sizes), strict=True))
    return [found[booster.n_estimators] for booster in boosters]


def _say_which(booster: Estimator, shape: Shape, notes: list[str]) -> Estimator:
    if lightgbm() is None:
        notes.append(
            "LightGBM needs the OpenMP runtime (libgomp1, or libomp on macOS), which is missing, "
            "so scikit-learn's slower histogram boosting stands in."
        )
    return booster


BOOSTING = Family(
    "Gradient boosting by LightGBM, under the parameter names of scikit-learn's boosters.",
    BoostingClassifier,
    BoostingRegressor,
    {"n_estimators": [50, 100, 200, 400], "max_leaf_nodes": [6, 31], "learning_rate": 0.05},
    RAW,
    Shortcut(frozenset({"n_estimators", "max_iter"}), _prefixes),
    translate=lambda params, shape: {_ALIASES.get(name, name): v for name, v in params.items()},
    approximate=_say_which,
    rounds="n_estimators",
    cost=size_cost,
)
