"""The model file and its operations. It needs NumPy, Polars and ONNX Runtime alone."""
