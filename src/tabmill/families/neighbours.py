"""k nearest neighbours. One query for the largest k answers every smaller one."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from tabmill.errors import TabmillError
from tabmill.families.family import Built, Estimator, Family, Problem, Shape, Shortcut

_MOST_WORK = 2e11


def _one_query(models: list[Estimator], problem: Problem) -> list[np.ndarray] | None:
    if any(model.weights not in ("uniform", "distance") for model in models):
        return None
    widest = problem.fit(max(models, key=lambda model: model.n_neighbors))
    distances, rows = widest.kneighbors(problem.x_valid)
    outputs = []
    for model in models:
        near, y = distances[:, : model.n_neighbors], problem.y[rows[:, : model.n_neighbors]]
        weights = np.ones_like(near)
        if model.weights == "distance":  # A row at distance 0 outvotes all others.
            weights = np.where(near[:, :1] == 0, near == 0, 1 / np.where(near == 0, 1, near))
        votes = [(weights * (y == label)).sum(axis=1) for label in range(problem.classes)]
        totals = weights.sum(axis=1)
        outputs.append(
            np.column_stack(votes) / totals[:, None]
            if votes
            else (weights * y).sum(axis=1) / totals
        )
    return outputs


def _affordable(model: Estimator, shape: Shape) -> Built:
    if shape.rows**2 * max(shape.columns, 20) / 5 > _MOST_WORK:
        raise TabmillError(
            f"comparing {shape.rows:,} rows with one another would take too long. Use "
            "`boosting`, or fewer rows through `where`."
        )
    return Built(model.set_params(n_neighbors=min(model.n_neighbors, shape.rows)))


KNN = Family(
    "k nearest neighbours. `p` or `metric` sets the distance.",
    KNeighborsClassifier,
    KNeighborsRegressor,
    {"n_neighbors": [1, 3, 5, 9, 15, 31], "weights": ["uniform", "distance"]},
    shortcut=Shortcut(frozenset({"n_neighbors", "weights"}), _one_query),
    approximate=_affordable,
)
