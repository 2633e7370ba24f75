"""What a hand-written asset needs to build on the generated ones."""

import os
from typing import Literal

import dagster as dg
import polars as pl
from matplotlib.figure import Figure

from tabmill.dagster.metadata import images
from tabmill.engine.run import Run
from tabmill.project.project import Project
from tabmill.report.canvas import as_svg, text_as_text
from tabmill.table.parts import user_columns


def stage_rows(
    project: str | os.PathLike[str],
    name: str,
    stage: Literal["validated", "features"] = "validated",
) -> pl.DataFrame:
    """The rows of a pipeline's `validated` or `features` asset, brought up to date if need be."""
    result = Run(Project.at(project), name).result(stage)
    if stage == "features":
        return pl.read_parquet(result.file, glob=False)
    return user_columns(result.table.scan().collect())


def figure_metadata(figure: Figure) -> dg.MarkdownMetadataValue:
    """A matplotlib figure as a metadata value."""
    with text_as_text():
        return images(as_svg(figure))
