"""Thirty measurements of a tumour, reduced to two."""

from pathlib import Path

import dagster as dg
import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from assets.studies.drawing import GREY, draw_regions, legend_below, panels
from tabmill.dagster import figure_metadata, stage_rows

PROJECT_ROOT = Path(__file__).resolve().parents[2]


@dg.asset(
    key_prefix="studies", group_name="studies", deps=[dg.AssetKey(["breast_cancer", "validated"])]
)
def pca() -> dg.MaterializeResult:
    """The breast cancer table's principal components, and logistic regression on the first two."""
    rows = stage_rows(PROJECT_ROOT, "breast_cancer")
    x, y = StandardScaler().fit_transform(rows.drop("target").to_numpy()), rows["target"].to_numpy()
    components = PCA(whiten=True).fit(x)
    shares = components.explained_variance_ratio_
    plane = components.transform(x)[:, :2]
    model = LogisticRegression().fit(plane, y)
    return dg.MaterializeResult(
        metadata={
            "first_component_variance": float(shares[0]),
            "second_component_variance": float(shares[1]),
            "two_components_variance": float(shares[:2].sum()),
            "training_accuracy": model.score(plane, y),
            "figure": figure_metadata(draw(shares, model, plane, y)),
        }
    )


def draw(shares: np.ndarray, model: LogisticRegression, plane: np.ndarray, y: np.ndarray) -> Figure:
    figure, (variance, regions) = panels(2, width=4.4)
    numbers = np.arange(1, len(shares) + 1)
    variance.bar(numbers, shares, color=GREY, label="each component")
    variance.step(numbers, shares.cumsum(), where="mid", color="black", label="cumulative")
    variance.set(
        title=f"Two components explain {shares[:2].sum():.0%}",
        xlabel="component",
        ylabel="share of the variance",
    )
    draw_regions(regions, model.decision_function, plane, y)
    regions.set(
        title=f"Training accuracy {model.score(plane, y):.4f}",
        xlabel="component 1, whitened",
        ylabel="component 2, whitened",
    )
    legend_below(figure, variance, regions)
    return figure
