"""What a model family is: estimators, a grid, the preparation that suits it, and its shortcut."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tabmill.errors import TabmillError, suggest
from tabmill.families.view import SCALED, View
from tabmill.model.probabilities import all_classes
from tabmill.model.scikit import class_scores
from tabmill.notes import Note

Estimator = Any
"""Anything that keeps scikit-learn's contract. scikit-learn has no type for it."""
Params = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    classes: int
    """0 for regression."""


class Built(NamedTuple):
    estimator: Estimator
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Problem:
    """One fold, prepared."""

    x: Any
    y: np.ndarray
    weights: np.ndarray | None
    x_valid: Any
    classes: int

    def fit(self, estimator: Estimator) -> Estimator:
        weighted = {} if self.weights is None else {"sample_weight": self.weights}
        return estimator.fit(self.x, self.y, **weighted)

    def grow(self, estimator: Estimator, sizes: list[int]) -> Iterator[np.ndarray]:
        """For a family with `rounds`: the validation output after each number of them."""
        for found in estimator.grow(self.x, self.y, self.weights, self.x_valid, sizes):
            yield all_classes(found, estimator.classes_, self.classes) if self.classes else found


@dataclass(frozen=True)
class Shortcut:
    """Scores candidates that differ only in `params` for less work than a fit each."""

    params: frozenset[str]
    run: Callable[[list[Estimator], Problem], list[np.ndarray] | None]
    """Each estimator's output on the validation rows, or None if they must be fitted apart."""


@dataclass(frozen=True)
class Family:
    about: str
    classifier: Callable[[], Estimator] | None
    regressor: Callable[[], Estimator] | None
    grid: Params = field(default_factory=dict)
    """What `{}` searches."""
    view: View = SCALED
    shortcut: Shortcut | None = None
    translate: Callable[[Params, Shape], Params] = lambda params, shape: params
    """From the pipeline file's parameters to the estimator's."""
    approximate: Callable[[Estimator, Shape], Built] = lambda estimator, shape: Built(estimator)
    """Swaps in something affordable if the table is too large, and says so."""
    lists: frozenset[str] = frozenset()
    """Parameters whose one value is a list, so that only a list of lists is a grid."""
    calibrate: bool = False
    """Whether its outputs only rank the rows, and must be calibrated to be probabilities."""
    scales_target: bool = False
    rounds: str | None = None
    """The parameter that counts its rounds, if its estimators can `grow` and be cut by `keep`."""
    cost: Callable[[Params], float] = lambda params: 1.0
    """Relative work, so that long fits start first and a race can prefer the cheaper of equals."""

    def build(self, params: Mapping[str, Any], shape: Shape, seed: int) -> Built:
        make = self.classifier if shape.classes else self.regressor
        if make is None:
            raise TabmillError(f"it cannot predict {'classes' if shape.classes else 'a number'}.")
        estimator = make()
        own = self.translate(dict(params), shape)
        for name in sorted(own, key=lambda name: name.count("__")):
            if name not in (known := estimator.get_params()):
                raise TabmillError(f'unknown parameter "{name}". {suggest(name, known)}')
            estimator.set_params(**{name: own[name]})
        unseeded = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        return self.approximate(estimator.set_params(**dict.fromkeys(unseeded, seed)), shape)


def output(estimator: Estimator, x: Any, classes: int) -> np.ndarray:
    """Numbers, or a probability for every class, also one that the fit never met."""
    if not classes:
        return np.asarray(estimator.predict(x), float).ravel()
    return all_classes(class_scores(estimator, x), estimator.classes_, classes)
