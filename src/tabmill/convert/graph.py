"""Builds an ONNX graph in double precision. A tensor is known by its name."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tabmill.model.estimator import COLUMNS, DENSE, HEIGHT, ROWS, SPARSE, VALUES, Estimator, Feed

Operand = str | float | np.ndarray
"""A tensor's name, or a constant."""
DOUBLE, SINGLE, INTEGER = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_BATCH_CELLS = 500_000
_VALUES_A_ROW = 200
"""A guess at a sparse row's values, which only sizes the batches."""


class NoFormError(Exception):
    """The estimator has no ONNX form with these parameters or this input."""


@dataclass
class Graph:
    nodes: dict[str, NodeProto] = field(default_factory=dict)
    constants: dict[str, np.ndarray] = field(default_factory=dict)
    feeds: dict[str, Feed] = field(default_factory=dict)
    widest: int = 1
    """The most cells that one row takes in any tensor."""
    holds_rows: bool = False

    def add(self, operator: str, *inputs: Operand, **attributes: Any) -> str:
        """Adds a node, and returns its output."""
        names, output = [self._name(each) for each in inputs], f"t{len(self.nodes)}"
        domain = "ai.onnx.ml" if operator == "TreeEnsemble" else ""
        node = self.nodes[output] = helper.make_node(operator, names, [output], domain=domain)
        for name, value in attributes.items():
            if isinstance(value, list):  # The helper would look at each of a million integers.
                node.attribute.append(helper.make_attribute(name, value[:1]))
                node.attribute[-1].ints.extend(value[1:])
            else:
                tensor = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(name, tensor))
        return output

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        value = operand if isinstance(operand, np.ndarray) else np.array(operand, float)
        self.constants[name := f"c{len(self.constants)}"] = value
        return self.add("Cast", name, to=DOUBLE) if value.dtype == np.float32 else name

    def order(self, values: str, count: int) -> str:
        """The positions that sort each row's `count` values."""
        output = self.add("TopK", values, np.array([count]), largest=0)
        self.nodes[output].output[:] = [f"{output} sorted", output]
        return output

    def feed(self, feed: Feed) -> str:
        self.feeds[name := f"feed{len(self.feeds)}"] = feed
        return name

    def make_room(self, cells: int) -> None:
        self.widest = max(self.widest, cells)

    def estimator(self, output: str) -> Estimator:
        """The graph that computes `output`, without the nodes that it does not need."""
        output = self.add("Identity", output)
        needed, nodes = {output}, []
        for name, node in reversed(self.nodes.items()):
            if name in needed:
                needed.update(node.input)
                nodes.append(node)
        feeds = {name: feed for name, feed in self.feeds.items() if name in needed}
        own = [DENSE] if DENSE in needed else list(SPARSE) if VALUES in needed else []
        inputs = [
            helper.make_tensor_value_info(
                name,
                INTEGER if name in (ROWS, COLUMNS, HEIGHT) else DOUBLE,
                [None] if name in SPARSE else [None, None],
            )
            for name in [*own, *feeds]
        ]
        outputs = [helper.make_tensor_value_info(output, DOUBLE, [None, None])]
        constants = [
            numpy_helper.from_array(v, n) for n, v in self.constants.items() if n in needed
        ]
        model = helper.make_model(
            helper.make_graph(nodes[::-1], "estimator", inputs, outputs, constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
        )
        rows = max(16, _BATCH_CELLS // self.widest)
        return Estimator(model.SerializeToString(), own, rows, feeds, self.holds_rows)


@dataclass(frozen=True)
class Input:
    """What an estimator sees: some columns of a dense tensor, or of the graph's sparse input."""

    graph: Graph
    tensor: str | None
    """None for the sparse input."""
    width: int
    columns: np.ndarray | None = None

    def take(self, columns: np.ndarray) -> "Input":
        return Input(self.graph, self.tensor, self.width, self._positions(columns))

    def _positions(self, columns: np.ndarray) -> np.ndarray:
        return columns if self.columns is None else self.columns[columns]

    def dense(self) -> str:
        if self.tensor is None:
            raise NoFormError
        if self.columns is None:
            return self.tensor
        return self.graph.add("Gather", self.tensor, self.columns.astype(np.int64), axis=1)

    def holding(self, columns: np.ndarray) -> tuple[str, np.ndarray]:
        """A dense tensor that has these columns, and where it has each."""
        graph, positions = self.graph, self._positions(columns)
        if self.tensor is not None:
            return self.tensor, positions
        used, places = np.unique(positions, return_inverse=True)
        destinations = np.full((self.width, 1), len(used))  # A last column takes all the others.
        destinations[used, 0] = np.arange(len(used))
        cells = graph.add(
            "Concat", self._column(ROWS), graph.add("Gather", destinations, COLUMNS), axis=1
        )
        graph.make_room(len(used))
        zeros = self._zeros(len(used) + 1)
        return graph.add("ScatterND", zeros, cells, VALUES, reduction="add"), places

    def times(self, weights: np.ndarray) -> str:
        """The matrix product with `weights`, which is (columns, outputs)."""
        graph, outputs = self.graph, weights.shape[1]
        graph.make_room(outputs if self.tensor else _VALUES_A_ROW * outputs)
        if self.tensor:
            return graph.add("MatMul", self.dense(), weights)
        if self.columns is not None:
            weights, own = np.zeros((self.width, outputs)), weights
            np.add.at(weights, self.columns, own)
        terms = graph.add("Mul", graph.add("Gather", weights, COLUMNS), self._column(VALUES))
        zeros = self._zeros(outputs)
        return graph.add("ScatterND", zeros, self._column(ROWS), terms, reduction="add")

    def _column(self, vector: str) -> str:
        return self.graph.add("Unsqueeze", vector, np.array([1]))

    def _zeros(self, width: int) -> str:
        return self.graph.add(
            "Expand", 0.0, self.graph.add("Concat", HEIGHT, np.array([width]), axis=0)
        )
