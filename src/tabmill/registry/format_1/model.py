"""Format 1's graph of fitted objects, as the operations of a model file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tabmill.convert import boosting, transformers
from tabmill.convert.estimators import FORMS, Converter
from tabmill.convert.graph import Input
from tabmill.convert.outputs import Output
from tabmill.convert.trees import Trees
from tabmill.model.codec import OPERATIONS
from tabmill.model.fitted import ConformalInterval, Member, Model, Part
from tabmill.model.scikit import Trust
from tabmill.model.sparse import Sparse
from tabmill.model.transforms import Bumps, EvenSplines, Transform, Transformed
from tabmill.registry.format_1.objects import SkopsFile, Stored

_UNCHANGED = {
    "Calibration": "calibration",
    "TargetScale": "target_scale",
    "Preparation": "preparation",
    "Phase": "phase",
    "Encoding": "encoding",
    "Filled": "fill",
    "Dropped": "drop",
    "Flagged": "flag_missing",
    "Rescaled": "rescale",
    "Logged": "log",
    "Ranked": "rank",
    "Dated": "date_parts",
    "Measured": "amounts",
    "Numbers": "numbers",
    "Levels": "levels",
    "Indicators": "indicators",
    "Lookup": "lookup",
    "Ngrams": "ngrams",
    "TextScores": "text_scores",
    "Selected": "select",
}
"""Its classes whose fields are those of an operation."""
_GAP = -1e30
"""What a missing value was for scikit-learn's booster."""


def read_model(path: Path, rows: pl.DataFrame, trust: Trust) -> Model:
    """`rows` are any few features, which show the form that each estimator's input has."""
    file = SkopsFile(path.read_bytes())
    stored, reader = file.value(file.root), _Reader(rows, trust)
    return Model(
        [reader.part(part, stored.classes) for part in stored.parts],
        stored.classes,
        reader.operation(stored.calibration),
        stored.threshold,
        stored.spread and reader.interval(stored.spread),
        stored.sampling,
    )


@dataclass(frozen=True)
class _Reader:
    rows: pl.DataFrame
    trust: Trust

    @property
    def _converter(self) -> Converter:
        boosters = dict.fromkeys(["BoostingClassifier", "BoostingRegressor"], _booster)
        return Converter(FORMS | boosters, lambda stored: stored.as_scikit(self.trust))

    def part(self, stored: Any, classes: int) -> Part:
        preparation = self.operation(stored.preparation)
        x = preparation.apply(self.rows)
        members = [
            Member(
                self._converter.estimator(
                    member.estimator, x.shape[1], isinstance(x, Sparse), classes
                ),
                self.operation(member.scale),
            )
            for member in stored.members
        ]
        return Part(preparation, members, stored.weights, stored.fold)

    def interval(self, stored: Any) -> ConformalInterval:
        preparation = self.operation(stored.preparation)
        width = preparation.apply(self.rows).shape[1] + 1
        estimator = self._converter.estimator(stored.estimator, width, False, 0)
        return ConformalInterval(preparation, estimator, stored.least, stored.factor)

    def operation(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.operation(each) for each in stored]
        if not isinstance(stored, Stored):
            return stored
        if type(stored).__name__ == "Transformed":
            fitted = stored.fitted
            transform = fitted.transformer and self._transform(fitted.transformer, fitted.names)
            return Transformed(stored.positions, transform, fitted.names, fitted.facts)
        kind, state = OPERATIONS[_UNCHANGED[type(stored).__name__]], stored.__getstate__()
        known = state.keys() & kind.__dataclass_fields__
        return kind(**{name: self.operation(state[name]) for name in known})

    def _transform(self, stored: Any, names: list[str]) -> Transform:
        kind = type(stored).__name__
        if names[0] == f"{kind} 1":  # How the `transformer` step names the user's own.
            return stored.as_scikit(self.trust)  # type: ignore[no-any-return]
        match kind:
            case "GaussianBumps":
                return Bumps(stored.centres_, stored.sigmas_)
            case "EvenSplines":
                return EvenSplines(stored.knots, stored.degree, stored.lowest_, stored.span_)
            case "PolynomialFeatures":
                return transformers.products(
                    stored.n_features_in_, stored.degree, stored.interaction_only
                )
            case "PCA":
                return transformers.principal_components(stored)
            case "LinearDiscriminantAnalysis":
                return transformers.discriminants(stored)
        return transformers.kernel_components(stored) or stored.as_scikit(self.trust)


def _booster(stored: Any, rows: Input) -> Output:
    read = _histogram_margins if stored.trees_ is None else boosting.margins
    # Under other losses, such as tweedie, format 1 predicted the trees' sum as it was.
    return boosting.linked(stored, rows, read(stored, rows), stored.loss in ("poisson", "gamma"))


def _histogram_margins(stored: Any, rows: Input) -> str:
    """scikit-learn's booster, which stood in for LightGBM on a machine without OpenMP."""
    rounds = stored.engine_._predictors[: stored.n_estimators]
    each = [tree.nodes for trees in rounds for tree in trees]
    nodes, outputs = np.concatenate(each), len(rounds[0])
    leaf, thresholds = nodes["is_leaf"].astype(bool), nodes["num_threshold"]
    splits = nodes["feature_idx"], thresholds, thresholds >= _GAP, nodes["left"], nodes["right"]
    trees = Trees.of_nodes([len(tree) for tree in each], leaf, *splits)
    total = trees.add_up(rows, nodes["value"][leaf], trees.leaf_trees % outputs)
    return rows.graph.add("Add", total, stored.engine_._baseline_prediction)
