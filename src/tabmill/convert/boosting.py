"""LightGBM's trees, read from the text in which it stores them."""

import re
from typing import Any

import numpy as np

from tabmill.convert.graph import Input
from tabmill.convert.outputs import Output, from_margins
from tabmill.convert.trees import Trees

LOGARITHMIC = ("poisson", "gamma", "tweedie")
"""The losses whose trees add up to the logarithm of the prediction."""
_ZERO = float(np.float32(1e-35))
"""LightGBM reads a value this close to zero as zero, and splits there."""
_DEFAULT_LEFT, _MISSING_IS_NAN = 2, 8
"""Bits of a split's `decision_type`."""


def booster(model: Any, rows: Input) -> Output:
    return linked(model, rows, margins(model, rows), model.loss in LOGARITHMIC)


def linked(model: Any, rows: Input, total: str, logarithmic: bool) -> Output:
    if hasattr(model, "classes_"):
        return from_margins(rows.graph, total, len(model.classes_))
    return Output(rows.graph.add("Exp", total) if logarithmic else total)


def margins(model: Any, rows: Input) -> str:
    text = model.trees_.tobytes().decode()

    def column(key: str, dtype: type = np.int64) -> np.ndarray:
        return np.array(" ".join(re.findall(f"\n{key}=(.*)", text)).split(), dtype)

    leaves = column("num_leaves")
    first_leaf, first_split = (np.cumsum(counts) - counts for counts in (leaves, leaves - 1))
    tree = np.repeat(np.arange(len(leaves)), leaves - 1)

    def children(key: str) -> np.ndarray:
        child = column(key)
        return np.asarray(child + np.where(child < 0, -first_leaf[tree], first_split[tree]))

    thresholds, kinds = column("threshold", float), column("decision_type")
    # A column that had no gaps in training takes a missing value for zero.
    missing_left = np.where(kinds & _MISSING_IS_NAN, kinds & _DEFAULT_LEFT > 0, thresholds >= 0)
    trees = Trees(
        np.where(leaves > 1, first_split, ~first_leaf),
        column("split_feature"),
        np.where(thresholds == -_ZERO, np.nextafter(-_ZERO, -1), thresholds),
        missing_left,
        children("left_child"),
        children("right_child"),
        np.repeat(np.arange(len(leaves)), leaves),
    )
    outputs = column("num_tree_per_iteration")[0]
    return trees.add_up(rows, column("leaf_value", float), trees.leaf_trees % outputs)
