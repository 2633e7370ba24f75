"""Two things that PCA cannot do: use the labels, and bend."""

from pathlib import Path

import dagster as dg
import numpy as np
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from assets.studies.drawing import draw_classes, legend_below, panels
from tabmill.dagster import figure_metadata, stage_rows

PROJECT_ROOT = Path(__file__).resolve().parents[2]


@dg.asset(key_prefix="studies", group_name="studies", deps=[dg.AssetKey(["wine", "validated"])])
def lda_and_kernel_pca() -> dg.MaterializeResult:
    """Wine in two discriminants and two principal components; circles made linearly separable."""
    rows = stage_rows(PROJECT_ROOT, "wine")
    wine = StandardScaler().fit_transform(rows.drop("target").to_numpy())
    cultivar = rows["target"].to_numpy()
    circles, ring = make_circles(300, noise=0.07, factor=0.3, random_state=0)
    wine_planes = {
        "PCA": PCA(2).fit_transform(wine),
        "LDA": LinearDiscriminantAnalysis(n_components=2).fit_transform(wine, cultivar),
    }
    circle_planes = {
        "PCA": PCA(2).fit_transform(circles),
        "kernel PCA": KernelPCA(2, kernel="rbf", gamma=5, random_state=0).fit_transform(circles),
    }
    return dg.MaterializeResult(
        metadata=compare("wine", wine_planes, cultivar) | compare("circles", circle_planes, ring)
    )


def compare(table: str, planes: dict[str, np.ndarray], y: np.ndarray) -> dict[str, object]:
    """How well straight lines separate the classes in each plane, and a figure of the planes."""
    figure, axes = panels(len(planes), width=4.4)
    metadata = {}
    for panel, (method, plane) in zip(axes, planes.items(), strict=True):
        # A weak penalty, so that the planes' different scales do not decide the comparison.
        accuracy = LogisticRegression(C=100).fit(plane, y).score(plane, y)
        metadata[f"{table}_{method.lower().replace(' ', '_')}_training_accuracy"] = accuracy
        draw_classes(panel, plane, y)
        panel.set_aspect("equal", adjustable="datalim")
        axis = "discriminant" if method == "LDA" else "component"
        panel.set(
            title=f"{table.capitalize()} after {method}\nlinear training accuracy {accuracy:.3f}",
            xlabel=f"{axis} 1",
            ylabel=f"{axis} 2",
        )
    legend_below(figure, axes[0])
    return metadata | {f"{table} (figure)": figure_metadata(figure)}
