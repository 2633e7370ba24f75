"""The graph of stages, and the runner with its cache."""
