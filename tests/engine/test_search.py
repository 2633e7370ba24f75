import sys

import lightgbm
import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from tables import churn, dataset

from tabmill.errors import TabmillError
from tabmill.families import FAMILIES
from tabmill.families.family import Problem, Shape, output
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.prepare.recipe import Recipe
from tabmill.search import diagnosis
from tabmill.search.options import Training
from tabmill.search.run import folds_for, search
from tabmill.split.folds import make_folds

DATA = dataset(churn(300))
GRID = {
    "prepare": [{"pca": {"n_components": [2, 4]}}],
    "models": {"logistic": {"C": [0.01, 1]}, "svm": {"C": [1, 10], "gamma": [0.01, 0.1]}},
    "search": {"strategy": "grid"},
}


def searched(data=DATA, metric="roc_auc", cores=None, **options):
    with open_executor(cores=cores) as executor:
        return search(data, Training(**options), METRICS[metric], executor)


def their_search(scoring, cv):
    columns = make_column_transformer(
        (StandardScaler(), ["age", "noise"]),
        (OneHotEncoder(sparse_output=False), ["plan", "region"]),
    )
    steps = Pipeline([("columns", columns), ("pca", PCA()), ("model", SVC())])
    grids = [
        {"model": [LogisticRegression(max_iter=1000)], "model__C": [0.01, 1]},
        {"model": [SVC()], "model__C": [1, 10], "model__gamma": [0.01, 0.1]},
    ]
    return GridSearchCV(
        steps, [grid | {"pca__n_components": [2, 4]} for grid in grids], scoring=scoring, cv=cv
    )


def pairs(folds):
    return [(fold.train, fold.valid) for fold in folds]


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy"])
def test_grid_scores_equal_grid_search_cv(metric):
    ours = searched(metric=metric, **GRID)
    theirs = their_search(metric, pairs(folds_for(DATA, Training(**GRID)))).fit(DATA.frame, DATA.y)
    assert sorted(ours.leaderboard["score"]) == pytest.approx(
        sorted(theirs.cv_results_["mean_test_score"])
    )
    assert ours.cv_score == pytest.approx(theirs.best_score_)


def test_nested_scores_equal_cross_val_score():
    class Inner:
        def split(self, x, y, groups=None):
            return pairs(make_folds(2, y, np.arange(len(y)), None, 0))

        def get_n_splits(self, *_, **__):
            return 2

    outer = pairs(make_folds(5, DATA.strata, DATA.groups, None, 0))
    expected = cross_val_score(
        their_search("roc_auc", Inner()), DATA.frame, DATA.y, cv=outer, scoring="roc_auc"
    )
    with open_executor() as executor:
        found = diagnosis.nested_cv(DATA, Training(**GRID), METRICS["roc_auc"], executor, 5, 2)
    assert found["score"].to_list() == pytest.approx(expected)


SHARED = {
    "forest": [{"n_estimators": n} for n in (3, 10, 7)],
    "extra_trees": [{"n_estimators": n} for n in (3, 10)],
    "adaboost": [{"n_estimators": n} for n in (3, 10)],
    "boosting": [{"n_estimators": n, "subsample": 0.8} for n in (20, 5)],
    "knn": [{"n_neighbors": k, "weights": w} for k in (1, 7) for w in ("uniform", "distance")],
    "svm": [{"C": 1}, {"C": 10}],
}


def test_every_shortcut_is_covered():
    assert set(SHARED) == {name for name, family in FAMILIES.items() if family.shortcut}


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    ("name", "common"),
    [
        *((name, {}) for name in SHARED),
        ("svm", {"gamma": 0.1}),
        ("svm", {"kernel": "linear"}),
        ("svm", {"kernel": "poly", "degree": 2, "coef0": 1}),
    ],
)
def test_a_shortcut_gives_the_outputs_of_separate_fits(name, common, classes):
    x = np.random.default_rng(0).normal(size=(200, 4))
    y = x[:, 0] + x[:, 1] ** 2
    y = np.digitize(y, [0.5, 1.5][: classes - 1]) if classes else y
    problem, family = Problem(x[:150], y[:150], None, x[150:], classes), FAMILIES[name]

    def built():
        return [
            family.build(common | params, Shape(150, 4, classes), 0).estimator
            for params in SHARED[name]
        ]

    separate = [output(problem.fit(one), problem.x_valid, classes) for one in built()]
    # libsvm stops within 1e-3 of the optimum, and rounding in the kernel moves where.
    tolerance = 5e-3 if name == "svm" else 1e-9
    np.testing.assert_allclose(family.shortcut.run(built(), problem), separate, atol=tolerance)


def test_one_core_or_two_give_the_same_model():
    one, two = (searched(cores=cores).model.predict(DATA.frame) for cores in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_no_step_sees_a_validation_row_and_each_fold_is_prepared_once(monkeypatch):
    seen, fit = [], Recipe.fit

    def spy(self, frame, context):
        seen.append(frozenset(context.groups))
        assert frame.equals(DATA.frame[context.groups])
        return fit(self, frame, context)

    monkeypatch.setattr(Recipe, "fit", spy)
    options = {
        "models": {"logistic": {}, "knn": {}},
        "imbalance": "upsample",
        "search": {"strategy": "grid"},
    }
    searched(**options)
    expected = [frozenset(fold.train) for fold in folds_for(DATA, Training(**options))]
    in_folds = [rows for rows in seen if len(rows) < 300]  # The rest is the winner's refit.
    assert sorted(in_folds, key=sorted) == sorted(expected, key=sorted)


def noise(seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(400, 24)))
    return dataset(frame.with_columns(churned=pl.Series(rng.random(400) < 0.25)))


@pytest.mark.parametrize(
    "options",
    [
        {"imbalance": m, "models": {"knn": {"n_neighbors": 5}}}
        for m in ("class_weight", "upsample", "downsample", "smote")
    ]
    + [
        {"prepare": [step], "models": {"linear": {}}}
        for step in (
            {"select_l1": {"C": 0.3}},
            {"select_forest": {"n_estimators": 10}},
            {"select_backward": {"n_features": 22}},
            {"lda": {}},
        )
    ]
    + [{}],
    ids=str,
)
def test_pure_noise_scores_near_a_half(options):
    assert np.mean(
        [searched(noise(seed), **options).cv_score for seed in range(2)]
    ) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("imbalance", ["class_weight", "upsample", "downsample", "smote"])
@pytest.mark.parametrize("models", [{"linear": {}}, {"forest": {"n_estimators": 15}}], ids=str)
def test_probabilities_stay_calibrated_after_resampling(imbalance, models):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    data = dataset(
        pl.DataFrame(x).with_columns(churned=pl.Series(x[:, 0] + rng.logistic(size=6000) > 3))
    )
    train = data.take(np.arange(2000))
    predicted = searched(train, imbalance=imbalance, models=models).model.predict(data.frame[2000:])
    assert predicted[:, 1].mean() == pytest.approx(train.y.mean(), rel=0.2)


def test_a_race_drops_the_hopeless_and_keeps_a_near_best():
    data, models = (
        dataset(churn(4000)),
        {"knn": {"n_neighbors": [1, 3, 51]}, "dummy": {}, "logistic": {"C": 1}},
    )
    raced, full = (searched(data, models=models, search={"strategy": s}) for s in ("race", "grid"))
    assert raced.leaderboard["folds"].sum() < 0.6 * full.leaderboard["folds"].sum()
    assert raced.cv_score >= full.cv_score - np.std(full.fold_scores) / 5**0.5


def test_a_large_table_races_on_a_sample_first():
    found = searched(
        dataset(churn(60_000)),
        models={"logistic": {"C": [1e-9, 1]}, "dummy": {}, "tree": {"max_depth": 1}},
    )
    assert found.label.startswith("logistic")
    assert found.leaderboard.filter(model="dummy()")["folds"].item() == 0


def test_without_openmp_boosting_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text(
        "raise OSError('libgomp.so.1: cannot open shared object')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm")
    with pytest.raises(TabmillError, match="apt-get install libgomp1"):
        searched(DATA, models={"boosting": {"n_estimators": 10}})
    assert searched(DATA, models={"linear": {}}).cv_score > 0.75


def test_a_large_svm_is_approximated_and_says_so():
    found = searched(dataset(churn(20_000)), models={"svm": {"kernel": "linear"}})
    assert found.cv_score > 0.8
    assert "approximated" in found.notes[0].message


def test_a_log_target_predicts_in_the_targets_units():
    x = np.linspace(0, 5, 100)
    data = dataset(pl.DataFrame({"x": x, "y": np.expm1(x)}), "y")
    found = searched(data, "rmse", models={"linear": {}}, log_target=True)
    np.testing.assert_allclose(found.model.predict(data.frame), data.y, atol=1e-6)


def test_intervals_cover_nine_in_ten_and_widen_with_the_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 8000)
    data = dataset(pl.DataFrame({"x": x, "y": 5 * x + rng.normal(size=8000) * (0.1 + x)}), "y")
    model = searched(data.take(np.arange(4000)), "rmse", models={"linear": {}}).model
    new = data.take(np.arange(4000, 8000))
    predicted = model.predict(new.frame)
    reach = model.interval.half_width(new.frame, predicted)
    assert np.mean(np.abs(new.y - predicted) <= reach) == pytest.approx(0.9, abs=0.025)
    assert reach[x[4000:] > 0.8].mean() > 2.5 * reach[x[4000:] < 0.2].mean()


def test_threads_that_share_a_long_booster_predict_as_one_does():
    data = dataset(churn(3000, target="spend"), "spend")
    model = searched(
        data, "rmse", models={"boosting": {"n_estimators": 700, "max_leaf_nodes": 4}}
    ).model
    np.testing.assert_array_equal(model.predict_on_all_cores(data.frame), model.predict(data.frame))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_stored_booster_predicts_as_lightgbm_does(classes):
    x = np.random.default_rng(0).normal(size=(300, 3))
    y = np.digitize(x[:, 0], [-0.5, 0.5][: classes - 1]) if classes else x[:, 0]
    ours = (
        FAMILIES["boosting"]
        .build({"n_estimators": 320, "learning_rate": 0.01}, Shape(300, 3, classes), 0)
        .estimator
    )
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    theirs = kind(n_estimators=320, learning_rate=0.01, min_data_in_bin=1, n_jobs=1, verbose=-1)
    np.testing.assert_allclose(
        *(output(one.fit(x, y), x, classes) for one in (ours, theirs)), atol=1e-9
    )
