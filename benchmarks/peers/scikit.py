"""The plain scikit-learn and pandas way. Runs in the peer's own environment.

scikit.py JOB ARGS... prints one JSON value.
"""

import json
import sys
import time
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

TARGET = "Churn"
MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "knn": KNeighborsClassifier(),
    "forest": RandomForestClassifier(random_state=0),
    "adaboost": AdaBoostClassifier(random_state=0),
    "svm": SVC(),
}


def preparation(x: pd.DataFrame, scale: bool = True) -> ColumnTransformer:
    numbers = x.select_dtypes("number").columns.tolist()
    steps = [SimpleImputer(strategy="median"), *([StandardScaler()] if scale else [])]
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    words = [name for name in x.columns if name not in numbers]
    return ColumnTransformer([("n", make_pipeline(*steps), numbers), ("c", levels, words)])


def table(path: str) -> tuple[pd.DataFrame, pd.Series]:
    x = pd.read_parquet(path)
    return x.drop(columns=TARGET), x[TARGET] == "Yes"


def grids(path: str, folds: str, spec: str) -> Any:
    """All in one process, so that its workers start only once, before the clock does."""
    x, y = table(path)
    fold = np.load(folds)
    cv = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    results = {}
    for name, grid in [("logistic", {"C": [1, 2]}), *json.loads(spec).items()]:
        steps = Pipeline([("prepare", preparation(x, name != "forest")), ("model", MODELS[name])])
        params = {f"model__{key}": values for key, values in grid.items()}
        start = time.perf_counter()
        found = GridSearchCV(steps, params, scoring="roc_auc", cv=cv, n_jobs=2).fit(x, y)
        scores = found.cv_results_["mean_test_score"].tolist()
        results[name] = {"seconds": time.perf_counter() - start, "scores": scores}
    return results


def prepare(path: str) -> float:
    x = pd.read_parquet(path)
    del x[TARGET]
    start = time.perf_counter()
    fitted = preparation(x)
    fitted.fit_transform(x)
    fitted.transform(x)
    return time.perf_counter() - start


def fit(path: str) -> float:
    """Stores a linear model, and returns the seconds that it takes for one row."""
    x, y = table(path)
    model = make_pipeline(preparation(x), MODELS["logistic"]).fit(x, y)
    joblib.dump(model, "model.joblib")
    times = []
    for row in range(500):
        one, start = x[row : row + 1], time.perf_counter()
        model.predict_proba(one)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def score(path: str) -> float:
    model, start = joblib.load("model.joblib"), time.perf_counter()
    p = model.predict_proba(pd.read_csv(path))
    labels = np.where(p[:, 1] > 0.5, "Yes", "No")
    out = pd.DataFrame({"prediction": labels, "No": p[:, 0], "Yes": p[:, 1]})
    out.to_csv("theirs.csv", index=False)
    return time.perf_counter() - start


def train(path: str) -> float:
    """Stores a tuned booster, and returns its test score."""
    x = pd.read_csv(path)
    x, x_test, y, y_test = train_test_split(x, x.pop(TARGET), test_size=0.2, random_state=0)
    booster = HistGradientBoostingClassifier(early_stopping=False)
    steps = Pipeline([("prepare", preparation(x, scale=False)), ("model", booster)])
    grid = {"model__max_iter": [100, 200], "model__max_leaf_nodes": [6, 31]}
    found = GridSearchCV(steps, grid, scoring="roc_auc", n_jobs=2).fit(x, y)
    joblib.dump(found.best_estimator_, "model.joblib")
    return float(found.score(x_test, y_test))


def describe(path: str) -> str:
    return str(pd.read_csv(path).describe(include="all"))


if __name__ == "__main__":
    jobs: dict[str, Any] = {f.__name__: f for f in (grids, prepare, fit, score, train, describe)}
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
