"""Each step against scikit-learn's result, or a closed form."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn import decomposition, preprocessing
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer

from tabmill.errors import TabmillError
from tabmill.families.view import SCALED, View
from tabmill.model.matrix import dense
from tabmill.prepare import STEPS
from tabmill.prepare.imbalance import rebalance
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context

BARE = View(impute=False, scale=False)
rng = np.random.default_rng(0)
X, NEW = rng.normal(3, 2, (90, 4)), rng.normal(3, 4, (20, 4))
Y = np.digitize(X[:, 0] + X[:, 2] + rng.normal(0, 0.3, 90), [5, 7])
HOLED = np.where(rng.random(X.shape) < 0.2, np.nan, X.round())


def frame(values):
    return (
        values
        if isinstance(values, pl.DataFrame)
        else pl.DataFrame(values, list("abcd"), orient="row").fill_nan(None)
    )


def prepared(name, options, train=X, y=Y, classes=3, view=BARE):
    train = frame(train)
    context = Context(np.resize(y, train.height), classes, np.arange(train.height))
    return Recipe(((name, STEPS[name](**options)),), view).fit(train, context)


def learn(*args, **more):
    return prepared(*args, **more)[:3]


def applied(name, options, train=X, new=NEW, **more):
    return dense(learn(name, options, train, **more)[0].apply(frame(new)))


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
def test_impute(strategy):
    expected = SimpleImputer(strategy=strategy).fit(HOLED[:60]).transform(HOLED[60:])
    np.testing.assert_allclose(
        applied("impute", {"strategy": strategy}, HOLED[:60], HOLED[60:]), expected
    )


@pytest.mark.parametrize(
    ("name", "scaler"),
    [
        ("standardize", preprocessing.StandardScaler),
        ("min_max", preprocessing.MinMaxScaler),
        ("robust", preprocessing.RobustScaler),
    ],
)
def test_scaling_is_not_redone_by_the_automatic_treatment(name, scaler):
    np.testing.assert_allclose(applied(name, {}, view=SCALED), scaler().fit(X).transform(NEW))


def test_log_and_unscaled():
    np.testing.assert_allclose(applied("log", {}), np.sign(NEW) * np.log1p(np.abs(NEW)))
    np.testing.assert_allclose(applied("unscaled", {}, view=SCALED), NEW)


def test_automatic_numbers():
    imputer = SimpleImputer(strategy="median", add_indicator=True).fit(HOLED[:60])
    expected = imputer.transform(HOLED[60:])
    expected[:, :4] = (
        preprocessing.StandardScaler()
        .fit(imputer.transform(HOLED[:60])[:, :4])
        .transform(expected[:, :4])
    )
    np.testing.assert_allclose(
        applied("one_hot", {}, HOLED[:60], HOLED[60:], view=SCALED), expected
    )


@pytest.mark.parametrize(
    ("options", "rows", "columns"),
    [
        ({}, 1, 3),
        ({"how": "all"}, 3, 3),
        ({"threshold": 2}, 2, 3),
        ({"columns": ["a"]}, 3, 3),
        ({"axis": "columns", "threshold": 0.5}, 4, 2),
    ],
)
def test_drop_missing(options, rows, columns):
    holes = pl.DataFrame(
        {"a": [1, 2, 3, None], "b": [1, 2, None, None], "c": [1, None, None, None]}
    )
    preparation, x, _ = learn(
        "drop_missing", options, pl.concat([holes] * 2) if "axis" not in options else holes
    )
    assert x.shape == (rows * (1 if "axis" in options else 2), columns)
    assert len(preparation.apply(holes)) == 4


def test_missing_indicator():
    np.testing.assert_array_equal(
        applied("missing_indicator", {}, HOLED, HOLED)[:, 4:], np.isnan(HOLED)
    )


COLOURS = pl.DataFrame({"colour": rng.choice(["red", "green", "blue"], 90)})


@pytest.mark.parametrize("rows", [5, 90])
@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot(drop_first, rows):
    encoder = preprocessing.OneHotEncoder(drop="first" if drop_first else None).fit(
        COLOURS.to_numpy()
    )
    found = applied("one_hot", {"drop_first": drop_first}, COLOURS, COLOURS.head(rows))
    np.testing.assert_array_equal(found, encoder.transform(COLOURS.head(rows).to_numpy()).toarray())


def test_rare_and_unseen_levels_share_a_column():
    train = pl.DataFrame({"c": ["a"] * 5 + ["rare", None]})
    found = learn("one_hot", {"min_frequency": 2}, train)[0].named(
        pl.DataFrame({"c": ["a", "rare", "new", None]})
    )
    assert found.names == ["c=a", "c=(missing)", "c=(other)"]
    assert found.values.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 1, 0]]


def test_a_hundred_thousand_levels_stay_sparse():
    _, x, _ = learn("one_hot", {}, pl.DataFrame({"c": [f"v{i}" for i in range(100_000)]}))
    assert (x.shape, len(x.data)) == ((100_000, 100_000), 100_000)


def test_ordinal():
    order = ["red", "green", "blue"]
    expected = preprocessing.OrdinalEncoder(categories=[order]).fit_transform(COLOURS.to_numpy())
    np.testing.assert_array_equal(
        applied("ordinal", {"column": "colour", "order": order}, COLOURS, COLOURS), expected
    )
    with pytest.raises(TabmillError, match='also holds "blue"'):
        learn("ordinal", {"column": "colour", "order": order[:2]}, COLOURS)


def test_target_encode():
    y = preprocessing.scale(X[:, 0])
    expected = (
        preprocessing.TargetEncoder(smooth=10.0)
        .fit(COLOURS.to_numpy(), y)
        .transform(COLOURS.to_numpy())
    )
    np.testing.assert_allclose(
        applied("target_encode", {}, COLOURS, COLOURS, y=y, classes=0), expected
    )


@pytest.mark.parametrize("name", ["target_encode", "text_score"])
def test_a_row_is_never_encoded_with_its_own_target(name):
    y = rng.integers(2, size=600)
    words = pl.DataFrame({"c": [f"{w:x} word" for w in rng.integers(2**40, size=600)]})
    _, x, _ = learn(name, {}, words, y=y, classes=2)
    assert abs(np.mean(x[y == 1, 0]) - np.mean(x[y == 0, 0])) < 0.1


def test_frequency():
    found = applied(
        "frequency", {}, pl.DataFrame({"c": ["a", "a", "b"]}), pl.DataFrame({"c": ["a", "b", "z"]})
    )
    np.testing.assert_allclose(found.ravel(), np.log1p([2, 1, 0]) / 2)


@pytest.mark.parametrize(("analyzer", "sizes"), [("char", (1, 3)), ("word", (1, 2))])
def test_tfidf_up_to_the_order_of_columns(analyzer, sizes):
    texts = ["The cat sat", "the dog sat down", "", "猫 が sat", "a cat, a dog", "down the cat"]
    theirs = TfidfVectorizer(
        analyzer=analyzer,
        ngram_range=sizes,
        sublinear_tf=True,
        min_df=2,
        token_pattern=r"\w+" if analyzer == "word" else None,
    )
    expected = theirs.fit_transform(texts).toarray()
    column = pl.DataFrame({"t": texts})
    found = applied("tfidf", {"analyzer": analyzer, "ngram_range": sizes}, column, column)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found @ found.T, expected @ expected.T)


@pytest.mark.parametrize("step", ["tfidf", "text_score"])
@pytest.mark.parametrize("different", [5, 3_000])
def test_a_text_is_encoded_alike_in_any_batch(step, different):
    rng = np.random.default_rng(0)
    texts = [None, "", *("".join(rng.choice(list("abcdefg "), 60)) for _ in range(different))]
    train = pl.DataFrame({"t": texts * 2})
    together = applied(step, {}, train, train)
    alone = applied(step, {}, train, train.head(5))
    np.testing.assert_allclose(together[:5], alone)
    np.testing.assert_allclose(together[len(texts) :][:5], alone)


def test_date_parts_and_units():
    moment = pl.DataFrame({"t": [datetime(2024, 3, 10, 18, 30)] * 2})
    parts = ["elapsed", "year", "month", "day", "weekday", "day_of_year", "hour", "minute"]
    assert applied("date_parts", {"parts": parts}, moment, moment)[0].tolist() == pytest.approx(
        [19792 + 18.5 / 24, 2024, 3, 10, 7, 70, 18, 30]
    )
    sizes = pl.DataFrame({"s": ["8GB", "16 gb", "1TB", "512MB"]})
    assert applied("units", {}, sizes, sizes).ravel().tolist() == [8, 16, 1024, 0.5]


SCALER = preprocessing.StandardScaler().fit(X)


@pytest.mark.parametrize(
    ("name", "options", "theirs"),
    [
        ("polynomial", {"degree": 3}, preprocessing.PolynomialFeatures(3, include_bias=False)),
        ("splines", {}, preprocessing.SplineTransformer()),
        ("pca", {"n_components": 2, "whiten": True}, decomposition.PCA(2, whiten=True)),
        ("pca", {"n_components": 0.7}, decomposition.PCA(0.7)),
        ("lda", {}, LinearDiscriminantAnalysis()),
        (
            "kernel_pca",
            {"n_components": 2, "gamma": 0.3},
            decomposition.KernelPCA(2, kernel="rbf", gamma=0.3),
        ),
        ("transformer", {"path": "sklearn.preprocessing.Normalizer"}, preprocessing.Normalizer()),
    ],
)
def test_matrix_steps_run_on_standardized_columns(name, options, theirs):
    expected = theirs.fit(SCALER.transform(X), Y).transform(SCALER.transform(NEW))
    np.testing.assert_allclose(applied(name, options), expected, atol=1e-8)


def test_gaussian_basis():
    centres = np.linspace(X[:, 0].min(), X[:, 0].max(), 5)
    expected = np.exp(-((NEW[:, :1] - centres) ** 2) / (2 * (centres[1] - centres[0]) ** 2))
    np.testing.assert_allclose(
        applied("gaussian_basis", {"columns": ["a"], "n_centers": 5})[:, 3:], expected
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [("select_l1", {}), ("select_forest", {}), ("select_backward", {"estimator": "linear"})],
)
def test_selectors_find_the_two_drivers(name, options):
    assert learn(name, options)[0].named(frame(X)).names == ["a", "c"]


def test_costly_steps_refuse_or_approximate():
    with pytest.raises(TabmillError, match="would make 46,375 columns"):
        learn("polynomial", {"degree": 30})
    _, x, _, notes = prepared("kernel_pca", {}, rng.normal(size=(5000, 4)))
    assert x.shape == (5000, 10)
    assert "Nystroem" in notes[0].message


@pytest.mark.parametrize(("method", "size"), [("upsample", 85), ("downsample", 5), ("smote", 85)])
def test_resampling_evens_the_classes(method, size):
    y = (np.arange(90) < 5).astype(int)
    x, resampled, _ = rebalance(method, X, y, 0)
    assert np.bincount(resampled).tolist() == [size, size]
    minority = x[resampled == 1]
    assert (minority >= X[:5].min(axis=0) - 1e-9).all()
    assert (minority <= X[:5].max(axis=0) + 1e-9).all()
    assert (len(np.unique(minority, axis=0)) > 5) == (method == "smote")


def test_class_weights():
    from sklearn.utils.class_weight import compute_sample_weight

    np.testing.assert_allclose(
        rebalance("class_weight", X, Y, 0)[2], compute_sample_weight("balanced", Y)
    )


def test_lda_gives_a_constant_column_no_weight():
    constant = np.column_stack([X[:, :3], np.full(len(X), np.log(5) / 2)])
    preparation, x, _ = learn("lda", {}, constant)
    np.testing.assert_allclose(preparation.apply(frame(constant + np.eye(4)[3])), x, atol=1e-9)
