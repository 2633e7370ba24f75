"""Least squares two ways, and a search for ridge's penalty."""

from pathlib import Path

import dagster as dg
import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold

from assets.studies.drawing import BLUE, GREY, ORANGE, legend_below, panels
from assets.studies.solvers.linear import normal_equations
from tabmill.dagster import figure_metadata, stage_rows

PROJECT_ROOT = Path(__file__).resolve().parents[2]
ALPHAS = [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]


@dg.asset(key_prefix="studies", group_name="studies", deps=[dg.AssetKey(["boston", "validated"])])
def linear_regression() -> dg.MaterializeResult:
    """Boston's prices on crime rate and rooms: the normal equations, the estimator and ridge."""
    rows = stage_rows(PROJECT_ROOT, "boston")
    x, y = rows.select("crim", "rm").to_numpy(), rows["medv"].to_numpy()
    weights = normal_equations(x, y)
    model = LinearRegression().fit(x, y)
    # The file is ordered by town, so unshuffled folds would each be one part of the city.
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(Ridge(), {"alpha": ALPHAS}, scoring="neg_mean_squared_error", cv=folds)
    errors = -search.fit(x, y).cv_results_["mean_test_score"]
    return dg.MaterializeResult(
        metadata={
            "intercept": float(weights[0]),
            "crime_coefficient": float(weights[1]),
            "rooms_coefficient": float(weights[2]),
            "gap_to_estimator": float(np.abs(weights - [model.intercept_, *model.coef_]).max()),
            "price_at_crime_0.2_rooms_7": float(weights @ [1, 0.2, 7]),
            "ridge_alpha": search.best_params_["alpha"],
            "ridge_cv_mse": float(errors.min()),
            "figure": figure_metadata(draw(y, model.predict(x), errors)),
        }
    )


def draw(actual: np.ndarray, fitted: np.ndarray, errors: np.ndarray) -> Figure:
    figure, (fit, ridge) = panels(2, width=4.4)
    fit.plot(fitted, actual, "o", color=BLUE, markersize=3.5, markeredgewidth=0, alpha=0.6)
    fit.axline((0, 0), slope=1, color=GREY, label="a perfect fit")
    fit.set(title="Least squares", xlabel="fitted price ($1,000s)", ylabel="actual price ($1,000s)")
    places = np.log10(ALPHAS)
    ridge.plot(places, errors, "o-", color=BLUE)
    ridge.plot(places[errors.argmin()], errors.min(), "o", color=ORANGE, ms=9, label="lowest MSE")
    ridge.set_xticks(places, [f"{alpha:g}" for alpha in ALPHAS])
    ridge.set(title="Ridge, by 5-fold grid search", xlabel="alpha", ylabel="validation MSE")
    legend_below(figure, fit, ridge)
    return figure
