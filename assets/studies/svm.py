"""One solver, three support vector machines."""

from typing import NamedTuple

import dagster as dg
import numpy as np
from matplotlib.axes import Axes
from sklearn.datasets import make_blobs, make_circles

from assets.studies.drawing import draw_regions, legend_below, panels, surface
from assets.studies.solvers.svm_dual import Kernel, Machine, fit, linear_kernel, rbf_kernel
from tabmill.dagster import figure_metadata


class Problem(NamedTuple):
    title: str
    x: np.ndarray
    y: np.ndarray
    kernel: Kernel
    c: float


def problems() -> dict[str, Problem]:
    centres = [(-1, -1), (1, 1)]
    apart, a = make_blobs(40, centers=centres, cluster_std=0.45, random_state=0)
    mixed, b = make_blobs(40, centers=centres, cluster_std=1.1, random_state=0)
    circles, c = make_circles(60, noise=0.08, factor=0.4, random_state=0)
    return {
        # A bound that no multiplier reaches is the same as no bound.
        "hard_margin": Problem("Hard margin", apart, 2 * a - 1, linear_kernel, 1e6),
        "soft_margin": Problem("Soft margin, C = 1", mixed, 2 * b - 1, linear_kernel, 1),
        "rbf": Problem("RBF kernel, C = 10", circles, 2 * c - 1, rbf_kernel, 10),
    }


@dg.asset(key_prefix="studies", group_name="studies")
def svm() -> dg.MaterializeResult:
    """Projected gradient ascent on the dual: a hard margin, a soft margin and an RBF kernel."""
    figure, axes = panels(3)
    metadata = {}
    for panel, (name, (title, x, y, kernel, c)) in zip(axes, problems().items(), strict=True):
        machine = fit(x, y, kernel, c)
        margins = y * machine.decision(x)
        metadata[f"{name}_support_vectors"] = len(machine.support_vectors)
        metadata[f"{name}_training_accuracy"] = float(np.mean(margins > 0))
        # Rows on the margin miss 1 by the solver's tolerance.
        metadata[f"{name}_violations"] = int((margins < 0.999).sum())
        if kernel is linear_kernel:
            weights = machine.dual_coefficients @ machine.support_vectors
            metadata[f"{name}_width"] = float(2 / np.linalg.norm(weights))
        draw(panel, machine, x, y)
        panel.set_title(f"{title}\n{len(machine.support_vectors)} support vectors")
    legend_below(figure, axes[0])
    return dg.MaterializeResult(metadata=metadata | {"figure": figure_metadata(figure)})


def draw(axes: Axes, machine: Machine, x: np.ndarray, y: np.ndarray) -> None:
    draw_regions(axes, machine.decision, x, y)
    lines = {"colors": "black", "linewidths": 1, "linestyles": ["--", "-", "--"]}
    axes.contour(*surface(machine.decision, x), [-1, 0, 1], **lines)
    axes.plot(*machine.support_vectors.T, "ko", fillstyle="none", ms=9, label="support vector")
    axes.plot([], [], "k-", linewidth=1, label="boundary")
    axes.plot([], [], "k--", linewidth=1, label="margin")
    axes.set(xlabel="x1", ylabel="x2")
