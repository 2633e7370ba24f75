"""Trees as ONNX's TreeEnsemble, which compares in double precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabmill.convert.graph import DOUBLE, INTEGER, SINGLE, Input
from tabmill.convert.outputs import Output, with_complement

_AT_MOST = 0
"""ONNX's code for the test `value <= threshold`."""


@dataclass(frozen=True)
class Trees:
    """Any number of trees. A child or root is a split's position, or the complement of a leaf's."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    """A value up to the threshold goes left."""
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    leaf_trees: np.ndarray
    """The tree that each leaf is in."""

    @classmethod
    def of_nodes(cls, sizes: Sequence[int], leaf: np.ndarray, *nodes: np.ndarray) -> "Trees":
        """From the nodes of one tree after another, in which children count from their root.

        `nodes` are each one's feature, threshold, whether missing goes left, and two children.
        """
        starts = np.cumsum([0, *sizes[:-1]])
        positions = np.where(leaf, -np.cumsum(leaf), np.cumsum(~leaf) - 1)
        features, thresholds, missing_left, left, right = (column[~leaf] for column in nodes)
        offsets, trees = np.repeat(starts, sizes)[~leaf], np.repeat(np.arange(len(sizes)), sizes)
        children = positions[left + offsets], positions[right + offsets]
        return cls(positions[starts], features, thresholds, missing_left, *children, trees[leaf])

    def add_up(
        self, rows: Input, weights: np.ndarray, targets: np.ndarray, single: bool = False
    ) -> str:
        """(rows, targets): the sum of the weights of the leaves reached, by their target.

        With `single`, values are first rounded to single precision, as scikit-learn does.
        """
        # ONNX has no tree of one leaf, so that gets a split which leads to it both ways.
        lone = self.roots[self.roots < 0]
        roots, filler = self.roots.copy(), np.zeros(len(lone), int)
        roots[roots < 0] = len(self.left) + np.arange(len(lone))
        graph, (x, features) = rows.graph, rows.holding(np.append(self.features, filler))
        if single:
            x = graph.add("Cast", graph.add("Cast", x, to=SINGLE), to=DOUBLE)
        children = {}
        for branch, own in (("true", self.left), ("false", self.right)):
            child = np.append(own, lone)
            children[f"nodes_{branch}leafs"] = (child < 0).astype(int).tolist()
            children[f"nodes_{branch}nodeids"] = np.where(child < 0, ~child, child).tolist()
        return graph.add(
            "TreeEnsemble",
            x,
            n_targets=int(targets.max()) + 1,
            tree_roots=roots.tolist(),
            nodes_featureids=features.tolist(),
            nodes_modes=np.full(len(features), _AT_MOST, np.uint8),
            nodes_splits=np.append(self.thresholds, filler).astype(float),
            nodes_missing_value_tracks_true=np.append(self.missing_left, filler)
            .astype(int)
            .tolist(),
            leaf_targetids=targets.tolist(),
            leaf_weights=weights.astype(float),
            **children,
        )


def tree(model: Any, rows: Input) -> Output:
    return _mean_of([model], rows, hasattr(model, "classes_"))


def forest(model: Any, rows: Input) -> Output:
    return _mean_of(model.estimators_, rows, hasattr(model, "classes_"))


def _mean_of(members: list[Any], rows: Input, classifies: bool) -> Output:
    graph, states = rows.graph, [member.tree_.__getstate__() for member in members]
    nodes = np.concatenate([state["nodes"] for state in states])
    leaf, sizes = nodes["left_child"] < 0, [len(state["nodes"]) for state in states]
    fields = ("feature", "threshold", "missing_go_to_left", "left_child", "right_child")
    trees = Trees.of_nodes(sizes, leaf, *(nodes[name] for name in fields))
    values = np.concatenate([state["values"][:, 0] for state in states])[leaf]
    if values.shape[1] <= 2:
        total = trees.add_up(rows, values[:, -1], np.zeros(len(values), int), single=True)
        mean = graph.add("Div", total, float(len(members)))
        return Output(with_complement(graph, mean) if classifies and values.shape[1] == 2 else mean)
    # A leaf has one weight in ONNX, so here that is its row in a table of class shares.
    _, first, places = np.unique(
        np.ascontiguousarray(values).view(f"V{values[0].nbytes}").ravel(),
        return_index=True,
        return_inverse=True,
    )
    reached = graph.add(
        "Cast", trees.add_up(rows, places, trees.leaf_trees, single=True), to=INTEGER
    )
    graph.make_room(len(members) * values.shape[1])
    total = graph.add(
        "ReduceSum", graph.add("Gather", values[first], reached), np.array([1]), keepdims=0
    )
    return Output(graph.add("Div", total, float(len(members))))
