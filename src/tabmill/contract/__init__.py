"""The rules that rows must keep."""
