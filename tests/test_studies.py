"""The studies' assets, materialized for real, and their solvers against scikit-learn."""

import base64
import importlib
import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

import dagster as dg
import numpy as np
import pytest
from scipy.stats import binom
from sklearn.datasets import load_breast_cancer, make_moons, make_regression
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

ROOT = Path(__file__).resolve().parents[1]
TABLES = {
    "linear_regression": "boston",
    "overfitting": None,
    "logistic_regression": None,
    "titanic": "titanic",
    "pca": "breast_cancer",
    "lda_and_kernel_pca": "wine",
    "svm": None,
    "trees": None,
    "ensembles": None,
}


def project_modules():
    return [name for name in sys.modules if name.partition(".")[0] == "assets"]


@pytest.fixture(scope="module")
def definitions(tmp_path_factory):
    """This project's code location. Other tests' projects have an `assets` package too."""
    home = tmp_path_factory.mktemp("studies") / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TABMILL_HOME", str(home))
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.syspath_prepend(ROOT)
        for name in project_modules():
            patch.delitem(sys.modules, name)
        defs = runpy.run_path(str(ROOT / "assets" / "definitions.py"))["defs"]
        assert not home.exists(), "loading the definitions ran a stage"
        yield defs
        for name in project_modules():
            del sys.modules[name]


@pytest.fixture(scope="module")
def module(definitions):
    return lambda name: importlib.import_module(f"assets.studies.{name}")


@pytest.fixture(scope="module")
def found(definitions):
    """Each study's metadata."""
    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    result = definitions.resolve_job_def("studies").execute_in_process(quiet)
    return {
        event.asset_key.path[-1]: {
            name: entry.value for name, entry in event.materialization.metadata.items()
        }
        for event in result.get_asset_materialization_events()
    }


def test_the_job_runs_the_studies_and_nothing_else_in_one_process(definitions, found):
    assert set(found) == set(TABLES)
    assert definitions.resolve_job_def("studies").executor_def is dg.in_process_executor


@pytest.mark.parametrize(("study", "table"), TABLES.items())
def test_a_study_is_described_and_hangs_from_its_table(definitions, study, table):
    graph = definitions.resolve_asset_graph()
    node = graph.get(dg.AssetKey(["studies", study]))
    assert node.group_name == "studies"
    assert node.description
    assert node.parent_keys == ({dg.AssetKey([table, "validated"])} if table else set())
    assert all(graph.get(key).is_materializable for key in node.parent_keys)


@pytest.mark.parametrize("study", TABLES)
def test_figures_are_small_well_formed_svg(found, study):
    figures = [value for name, value in found[study].items() if "figure" in name]
    assert figures
    for markdown in figures:
        svg = base64.b64decode(markdown.partition("base64,")[2].removesuffix(")"))
        assert ElementTree.fromstring(svg).tag.endswith("svg")
        assert len(svg) < 150_000


@pytest.mark.parametrize(
    ("study", "name", "expected", "digits"),
    [
        ("linear_regression", "crime_coefficient", -0.26491, 5),
        ("linear_regression", "rooms_coefficient", 8.39107, 5),
        ("linear_regression", "intercept", -29.24472, 5),
        ("linear_regression", "price_at_crime_0.2_rooms_7", 29.43978, 5),
        ("linear_regression", "gap_to_estimator", 0, 8),
        ("linear_regression", "ridge_alpha", 0.1, 3),
        ("titanic", "passengers", 1309, 0),
        ("titanic", "filled_with_age", 29, 0),
        ("titanic", "man_of_30_survives", 0.1938, 4),
        ("titanic", "man_of_30_dies", 0.8062, 4),
        ("titanic", "training_accuracy", 0.7800, 4),
        ("titanic", "training_f1", 0.7019, 4),
        ("pca", "first_component_variance", 0.4427, 4),
        ("pca", "second_component_variance", 0.1897, 4),
        ("pca", "two_components_variance", 0.63, 2),
        ("pca", "training_accuracy", 0.9420, 4),
        ("trees", "split_a_entropy_gain", 0.1887, 4),
        ("trees", "split_b_entropy_gain", 0.3113, 4),
        ("trees", "split_a_gini_gain", 0.125, 4),
        ("trees", "split_b_gini_gain", 0.1667, 4),
        ("trees", "split_a_error_gain", 0.25, 4),
        ("trees", "split_b_error_gain", 0.25, 4),
        ("ensembles", "majority_error", 0.0343, 4),
    ],
)
def test_known_numbers(found, study, name, expected, digits):
    assert round(found[study][name], digits) == expected


def test_titanic_confusion_matrix(found):
    assert found["titanic"]["confusion_matrix"] == [[682, 127], [161, 339]]


def test_degree_1_underfits_and_degree_10_overfits(found):
    train, validation = (
        [found["overfitting"][f"degree_{degree}_{rows}_mse"] for degree in (1, 3, 10)]
        for rows in ("train", "validation")
    )
    assert train[0] > train[1] > train[2]
    assert min(validation[0], validation[2]) > 2 * validation[1]


def test_ridge_shrinks_and_only_lasso_zeroes(found):
    def by_alpha(method, name):
        return [found["overfitting"][f"{method}_{alpha}_{name}"] for alpha in (0.1, 1, 10)]

    norms, zeros = by_alpha("ridge", "coefficient_norm"), by_alpha("lasso", "zero_coefficients")
    assert norms[0] > norms[1] > norms[2] > 0
    assert by_alpha("ridge", "zero_coefficients") == [0, 0, 0]
    assert 0 < zeros[0] < zeros[1] <= zeros[2]


@pytest.mark.parametrize("descent", ["batch", "stochastic"])
def test_descent_reaches_the_estimators_loss(found, descent):
    study = found["logistic_regression"]
    assert study[f"{descent}_log_loss"] == pytest.approx(study["estimator_log_loss"], abs=1e-5)


def test_lda_and_kernel_pca_separate_what_pca_does_not(found):
    study = found["lda_and_kernel_pca"]
    assert study["wine_pca_training_accuracy"] < study["wine_lda_training_accuracy"] == 1
    assert study["circles_pca_training_accuracy"] < 0.6
    assert study["circles_kernel_pca_training_accuracy"] == 1


def test_only_the_soft_margin_is_violated(found):
    study = found["svm"]
    assert study["hard_margin_violations"] == study["rbf_violations"] == 0
    assert 0 < study["soft_margin_violations"] < study["soft_margin_support_vectors"]


@pytest.mark.parametrize(
    ("ensemble", "single"),
    [("bagging", "tree"), ("three_learners", "stump"), ("adaboost", "stump")],
)
def test_an_ensemble_beats_its_single_learner_on_new_rows(found, ensemble, single):
    study = found["ensembles"]
    assert study[f"{ensemble}_test_accuracy"] > study[f"{single}_test_accuracy"]


def test_normal_equations_match_scikit_learn(module):
    x, y = make_regression(50, 4, noise=10, bias=3, random_state=0)
    model = LinearRegression().fit(x, y)
    weights = module("solvers.linear").normal_equations(x, y)
    assert weights == pytest.approx([model.intercept_, *model.coef_])


@pytest.mark.parametrize(
    ("descent", "epochs", "tolerance"), [("batch", 500, 1e-5), ("stochastic", 50, 1e-2)]
)
def test_gradient_descent_matches_scikit_learn(module, descent, epochs, tolerance):
    linear = module("solvers.linear")
    x, y = module("logistic_regression").blobs()
    model = LogisticRegression(C=np.inf, tol=1e-10).fit(x, y)
    expected = np.append(model.intercept_, model.coef_)
    weights = getattr(linear, f"{descent}_descent")(x, y, epochs)[-1]
    assert weights == pytest.approx(expected, abs=tolerance)
    assert linear.log_loss(expected, x, y) == pytest.approx(log_loss(y, model.predict_proba(x)))


@pytest.mark.parametrize("name", ["hard_margin", "soft_margin", "rbf"])
def test_dual_ascent_matches_scikit_learn(module, name):
    _, x, y, kernel, c = module("svm").problems()[name]
    machine = module("solvers.svm_dual").fit(x, y, kernel, c)
    model = SVC(C=c, kernel="rbf" if name == "rbf" else "linear", gamma=1, tol=1e-8).fit(x, y)
    assert machine.decision(x) == pytest.approx(model.decision_function(x), abs=2e-3)
    assert np.array_equal(machine.support_vectors, x[np.sort(model.support_)])
    assert machine.dual_coefficients.sum() == pytest.approx(0, abs=1e-8)


def test_dual_ascent_says_when_it_has_no_answer(module):
    fit = module("solvers.svm_dual").fit
    _, x, y, kernel, c = module("svm").problems()["soft_margin"]
    with pytest.raises(RuntimeError, match="no convergence"):
        fit(x, y, kernel, c, steps=3)
    with pytest.raises(RuntimeError, match="raise c"):
        fit(x, y, kernel, 1e-4)


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_impurity_and_gain_match_scikit_learn(module, criterion):
    solver = module("solvers.impurity")
    impurity = getattr(solver, criterion)
    x, y = load_breast_cancer(return_X_y=True)
    model = DecisionTreeClassifier(criterion=criterion, max_depth=1, random_state=0).fit(x, y)
    tree = model.tree_
    gain = tree.impurity[0] - np.average(tree.impurity[1:], weights=tree.n_node_samples[1:])
    assert impurity(y.mean()) == pytest.approx(tree.impurity[0])
    assert solver.information_gain(impurity, y, model.apply(x) == 1) == pytest.approx(gain)
    assert impurity(0) == impurity(1) == solver.information_gain(impurity, y, y >= 0) == 0


def test_gain_in_classification_error_is_a_stumps_gain_in_accuracy(module):
    solver = module("solvers.impurity")
    x, y = load_breast_cancer(return_X_y=True)
    model = DecisionTreeClassifier(max_depth=1, random_state=0).fit(x, y)
    gain = solver.information_gain(solver.classification_error, y, model.apply(x) == 1)
    assert gain == pytest.approx(model.score(x, y) - np.bincount(y).max() / len(y))


@pytest.mark.parametrize(("voters", "error"), [(1, 0.3), (11, 0.25), (21, 0.6)])
def test_majority_error_is_the_binomial_tail(module, voters, error):
    expected = binom.sf(voters // 2, voters, error)
    assert module("solvers.voting").majority_error(voters, error) == pytest.approx(expected)


def test_three_learner_boosting_matches_scikit_learn(module):
    voting = module("solvers.voting")
    x, y = make_moons(200, noise=0.3, random_state=0)
    stump = DecisionTreeClassifier(max_depth=1, random_state=0)
    learners = voting.boost_three(stump, x, y)
    # AdaBoost also gives the first learner's mistakes half the weight, so two rounds agree.
    first, second = AdaBoostClassifier(stump, n_estimators=2, random_state=0).fit(x, y).estimators_
    disputed = first.predict(x) != second.predict(x)
    expected = [first, second, stump.fit(x[disputed], y[disputed])]
    for ours, theirs in zip(learners, expected, strict=True):
        assert np.array_equal(ours.predict(x), theirs.predict(x))
    vote = VotingClassifier([(str(i), FrozenEstimator(one)) for i, one in enumerate(expected)])
    assert np.array_equal(voting.majority(learners, x), vote.fit(x, y).predict(x))


def test_boosting_stops_at_a_perfect_first_learner(module):
    x, y = make_moons(50, random_state=0)
    assert len(module("solvers.voting").boost_three(DecisionTreeClassifier(), x, y)) == 1
