"""Test scores, explanations and drift. Nothing here changes a model."""
