"""scikit-learn's fitted transformers as plain operations."""

import itertools
from typing import Any

import numpy as np

from tabmill.model.transforms import KernelProjection, Products, Projection


def products(width: int, degree: int, interaction_only: bool) -> Products:
    """The terms of `PolynomialFeatures`, in its order."""
    choose = itertools.combinations if interaction_only else itertools.combinations_with_replacement
    terms = (term for size in range(1, degree + 1) for term in choose(range(width), size))
    return Products(np.array([[*term, *[-1] * (degree - len(term))] for term in terms]))


def principal_components(pca: Any) -> Projection:
    weights = pca.components_.T
    if pca.whiten:
        weights = weights / np.sqrt(pca.explained_variance_).clip(np.finfo(float).eps)
    return Projection(weights, -np.ravel(pca.mean_) @ weights)


def discriminants(lda: Any, origin: np.ndarray | float = 0) -> Projection:
    """`origin` is what was subtracted from the rows that it was fitted on."""
    weights = lda.scalings_[:, : lda._max_components]
    return Projection(weights, np.zeros(weights.shape[1]), lda.xbar_ + origin)


def kernel_components(fitted: Any) -> KernelProjection | None:
    """Of a `KernelPCA`, or of the pipeline that approximates one. None if its rows are sparse."""
    if hasattr(fitted, "steps"):
        (_, nystroem), (_, pca) = fitted.steps
        return (
            _from_landmarks(nystroem, pca) if isinstance(nystroem.components_, np.ndarray) else None
        )
    return _exact(fitted) if isinstance(fitted.X_fit_, np.ndarray) else None


def _exact(pca: Any) -> KernelProjection:
    """Centring the kernel is linear in it, and so becomes part of the projection."""
    weights = pca.eigenvectors_ / np.sqrt(np.where(pca.eigenvalues_, pca.eigenvalues_, np.inf))
    offsets = (pca._centerer.K_fit_all_ - pca._centerer.K_fit_rows_) @ weights
    projection = Projection(np.ascontiguousarray(weights - weights.mean(axis=0)), offsets)
    return KernelProjection(np.ascontiguousarray(pca.X_fit_), float(pca.gamma_), projection)


def _from_landmarks(nystroem: Any, pca: Any) -> KernelProjection:
    after, rows = principal_components(pca), nystroem.components_
    projection = Projection(nystroem.normalization_.T @ after.weights, after.offsets)
    return KernelProjection(rows, nystroem.gamma or 1 / rows.shape[1], projection)
