"""What a tree measures when it chooses a split."""

import dagster as dg
import numpy as np
from matplotlib.figure import Figure

from assets.studies.drawing import COLOURS, legend_below, panels
from assets.studies.solvers.impurity import classification_error, entropy, gini, information_gain
from tabmill.dagster import figure_metadata

MEASURES = {"entropy": entropy, "gini": gini, "error": classification_error}
LABELS = {"entropy": "entropy (bits)", "gini": "Gini", "error": "classification error"}
CLASS_ROWS = 40
# The rows of each class that go left. Both splits misclassify 20, but B makes a pure child.
SPLITS = {"a": (30, 10), "b": (20, 40)}


@dg.asset(key_prefix="studies", group_name="studies")
def trees() -> dg.MaterializeResult:
    """Entropy, Gini and classification error against class share, and the gain of two splits."""
    y = np.repeat([0, 1], CLASS_ROWS)
    gains = {}
    for split, counts in SPLITS.items():
        left = np.concatenate([np.arange(CLASS_ROWS) < count for count in counts])
        for name, impurity in MEASURES.items():
            gains[split, name] = information_gain(impurity, y, left)
    metadata = {f"split_{split}_{name}_gain": gain for (split, name), gain in gains.items()}
    return dg.MaterializeResult(metadata=metadata | {"figure": figure_metadata(draw(gains))})


def draw(gains: dict[tuple[str, str], float]) -> Figure:
    figure, (curves, bars) = panels(2, width=4.4)
    shares = np.linspace(0, 1, 201)
    places = np.arange(len(SPLITS))
    for index, (name, impurity) in enumerate(MEASURES.items()):
        colour = COLOURS[index]
        curves.plot(shares, list(map(impurity, shares)), color=colour, label=LABELS[name])
        heights = [gains[split, name] for split in SPLITS]
        bars.bar_label(
            bars.bar(places + 0.28 * (index - 1), heights, 0.28, color=colour), fmt="%.3f"
        )
    curves.set(title="Impurity of a node", xlabel="share of one class", ylabel="impurity")
    children = [
        f"{split.upper()}: ({a}, {b}) and ({CLASS_ROWS - a}, {CLASS_ROWS - b})"
        for split, (a, b) in SPLITS.items()
    ]
    bars.set_xticks(places, children)
    bars.margins(y=0.1)
    bars.set(
        title=f"Two splits of a ({CLASS_ROWS}, {CLASS_ROWS}) node",
        xlabel="rows of each class in the two children",
        ylabel="information gain",
    )
    legend_below(figure, curves)
    return figure
