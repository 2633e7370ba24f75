"""What an estimator's part of a graph gives, and the ways from margins to probabilities."""

from dataclasses import dataclass

import numpy as np

from tabmill.convert.graph import DOUBLE, Graph

_BY_ROW = np.array([1])


@dataclass(frozen=True)
class Output:
    values: str
    """(rows, 1) numbers, or (rows, classes) scores that add up to 1."""
    ranking: str | None = None
    """Scores whose largest is the class that it predicts, where `values` could tie or mislead."""
    has_probabilities: bool = True
    """Whether scikit-learn's class has `predict_proba`, which decides how it is bagged."""

    def ballots(self, graph: Graph, classes: int) -> str:
        """(rows, classes), with 1 for the class that it predicts."""
        return indicators(
            graph, graph.add("ArgMax", self.ranking or self.values, axis=1), np.arange(classes)
        )


def indicators(graph: Graph, labels: str, classes: np.ndarray) -> str:
    return graph.add("Cast", graph.add("Equal", labels, classes), to=DOUBLE)


def both_classes(graph: Graph, margins: str, classes: int) -> str:
    """A margin for every class, where two classes share one."""
    return margins if classes > 2 else graph.add("Mul", margins, np.array([0.0, 1.0]))


def from_margins(
    graph: Graph, margins: str, classes: int, has_probabilities: bool = True
) -> Output:
    margins = both_classes(graph, margins, classes)
    return Output(graph.add("Softmax", margins), margins, has_probabilities)


def with_complement(graph: Graph, positive: str) -> str:
    return graph.add("Concat", graph.add("Sub", 1.0, positive), positive, axis=1)


def row_sums(graph: Graph, values: str) -> str:
    return graph.add("ReduceSum", values, _BY_ROW)


def spread_over(graph: Graph, values: str, met: np.ndarray, classes: int) -> str:
    """Scores of the classes that a fit met, among zeros for the others."""
    if len(met) == classes:
        return values
    own = graph.add("Gather", values, np.arange(len(met)), axis=1)
    return graph.add("MatMul", own, np.eye(classes)[np.asarray(met, np.intp)])
