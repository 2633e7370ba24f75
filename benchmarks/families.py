"""A small grid of every family, as tabmill runs it by default, beside GridSearchCV(n_jobs=2)."""

import time
from typing import Any

import numpy as np
import polars as pl
from harness import print_table, sizes_header, speeds
from made_up import NUMBERS, table
from sklearn import ensemble, neural_network
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tabmill.families import FAMILIES
from tabmill.families.family import Shape
from tabmill.fit.dataset import Dataset
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.search.options import Training
from tabmill.search.run import search

ROWS = (1_000, 15_000)
FOR_A_NUMBER = {"linear", "ridge", "lasso", "elastic_net"}
SMALLER: dict[str, dict[str, Any]] = {
    "svm": {"C": [0.3, 1]},
    "forest": {"n_estimators": [20], "min_samples_leaf": [1, 5, 20]},
    "extra_trees": {"n_estimators": [40], "min_samples_leaf": [1, 5, 20]},
    "bagging": {"n_estimators": [5], "max_samples": [0.3, 0.6, 1.0]},
    "adaboost": {"n_estimators": [20, 40], "learning_rate": [0.3, 1.0]},
    "boosting": {"max_iter": [50, 100], "max_leaf_nodes": [6, 31]},
}
"""In place of the default grid, where that would take minutes."""
NOT_IN_SCIKIT_LEARN = {
    "boosting": ensemble.HistGradientBoostingClassifier(early_stopping=False),
    "network": neural_network.MLPClassifier((128, 64), batch_size=64, learning_rate_init=0.003),
}


def seconds(name: str, frame: pl.DataFrame) -> tuple[float, float]:
    grid, x = SMALLER.get(name, FAMILIES[name].grid), frame.select(*NUMBERS, "size")
    classes = 0 if name in FOR_A_NUMBER else 2
    strata = (frame["Churn"] == "Yes").to_numpy().astype(int)
    y, metric = (strata, "roc_auc") if classes else (frame["amount"].to_numpy(), "r2")

    same = FAMILIES[name].build({}, Shape(*x.shape, classes), 0).estimator
    prepare = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), ["size"]))
    steps = Pipeline([("prepare", prepare), ("model", NOT_IN_SCIKIT_LEARN.get(name, same))])
    params = {f"model__{key}": values for key, values in grid.items()}
    plain, start = x.to_pandas(), time.perf_counter()
    GridSearchCV(steps, params, scoring=metric, n_jobs=2).fit(plain, y)
    theirs = time.perf_counter() - start

    data, start = Dataset(x, y, classes, strata, np.arange(len(y))), time.perf_counter()
    with open_executor() as executor:
        search(data, Training.checked(models={name: grid}), METRICS[metric], executor)
    return theirs, time.perf_counter() - start


def main() -> None:
    frames = list(map(table, ROWS))
    seconds("ridge", frames[0])  # Starts the workers of both.
    rows = [
        [f"`{name}`", *(cell for frame in frames for cell in speeds(*seconds(name, frame)))]
        for name in FAMILIES
        if name != "kernel"  # scikit-learn's Gaussian process cannot take these sizes.
    ]
    print_table(sizes_header("Family", ROWS), rows)


if __name__ == "__main__":
    main()
