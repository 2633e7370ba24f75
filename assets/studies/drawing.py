"""Panels, labelled points and decision regions, drawn alike in every study."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#2563a8", "#d9730d", "#2e8b57", "#8a8f98"
COLOURS = (BLUE, ORANGE, GREEN)
MARKERS = ("o", "^", "s")
Function = Callable[[np.ndarray], np.ndarray]


def panels(columns: int, rows: int = 1, width: float = 3.6) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * columns, 3.6 * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.locator_params(nbins=5)
    return figure, axes


def legend_below(figure: Figure, *axes: Axes) -> None:
    """One legend for these panels, outside them so that it hides no point."""
    entries = {}
    for panel in axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=len(entries), frameon=False
    )


def draw_classes(axes: Axes, x: np.ndarray, y: np.ndarray, size: float = 3.5) -> None:
    for index, label in enumerate(np.unique(y)):
        name = label if isinstance(label, str) else f"class {label}"
        style = {"color": COLOURS[index], "markersize": size, "markeredgewidth": 0}
        axes.plot(*x[y == label].T, MARKERS[index], label=name, **style)


def surface(function: Function, x: np.ndarray, steps: int = 110) -> tuple[np.ndarray, ...]:
    """A function's values on a grid a little larger than the points, as `contour` takes them."""
    pad = 0.08 * np.ptp(x, axis=0)
    across, up = np.meshgrid(*np.linspace(x.min(axis=0) - pad, x.max(axis=0) + pad, steps).T)
    return across, up, function(np.column_stack([across.ravel(), up.ravel()])).reshape(up.shape)


def draw_regions(axes: Axes, score: Function, x: np.ndarray, y: np.ndarray, cut: float = 0) -> None:
    """Two classes' points and regions. The second's region is where `score` exceeds `cut`."""
    across, up, values = surface(score, x)
    levels = [min(values.min(), cut) - 1, cut, max(values.max(), cut) + 1]
    axes.contourf(across, up, values, levels, colors=COLOURS[:2], alpha=0.15)
    draw_classes(axes, x, y)
