"""Support vector machines. One distance matrix serves every gamma and C."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from tabmill import limits
from tabmill.models.family import Estimator, Family, Params, Problem, Shape, Shortcut, output

EXACT_ROWS = 15_000
_ITERATIONS = 1_000_000
"""A hard margin on classes that overlap would otherwise never converge."""


def _one_distance_matrix(machines: list[Estimator], problem: Problem) -> list[np.ndarray] | None:
    x, rows = problem.x, problem.x.shape[0]
    if getattr(machines[0], "kernel", None) != "rbf" or 20 * rows**2 > limits.memory_bytes() / 2:
        return None
    variance = x.multiply(x).mean() - x.mean() ** 2 if sparse.issparse(x) else x.var()
    named = {"scale": 1 / (x.shape[1] * variance) if variance else 1.0, "auto": 1 / x.shape[1]}
    gammas = [named.get(machine.gamma, machine.gamma) for machine in machines]
    if not all(isinstance(gamma, int | float) for gamma in gammas):
        return None
    distances = [euclidean_distances(side, x, squared=True) for side in (x, problem.x_valid)]
    kernels = [np.empty_like(matrix) for matrix in distances]
    outputs = {}
    for gamma in dict.fromkeys(gammas):
        for distance, kernel in zip(distances, kernels, strict=True):
            np.exp(np.multiply(distance, -gamma, out=kernel), out=kernel)
        on_kernel = Problem(kernels[0], problem.y, problem.weights, kernels[1], problem.classes)
        for i in (i for i, own in enumerate(gammas) if own == gamma):
            machine = clone(machines[i]).set_params(kernel="precomputed", gamma="auto")
            with config_context(assume_finite=True):  # Checking the kernel costs as much as a fit.
                outputs[i] = output(on_kernel.fit(machine), kernels[1], problem.classes)
    return [outputs[i] for i in range(len(machines))]


def _linearized(machine: Estimator, shape: Shape, notes: list[str]) -> Estimator:
    if shape.rows <= EXACT_ROWS:
        return machine
    notes.append(
        f"The SVM is approximated by a linear one on Nystroem features, because an exact fit is "
        f"too slow past {EXACT_ROWS:,} rows."
    )
    if shape.classes:
        linear = LinearSVC(C=machine.C, dual=False, class_weight=machine.class_weight, max_iter=50)
    else:
        linear = LinearSVR(C=machine.C, dual=False, loss="squared_epsilon_insensitive", max_iter=50)
    if machine.kernel == "linear":
        return linear
    landmarks = Nystroem(
        machine.kernel,
        gamma=None if isinstance(machine.gamma, str) else machine.gamma,
        degree=machine.degree,
        coef0=machine.coef0,
        n_components=int(np.clip(limits.memory_bytes() / 100 / shape.rows, 30, 400)),
        random_state=0,
    )
    return make_pipeline(landmarks, linear)


def _margin(params: Params, shape: Shape) -> Params:
    return params | {"C": 1e6} if params.get("C") in (float("inf"), "inf") else params


SVM = Family(
    "A support vector machine with a linear, poly or rbf `kernel`. `C: .inf` is a hard margin.",
    partial(SVC, max_iter=_ITERATIONS),
    partial(SVR, max_iter=_ITERATIONS),
    {"C": [0.1, 1, 10], "gamma": ["scale", 0.01]},
    shortcut=Shortcut(frozenset({"C", "gamma", "epsilon"}), _one_distance_matrix),
    translate=_margin,
    approximate=_linearized,
    calibrate=True,
    scales_target=True,
    cost=lambda params: 20,
)
