"""Trees and forests. The first n trees of a large forest are the forest of n trees."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import ensemble, tree

from tabmill import limits
from tabmill.families.family import Built, Estimator, Family, Params, Problem, Shape, Shortcut
from tabmill.families.view import UNSCALED
from tabmill.model.probabilities import all_classes
from tabmill.notes import Note


def size_cost(params: Params) -> float:
    return float(params.get("n_estimators", 100)) / 5


def _prefixes(forests: list[Estimator], problem: Problem) -> list[np.ndarray]:
    largest = problem.fit(max(forests, key=lambda forest: forest.n_estimators))
    x = problem.x_valid.astype(np.float32)
    x = x if sparse.issparse(x) else np.ascontiguousarray(x)
    sizes = {forest.n_estimators for forest in forests}
    total, means = np.zeros(()), {}
    for size, member in enumerate(largest.estimators_, 1):
        predict = member.predict_proba if problem.classes else member.predict
        total = total + predict(x, check_input=False)
        if size in sizes:
            means[size] = total / size
    outputs = [means[forest.n_estimators] for forest in forests]
    if not problem.classes:
        return outputs
    return [all_classes(found, largest.classes_, problem.classes) for found in outputs]


def _within_memory(forest: Estimator, shape: Shape) -> Built:
    node_bytes = 64 + 8 * max(1, shape.classes)
    leaves = limits.memory_bytes() // (8 * node_bytes * max(forest.n_estimators, 200))
    if (
        forest.max_depth
        or forest.max_leaf_nodes
        or shape.rows <= 3 * leaves * forest.min_samples_leaf
    ):
        return Built(forest)
    said = f"Trees are held to {leaves:,} leaves, so that the forest fits the memory limit."
    return Built(forest.set_params(max_leaf_nodes=leaves), (Note("approximated", said),))


_forest = partial(
    Family,
    grid={"min_samples_leaf": [1, 5], "max_features": ["sqrt", 0.5]},
    view=UNSCALED,
    shortcut=Shortcut(frozenset({"n_estimators"}), _prefixes),
    approximate=_within_memory,
    cost=size_cost,
)
TREE = Family(
    "One decision tree. `criterion` is gini or entropy for classes.",
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    {"max_depth": [2, 3, 4, 6, 8, 12], "min_samples_leaf": [1, 10]},
    UNSCALED,
)
FOREST = _forest(
    "A random forest.", ensemble.RandomForestClassifier, ensemble.RandomForestRegressor
)
EXTRA_TREES = _forest(
    "Extremely randomized trees.", ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor
)
