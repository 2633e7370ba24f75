"""Why many learners beat one, and three ways to get many."""

from functools import partial

import dagster as dg
import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

from assets.studies.drawing import GREEN, GREY, Function, draw_regions, legend_below, panels
from assets.studies.solvers.voting import boost_three, majority, majority_error
from tabmill.dagster import figure_metadata

VOTERS, VOTER_ERROR = 11, 0.25


def classifiers(x: np.ndarray, y: np.ndarray) -> dict[str, dict[str, tuple[str, Function]]]:
    """Bagging steadies a tree that overfits; boosting strengthens one that underfits."""
    deep = DecisionTreeClassifier(random_state=0).fit(x, y)
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(x, y)
    bagging = BaggingClassifier(deep, n_estimators=50, random_state=0).fit(x, y)
    adaboost = AdaBoostClassifier(stump, n_estimators=50, random_state=0).fit(x, y)
    return {
        "bagging": {
            "tree": ("One unpruned tree", deep.predict),
            "bagging": ("Bagging, 50 such trees", bagging.predict),
        },
        "boosting": {
            "stump": ("One stump", stump.predict),
            "three_learners": ("Boosting, 3 stumps", partial(majority, boost_three(stump, x, y))),
            "adaboost": ("AdaBoost, 50 stumps", adaboost.predict),
        },
    }


@dg.asset(key_prefix="studies", group_name="studies")
def ensembles() -> dg.MaterializeResult:
    """The error of a majority; one tree beside bagging, three-learner boosting and AdaBoost."""
    x, y = make_moons(200, noise=0.3, random_state=0)
    x_test, y_test = make_moons(2000, noise=0.3, random_state=1)
    together = majority_error(VOTERS, VOTER_ERROR)
    metadata = {"majority_error": together, "voting (figure)": figure_metadata(draw(together))}
    for family, members in classifiers(x, y).items():
        figure, axes = panels(len(members))
        for panel, (name, (title, predict)) in zip(axes, members.items(), strict=True):
            train = metadata[f"{name}_training_accuracy"] = float(np.mean(predict(x) == y))
            test = metadata[f"{name}_test_accuracy"] = float(np.mean(predict(x_test) == y_test))
            draw_regions(panel, predict, x, y, cut=0.5)
            scores = f"accuracy: train {train:.3f}, test {test:.3f}"
            panel.set(title=f"{title}\n{scores}", xlabel="x1", ylabel="x2")
        legend_below(figure, axes[0])
        metadata[f"{family} (figure)"] = figure_metadata(figure)
    return dg.MaterializeResult(metadata=metadata)


def draw(together: float) -> Figure:
    figure, (axes,) = panels(1, width=5.6)
    errors = np.linspace(0, 1, 101)
    axes.plot(errors, errors, "--", color=GREY, label="one voter")
    axes.plot(errors, [majority_error(VOTERS, e) for e in errors], color=GREEN, label="majority")
    axes.plot(VOTER_ERROR, together, "ko", label=f"{VOTER_ERROR:.0%} each, {together:.2%} together")
    axes.set(title=f"{VOTERS} independent voters", xlabel="each voter's error", ylabel="error")
    legend_below(figure, axes)
    return figure
