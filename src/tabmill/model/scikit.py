"""A fitted scikit-learn object that has no plain form. Only a model with one needs skops.

Loading it builds only the types on skops' list and ours, and those that the user names.
"""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, Self

import numpy as np

from tabmill.errors import TabmillError, listed
from tabmill.model.archive import Archive
from tabmill.model.matrix import Values, dense, for_scikit, from_scikit
from tabmill.model.probabilities import from_margins

_TRUSTED = [
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.ChebyshevDistance64",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._dist_metrics.MinkowskiDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
]


class UnavailableError(TabmillError):
    """The model is whole, but needs a library, a class or a permission that it lacks here."""


@dataclass(frozen=True)
class Trust:
    """The further types that the user allows a model to hold."""

    classes: Sequence[str] = ()
    """Import paths, as the pipeline file names them."""
    types: Sequence[str] = ()
    """Types under the names that skops gives them."""
    advice: str = "list it under `trust` in the pipeline file"


@dataclass(eq=False)
class Scikit:
    kind: str
    """Its class, for messages."""
    skops: bytes = b""
    fitted: Any = field(default=None, init=False, repr=False)

    @classmethod
    def of(cls, fitted: Any) -> Self:
        member = cls(class_path(type(fitted)))
        member.fitted = fitted
        return member

    def stored(self) -> "Scikit":
        """With its `skops` bytes, which most fits are dropped too soon to need."""
        import skops.io

        return Scikit(self.kind, skops.io.dumps(self.fitted))

    def load(self, trust: Trust) -> Self:
        Archive(BytesIO(self.skops))  # skops would unpack any size.
        try:
            import skops.io
        except ImportError:
            raise UnavailableError(
                f'it holds a "{self.kind}", which needs scikit-learn and skops. Install them.'
            ) from None
        own = [class_path(import_class(path)) for path in trust.classes]
        trusted = [*_TRUSTED, *trust.types, *own]
        held = skops.io.get_untrusted_types(data=self.skops)
        if unknown := [name for name in held if name not in trusted]:
            raise UnavailableError(
                f"it holds the type {listed(unknown)}, which you have not named. If you know it "
                f"to be safe, {trust.advice}."
            )
        try:
            self.fitted = skops.io.loads(self.skops, trusted=trusted)
        except ImportError as error:
            raise UnavailableError(f'its "{self.kind}" cannot be imported: {error}') from None
        return self

    def taking(self, x: Values) -> Any:
        return input_for(self.fitted, x)

    def transform(self, x: Values) -> Values:
        return from_scikit(self.fitted.transform(self.taking(x)))


def input_for(estimator: Any, x: Values) -> Any:
    """Sparse rows stay so only for an estimator that says it takes them."""
    tagged = not isinstance(x, np.ndarray) and hasattr(estimator, "__sklearn_tags__")
    return for_scikit(x) if tagged and estimator.__sklearn_tags__().input_tags.sparse else dense(x)


def class_scores(classifier: Any, x: Any) -> np.ndarray:
    """Probabilities of its `classes_`, or the nearest thing to them that it gives."""
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(x), float)
    if hasattr(classifier, "decision_function"):
        return from_margins(classifier.decision_function(x))
    if getattr(classifier, "voting", None) == "hard":
        ballots = np.eye(len(classifier.classes_))[classifier.transform(x)]
        return np.asarray(np.average(ballots, axis=1, weights=classifier.weights))
    return np.asarray(classifier.predict(x)[:, None] == classifier.classes_, float)


def class_path(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def import_class(path: str) -> type[Any]:
    """A user's own scikit-learn class."""
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UnavailableError(f'"{path}" cannot be imported: {error}') from None
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise UnavailableError(
            f'"{path}" is not a scikit-learn class: it needs fit and get_params.'
        )
    return found


def holds_rows(fitted: Any) -> bool:
    """Whether it is one of scikit-learn's kernels or neighbours, or starts with one."""
    first = fitted.steps[0][1] if hasattr(fitted, "steps") else fitted
    marks = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "component_indices_")
    return any(hasattr(first, name) for name in marks)
