"""Saves and loads a fitted model with skops. Nothing is pickled, and the file grants no trust."""

import dataclasses
import functools
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from tabmill.errors import TabmillError, listed
from tabmill.families import boosting, network
from tabmill.families.custom import import_class
from tabmill.model import fitted as model
from tabmill.prepare import (
    automatic,
    basis,
    categories,
    missing,
    numbers,
    parsing,
    recipe,
    scaling,
    selection,
    text,
    transforming,
)

_OWN_MODULES = (
    automatic,
    basis,
    boosting,
    categories,
    missing,
    model,
    network,
    numbers,
    parsing,
    recipe,
    scaling,
    selection,
    text,
    transforming,
)
_TRUSTED = [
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
    *(
        f"{module.__name__}.{name}"
        for module in _OWN_MODULES
        for name, kind in vars(module).items()
        if isinstance(kind, type)
        and kind.__module__ == module.__name__
        and (dataclasses.is_dataclass(kind) or issubclass(kind, BaseEstimator))
    ),
]


class UntrustedError(TabmillError):
    """The file holds a type that the project does not allow."""


@functools.cache
def _skops() -> Any:
    """skops walks all of scikit-learn, whose array adapters would import Dask and PyTorch."""
    adapters = {f"sklearn.externals.array_api_compat.{name}" for name in ("dask", "torch", "cupy")}
    hidden: dict[str, Any] = dict.fromkeys(adapters - sys.modules.keys())
    sys.modules.update(hidden)
    try:
        import skops.io
    finally:
        for name in hidden:
            del sys.modules[name]
    return skops.io


def save_model(fitted: model.Model, path: Path) -> None:
    _skops().dump(fitted, path, compression=zipfile.ZIP_STORED)


def load_model(
    path: Path, own_classes: Iterable[str] = (), trust: Iterable[str] = ()
) -> model.Model:
    """`own_classes` are import paths from the pipeline file; `trust` names types as they are."""
    classes = map(import_class, own_classes)
    trusted = [*_TRUSTED, *trust, *(f"{kind.__module__}.{kind.__name__}" for kind in classes)]
    try:
        loaded: model.Model = _skops().load(path, trusted=trusted)
    except _skops().exceptions.UntrustedTypesFoundException:
        unknown = [name for name in _skops().get_untrusted_types(file=path) if name not in trusted]
        raise UntrustedError(
            f"the model holds the type {listed(unknown)}, which this pipeline does not name. If "
            "you know it to be safe, list it under `trust` in the pipeline file."
        ) from None
    return loaded
