"""Holds a graph from elsewhere to the part of ONNX that tabmill writes.

The rest of ONNX can loop for ever, and can read its weights from any file on the machine.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tabmill.errors import TabmillError, listed

OPERATORS = frozenset(
    """Abs Add ArgMax Cast Clip Concat CumSum Div Equal Exp Expand Gather GatherElements
    GreaterOrEqual Identity Less MatMul Mul Neg Pow ReduceSum Relu ScatterND Softmax Sqrt Sub Sum
    Tanh TopK TreeEnsemble Unsqueeze""".split()  # noqa: SIM905
)
_FIELDS: dict[str, dict[int, str]] = {
    "Model": {1: "int64", 7: "Graph", 8: "bytes"},
    "Graph": {1: "Node", 2: "bytes", 5: "Tensor", 11: "bytes", 12: "bytes"},
    "Node": {1: "bytes", 2: "bytes", 4: "string", 5: "Attribute", 7: "bytes"},
    "Attribute": {1: "bytes", 3: "int64", 4: "bytes", 5: "Tensor", 8: "int64", 20: "int64"},
    "Tensor": {1: "int64", 2: "int64", 8: "bytes", 9: "bytes"},
}
"""The fields allowed in each message of onnx.proto, by number."""


def vet(graph: bytes) -> None:
    model = _model_message().FromString(graph)
    size = model.ByteSize()
    model.DiscardUnknownFields()
    if model.ByteSize() != size:
        raise TabmillError("an estimator uses a part of ONNX that tabmill never writes.")
    used = {name for inner in model.field7 for node in inner.field1 for name in node.field4}
    if unknown := sorted(used - OPERATORS):
        raise TabmillError(f"an estimator uses {listed(unknown)}, which tabmill never writes.")


@cache
def _model_message() -> Any:
    schema = descriptor_pb2.FileDescriptorProto(name="allowed.proto")
    for name, fields in _FIELDS.items():
        message = schema.message_type.add(name=name)
        for number, kind in fields.items():
            typed: Any = (
                {"type_name": kind} if kind in _FIELDS else {"type": f"TYPE_{kind.upper()}"}
            )
            message.field.add(name=f"field{number}", number=number, label="LABEL_REPEATED", **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
