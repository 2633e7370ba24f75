"""Too few parameters, enough and too many; and two penalties that rein in too many."""

import dagster as dg
import numpy as np
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from assets.studies.drawing import BLUE, COLOURS, GREY, ORANGE, legend_below, panels
from tabmill.dagster import figure_metadata

DEGREES = (1, 3, 10)
ALPHAS = (0.1, 1, 10)
Sample = tuple[np.ndarray, np.ndarray]


def truth(x: np.ndarray) -> np.ndarray:
    return 1 + 0.8 * x + 0.3 * x**2 - 0.04 * x**3


def sample(random: np.random.Generator, rows: int) -> Sample:
    # One x in each of `rows` equal slices, so that validation measures no far extrapolation.
    x = (np.arange(rows) + random.random(rows)) * 10 / rows
    return x[:, None], truth(x) + random.normal(size=rows)


def polynomial(degree: int, estimator: BaseEstimator) -> Pipeline:
    # Unscaled, x to the tenth is so large that a penalty would not touch its coefficient.
    powers = PolynomialFeatures(degree, include_bias=False)
    return make_pipeline(powers, StandardScaler(), estimator)


def mse(model: Pipeline, rows: Sample) -> float:
    return mean_squared_error(rows[1], model.predict(rows[0]))


@dg.asset(key_prefix="studies", group_name="studies")
def overfitting() -> dg.MaterializeResult:
    """Polynomials of degree 1, 3 and 10 on a noisy cubic; then ridge and lasso on degree 10."""
    random = np.random.default_rng(0)
    train, validation = sample(random, 15), sample(random, 100)
    # The default `tol` would discard the near-collinear directions that let degree 10 overfit.
    fits = {d: polynomial(d, LinearRegression(tol=1e-12)).fit(*train) for d in DEGREES}
    metadata = {}
    for degree, model in fits.items():
        metadata[f"degree_{degree}_train_mse"] = mse(model, train)
        metadata[f"degree_{degree}_validation_mse"] = mse(model, validation)
    coefficients = {"ridge": {}, "lasso": {}}
    for alpha in ALPHAS:
        for name, estimator in ("ridge", Ridge(alpha)), ("lasso", Lasso(alpha, max_iter=100_000)):
            model = polynomial(DEGREES[-1], estimator).fit(*train)
            weights = coefficients[name][alpha] = model[-1].coef_
            metadata[f"{name}_{alpha}_coefficient_norm"] = float(np.linalg.norm(weights))
            metadata[f"{name}_{alpha}_zero_coefficients"] = int((weights == 0).sum())
            metadata[f"{name}_{alpha}_validation_mse"] = mse(model, validation)
    metadata["degrees (figure)"] = figure_metadata(draw_fits(fits, train, validation))
    metadata["penalties (figure)"] = figure_metadata(draw_coefficients(coefficients))
    return dg.MaterializeResult(metadata=metadata)


def draw_fits(fits: dict[int, Pipeline], train: Sample, validation: Sample) -> Figure:
    figure, axes = panels(len(fits))
    x = np.linspace(0, 10, 300)[:, None]
    for panel, (degree, model) in zip(axes, fits.items(), strict=True):
        panel.plot(*validation, ".", color=GREY, markersize=4, label="validation rows")
        panel.plot(*train, "o", color=BLUE, markersize=5, label="training rows")
        panel.plot(x, truth(x), "k--", linewidth=1, label="true curve")
        panel.plot(x, model.predict(x), color=ORANGE, label="fit")
        errors = f"MSE: train {mse(model, train):.2f}, validation {mse(model, validation):.2f}"
        panel.set(title=f"Degree {degree}\n{errors}", xlabel="x", ylabel="y", ylim=(-4, 12))
    legend_below(figure, axes[0])
    return figure


def draw_coefficients(coefficients: dict[str, dict[float, np.ndarray]]) -> Figure:
    figure, axes = panels(2, width=5.4)
    axes[1].sharey(axes[0])
    powers = np.arange(1, DEGREES[-1] + 1)
    for panel, (name, by_alpha) in zip(axes, coefficients.items(), strict=True):
        for index, (alpha, weights) in enumerate(by_alpha.items()):
            places = powers + 0.27 * (index - 1)
            panel.bar(places, weights, 0.27, color=COLOURS[index], label=f"alpha {alpha}")
            zeros = places[weights == 0]
            panel.plot(zeros, np.zeros_like(zeros), "x", color=COLOURS[index], markersize=5)
        panel.set(title=name.capitalize(), xlabel="power of x", xticks=powers)
    axes[0].set(ylabel="standardized coefficient")
    axes[1].plot([], [], "kx", markersize=5, label="exactly zero")
    legend_below(figure, *axes)
    return figure
