"""Two kinds of gradient descent reach the same logistic regression."""

import dagster as dg
import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

from assets.studies.drawing import GREEN, GREY, draw_regions, legend_below, panels
from assets.studies.solvers.linear import (
    batch_descent,
    log_loss,
    stochastic_descent,
    with_intercept,
)
from tabmill.dagster import figure_metadata


def blobs() -> tuple[np.ndarray, np.ndarray]:
    # They overlap: on separable classes the unpenalized weights would grow without end.
    return make_blobs(200, centers=[(-1, -1), (1, 1)], cluster_std=1.1, random_state=0)


@dg.asset(key_prefix="studies", group_name="studies")
def logistic_regression() -> dg.MaterializeResult:
    """Batch and stochastic gradient descent on two Gaussian blobs, with the decision regions."""
    x, y = blobs()
    paths = {"batch": batch_descent(x, y, 500), "stochastic": stochastic_descent(x, y, 50)}
    model = LogisticRegression(C=np.inf, tol=1e-8).fit(x, y)
    optimum = log_loss(np.append(model.intercept_, model.coef_), x, y)
    metadata = {"estimator_log_loss": optimum}
    for name, path in paths.items():
        metadata[f"{name}_epochs"] = len(path) - 1
        metadata[f"{name}_log_loss"] = log_loss(path[-1], x, y)
        metadata[f"{name}_training_accuracy"] = float(
            np.mean((with_intercept(x) @ path[-1] > 0) == y)
        )
    metadata["figure"] = figure_metadata(draw(x, y, paths, optimum))
    return dg.MaterializeResult(metadata=metadata)


def draw(x: np.ndarray, y: np.ndarray, paths: dict[str, np.ndarray], optimum: float) -> Figure:
    figure, (*regions, losses) = panels(3)
    for panel, (name, path), colour in zip(regions, paths.items(), ("black", GREEN), strict=True):
        draw_regions(panel, lambda grid, weights=path[-1]: with_intercept(grid) @ weights, x, y)
        panel.set(title=f"{name.capitalize()}, {len(path) - 1} epochs", xlabel="x1", ylabel="x2")
        losses.plot([log_loss(weights, x, y) for weights in path[:21]], color=colour, label=name)
    losses.axhline(optimum, color=GREY, linestyle="--", label="scikit-learn's optimum")
    losses.set(title="The first 20 epochs", xlabel="epoch", ylabel="training log loss")
    legend_below(figure, regions[0], losses)
    return figure
