"""The Dagster code location: an asset group for each pipeline, and the assets written here."""

from pathlib import Path

import dagster as dg

from tabmill.dagster import build_definitions, hand_written_assets

HERE = Path(__file__).resolve().parent

defs = dg.Definitions.merge(build_definitions(HERE.parent), hand_written_assets(HERE))
