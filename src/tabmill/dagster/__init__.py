"""The only part of tabmill that imports Dagster."""

from tabmill.dagster.component import TabmillComponent
from tabmill.dagster.definitions import build_definitions, hand_written_assets
from tabmill.dagster.handwritten import figure_metadata, stage_rows

__all__ = [
    "TabmillComponent",
    "build_definitions",
    "figure_metadata",
    "hand_written_assets",
    "stage_rows",
]
