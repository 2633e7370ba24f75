"""The code location of a project that has no assets/definitions.py of its own."""

from tabmill.dagster import build_definitions

defs = build_definitions()
