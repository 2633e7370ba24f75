"""Each step, from a table to a model's input, beside pandas and scikit-learn where they can."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import print_table, sizes_header, speeds
from made_up import NUMBERS, SIZES, table
from sklearn import decomposition, feature_selection
from sklearn import preprocessing as pre
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from tabmill.prepare import STEPS
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context

ROWS = (2_000, 100_000)
GAPPY, FEW = [*NUMBERS, "gappy"], NUMBERS[:8]
Plain = Callable[[pd.DataFrame, np.ndarray], object]


def chain(*steps: Any) -> Plain:
    return make_pipeline(*steps).fit_transform


def then_scaled(change: Any) -> Plain:
    transformer = change if hasattr(change, "fit") else pre.FunctionTransformer(change)
    return chain(transformer, pre.StandardScaler())


def scaled_then(*steps: Any) -> Plain:
    return chain(pre.StandardScaler(), *steps)


def date_parts(x: pd.DataFrame) -> pd.DataFrame:
    day = x["day"].dt
    parts = [
        x["day"].astype("int64"),
        day.year,
        day.month,
        day.day,
        day.day_of_week,
        day.day_of_year,
    ]
    return pd.concat(parts, axis=1, ignore_index=True)


def tfidf(x: pd.DataFrame, y: np.ndarray) -> object:
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=50_000, sublinear_tf=True)
    return words.fit_transform(x["review"])


def bumps(x: np.ndarray) -> np.ndarray:
    centres = np.linspace(x.min(axis=0), x.max(axis=0), 8)
    return np.hstack([np.exp(-0.5 * ((x - c) / (centres[1] - centres[0])) ** 2) for c in centres])


def kernel_pca(x: pd.DataFrame, y: np.ndarray) -> object:
    exact = [decomposition.KernelPCA(10, kernel="rbf")]
    approximate = [Nystroem(n_components=500), decomposition.PCA(10)]
    return scaled_then(*(exact if len(x) <= 4_000 else approximate))(x, y)


BY_WORD = {"analyzer": "word"}
L1 = LogisticRegression(C=0.1, l1_ratio=1, solver="saga", tol=1e-3)
BACKWARD = feature_selection.SequentialFeatureSelector(
    RidgeClassifier(), direction="backward", cv=ShuffleSplit(1, test_size=0.25, random_state=0)
)
# Each step's columns, its options, and the plain way.
CASES: dict[str, tuple[list[str], dict[str, Any], Plain]] = {
    "drop_missing": (GAPPY, {}, then_scaled(pd.DataFrame.dropna)),
    "impute": (GAPPY, {}, then_scaled(SimpleImputer())),
    "missing_indicator": (GAPPY, {}, then_scaled(SimpleImputer(add_indicator=True))),
    "ordinal": (
        ["size"],
        {"column": "size", "order": SIZES},
        then_scaled(pre.OrdinalEncoder(categories=[SIZES])),
    ),
    "one_hot": (["size", "town"], {}, chain(pre.OneHotEncoder(sparse_output=False))),
    "target_encode": (["town"], {}, then_scaled(pre.TargetEncoder())),
    "frequency": (
        ["town"],
        {},
        then_scaled(lambda x: x.groupby("town")[["town"]].transform("count")),
    ),
    "tfidf": (["review"], BY_WORD, tfidf),
    "text_score": (["review"], BY_WORD, lambda x, y: cross_val_predict(Ridge(), tfidf(x, y), y)),
    "date_parts": (["day"], {}, then_scaled(date_parts)),
    "units": (["weight"], {}, then_scaled(lambda x: x["weight"].str.extract(r"([\d.]+)"))),
    "min_max": (NUMBERS, {}, chain(pre.MinMaxScaler())),
    "standardize": (NUMBERS, {}, chain(pre.StandardScaler())),
    "robust": (NUMBERS, {}, chain(pre.RobustScaler())),
    "unscaled": (NUMBERS, {}, chain(SimpleImputer())),
    "log": (NUMBERS, {}, then_scaled(lambda x: np.sign(x) * np.log1p(x.abs()))),
    "polynomial": (NUMBERS, {}, scaled_then(pre.PolynomialFeatures(include_bias=False))),
    "gaussian_basis": (NUMBERS, {}, scaled_then(pre.FunctionTransformer(bumps))),
    "splines": (NUMBERS, {}, scaled_then(pre.SplineTransformer())),
    "select_l1": (NUMBERS, {}, scaled_then(feature_selection.SelectFromModel(L1))),
    "select_backward": (FEW, {}, scaled_then(BACKWARD)),
    "select_forest": (
        FEW,
        {"n_estimators": 20},
        scaled_then(feature_selection.SelectFromModel(RandomForestClassifier(20, n_jobs=2))),
    ),
    "pca": (NUMBERS, {}, scaled_then(decomposition.PCA(0.95))),
    "lda": (NUMBERS, {}, scaled_then(LinearDiscriminantAnalysis())),
    "kernel_pca": (NUMBERS, {}, kernel_pca),
    "transformer": (
        NUMBERS,
        {"path": "sklearn.preprocessing.Normalizer"},
        scaled_then(pre.Normalizer()),
    ),
}


def best_seconds(job: Callable[[], object]) -> float:
    """The best of as many runs as fit in half a second, and of two at least."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.5:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    rows: dict[str, list[str]] = {name: [f"`{name}`"] for name in CASES}
    for frame in map(table, ROWS):
        y = (frame["Churn"] == "Yes").to_numpy().astype(int)
        context = Context(y, 2, np.arange(len(y)))
        for name, (columns, options, plain) in CASES.items():
            recipe, x = Recipe(((name, STEPS[name](**options)),)), frame.select(columns)
            jobs = partial(plain, x.to_pandas(), y), partial(recipe.fit, x, context)
            rows[name] += speeds(*map(best_seconds, jobs))
    print_table(sizes_header("Step", ROWS), list(rows.values()))


if __name__ == "__main__":
    main()
