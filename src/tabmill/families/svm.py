"""Support vector machines. One kernel matrix, made by matrix products, serves every C."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.utils import gen_batches

from tabmill import limits
from tabmill.families.family import (
    Built,
    Estimator,
    Family,
    Params,
    Problem,
    Shape,
    Shortcut,
    output,
)
from tabmill.notes import Note

EXACT_ROWS = 15_000
_KERNELS = ("linear", "poly", "rbf", "sigmoid")
_BLOCK_ROWS = 128
_ON_A_KERNEL = {"kernel": "precomputed", "cache_size": 16}
"""A large cache would only copy the matrix."""
_ITERATIONS = 1_000_000
"""A hard margin on classes that overlap would otherwise never converge."""


def _one_kernel(machines: list[Estimator], problem: Problem) -> list[np.ndarray] | None:
    first, rows = machines[0], problem.x.shape[0]
    if not isinstance(first, SVC | SVR) or 10 * rows**2 > limits.memory_bytes() / 2:
        return None
    if first.kernel not in _KERNELS or isinstance(gamma := _gamma(first, problem.x), str):
        return None  # For scikit-learn to refuse by name.
    with config_context(assume_finite=True):  # Checking the kernel costs as much as a fit.
        x, x_valid = (_kernel(first, gamma, a, problem.x) for a in (problem.x, problem.x_valid))
        posed = replace(problem, x=x, x_valid=x_valid)
        fits = (posed.fit(clone(machine).set_params(**_ON_A_KERNEL)) for machine in machines)
        return [output(fitted, x_valid, problem.classes) for fitted in fits]


def _gamma(machine: Estimator, x: Any) -> Any:
    variance = x.multiply(x).mean() - x.mean() ** 2 if sparse.issparse(x) else x.var()
    named = {"scale": 1 / (x.shape[1] * variance) if variance else 1.0, "auto": 1 / x.shape[1]}
    return named.get(machine.gamma, machine.gamma)


def _kernel(machine: Estimator, gamma: float, rows: Any, x: Any) -> np.ndarray:
    """Made in blocks that stay in the processor's cache."""
    whole = np.empty((rows.shape[0], x.shape[0]))
    blocks = gen_batches(len(whole), _BLOCK_ROWS)
    if machine.kernel == "rbf" and not sparse.issparse(x):
        # With two more columns, one matrix product gives all of -gamma * |a - b|^2.
        left = np.column_stack([2 * rows, -(rows**2).sum(axis=1), -np.ones(len(rows))])
        right = gamma * np.vstack([x.T, np.ones(len(x)), (x**2).sum(axis=1)])
        for block in blocks:
            np.exp(np.matmul(left[block], right, out=whole[block]), out=whole[block])
        return whole
    settings = {"gamma": gamma, "degree": machine.degree, "coef0": machine.coef0}
    for block in blocks:
        whole[block] = pairwise_kernels(
            rows[block], x, machine.kernel, filter_params=True, **settings
        )
    return whole


def _linearized(machine: Estimator, shape: Shape) -> Built:
    if shape.rows <= EXACT_ROWS:
        return Built(machine)
    note = Note(
        "approximated",
        f"The SVM is approximated by a linear one on Nystroem features, because an exact fit is "
        f"too slow past {EXACT_ROWS:,} rows.",
    )
    if shape.classes:
        linear = LinearSVC(C=machine.C, dual=False, class_weight=machine.class_weight, max_iter=50)
    else:
        linear = LinearSVR(C=machine.C, dual=False, loss="squared_epsilon_insensitive", max_iter=50)
    if machine.kernel == "linear":
        return Built(linear, (note,))
    landmarks = Nystroem(
        machine.kernel,
        gamma=None if isinstance(machine.gamma, str) else machine.gamma,
        degree=machine.degree,
        coef0=machine.coef0,
        n_components=int(np.clip(limits.memory_bytes() / 100 / shape.rows, 30, 400)),
        random_state=0,
    )
    return Built(make_pipeline(landmarks, linear), (note,))


def _margin(params: Params, shape: Shape) -> Params:
    return params | {"C": 1e6} if params.get("C") in (float("inf"), "inf") else params


SVM = Family(
    "A support vector machine with a linear, poly or rbf `kernel`. `C: .inf` is a hard margin.",
    partial(SVC, max_iter=_ITERATIONS),
    partial(SVR, max_iter=_ITERATIONS),
    {"C": [0.1, 1, 10], "gamma": ["scale", 0.01]},
    shortcut=Shortcut(frozenset({"C", "epsilon"}), _one_kernel),
    translate=_margin,
    approximate=_linearized,
    calibrate=True,
    scales_target=True,
    cost=lambda params: 20,
)
