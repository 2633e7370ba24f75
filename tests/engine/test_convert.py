"""Each ONNX form gives what the library that fitted the estimator gives."""

import lightgbm
import numpy as np
import pytest
from scipy import sparse

from tabmill.convert.estimators import Converter
from tabmill.families import FAMILIES, svm
from tabmill.families.family import Shape, output
from tabmill.model.matrix import from_scikit
from tabmill.model.vetting import vet

FEW = {"n_estimators": 7}
FORMS = [
    *((name, {}) for name in ("linear", "ridge", "lasso", "elastic_net", "sgd", "tree", "dummy")),
    *((name, FEW) for name in ("forest", "extra_trees", "boosting", "bagging", "adaboost")),
    *(("svm", {"kernel": kernel, "coef0": 0.5}) for kernel in ("linear", "poly", "rbf", "sigmoid")),
    *(("mlp", {"activation": a, "max_iter": 5}) for a in ("identity", "logistic", "tanh", "relu")),
    ("network", {"max_iter": 3}),
    ("kernel", {"max_iter": 3}),
    ("tree", {"min_samples_leaf": 1000}),
    ("boosting", {"min_samples_leaf": 1000}),
    ("vote", {"estimators": ["linear", "tree", {"boosting": FEW}], "weights": [1, 2, 3]}),
    ("bagging", FEW | {"estimator": "svm", "max_features": 0.6, "max_samples": 0.5}),
    ("bagging", FEW | {"estimator": "linear", "bootstrap_features": True}),
    ("adaboost", FEW | {"estimator": "ridge"}),
]


def table(classes, rows=200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5)) * (rng.random((rows, 5)) < 0.7)
    signal = x[:, 0] - x[:, 1] ** 2 + rng.normal(size=rows) / 2
    edges = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    return x, np.digitize(signal, edges) if classes else signal


def agrees(name, params, classes, x, y, new, known=None):
    fitted = FAMILIES[name].build(params, Shape(*x.shape, classes), 0).estimator.fit(x, y)
    plain = Converter().estimator(fitted, x.shape[1], sparse.issparse(x), known or classes)
    vet(plain.onnx)
    expected = output(fitted, new, known or classes).reshape(new.shape[0], -1)
    np.testing.assert_allclose(plain.predict(from_scikit(new)), expected, rtol=1e-7, atol=1e-12)
    return plain


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize(("name", "params"), FORMS, ids=str)
def test_dense_rows(name, params, classes):
    assert not agrees(name, params, classes, *table(classes), table(0, 300, 1)[0]).feeds


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(
    ("name", "params"), [f for f in FORMS if f[0] not in ("network", "kernel")], ids=str
)
def test_sparse_rows(name, params, classes):
    x, y = table(classes)
    new = sparse.csr_matrix(np.vstack([np.zeros(5), table(0, 50, 1)[0]]))
    plain = agrees(name, params, classes, sparse.csr_matrix(x), y, new)
    assert bool(plain.feeds) == ("svm" in (name, params.get("estimator")))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("sgd", {"loss": "modified_huber"}),
        ("sgd", {"loss": "hinge"}),
        ("vote", {"voting": "hard", "estimators": ["svm", "ridge", "sgd", "knn", "adaboost"]}),
        ("bagging", FEW | {"estimator": "knn", "max_samples": 8, "max_features": 3}),
        ("bagging", FEW | {"estimator": "ridge", "max_samples": 12}),
    ],
    ids=str,
)
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.filterwarnings("ignore")
def test_classifiers_among_classes_that_they_never_met(name, params, classes):
    x, y = table(classes)
    agrees(name, params, classes, x, y + (y > 0), table(0, 300, 1)[0], known=classes + 1)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_an_approximated_svm(monkeypatch, kernel):
    monkeypatch.setattr(svm, "EXACT_ROWS", 10)
    x, y = table(3, 500)
    assert agrees("svm", {"kernel": kernel}, 3, x, y, x[:50]).holds_rows


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "absolute_error", "huber"])
def test_a_booster_predicts_in_the_targets_units(loss):
    x, y = table(0)
    found = agrees("boosting", {"loss": loss}, 0, x, 100 + y, x).predict(x)
    assert found.mean() == pytest.approx(100 + y.mean(), rel=0.01)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_trees_agree_with_lightgbm_on_gaps_and_exactly_at_each_split(classes):
    x, y = table(classes, 2000)
    x[(y > np.median(y)) & (x[:, 4] > 0), 2] = (
        np.nan
    )  # The other columns have no gap to learn from.
    x[::7, 1] = np.nan
    fitted = FAMILIES["boosting"].build({"n_estimators": 40}, Shape(2000, 5, classes), 0).estimator
    booster = lightgbm.Booster(model_str=fitted.fit(x, y).trees_.tobytes().decode())
    splits = booster.trees_to_dataframe().dropna(subset="threshold")
    rows = []
    for feature, threshold in zip(splits["split_feature"], splits["threshold"], strict=True):
        for value in (threshold, *np.nextafter(threshold, [-np.inf, np.inf]), np.nan, 0.0):
            rows.append(x[len(rows) % 2000].copy())
            rows[-1][int(feature.removeprefix("Column_"))] = value
    found = Converter().estimator(fitted, 5, False, classes).predict(np.array(rows))
    expected = booster.predict(np.array(rows)).reshape(len(rows), -1)
    np.testing.assert_allclose(found[:, -expected.shape[1] :], expected, rtol=1e-12, atol=1e-14)


def test_trees_agree_with_scikit_learn_exactly_at_each_split():
    x, y = table(0)
    x[::5, 0] = np.nan
    tree = FAMILIES["tree"].build({}, Shape(200, 5, 0), 0).estimator.fit(x, y).tree_
    at = tree.threshold[(tree.feature >= 0) & np.isfinite(tree.threshold)]
    new = np.tile(np.concatenate([at, np.nextafter(at, np.inf), [np.nan]])[:, None], 5)
    agrees("tree", {}, 0, x, y, new)
