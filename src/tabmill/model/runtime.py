"""ONNX Runtime, set up to stay off the network and the disk, and on one thread."""

import os

# It reports its use to its makers unless this is set when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    """Callers spread rows over the cores themselves, so results never depend on their number."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # Each of many sessions would keep its own peak.
    options.log_severity_level = 4
    # Its rewrites take longer than they save here, and some lose double precision.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
