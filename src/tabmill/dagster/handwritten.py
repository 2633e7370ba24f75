"""What a hand-written asset needs to build on the generated ones."""

import os
from typing import TYPE_CHECKING, Literal

import dagster as dg
import polars as pl

from tabmill.dagster.metadata import images
from tabmill.engine.graph import open_run
from tabmill.project.project import Project
from tabmill.table.parts import Table, user_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def stage_rows(
    project: str | os.PathLike[str],
    name: str,
    stage: Literal["validated", "features"] = "validated",
) -> pl.DataFrame:
    """The rows of a pipeline's `validated` or `features` asset, brought up to date if need be."""
    folder = open_run(Project.at(project), name).result(stage).folder
    if stage == "features":
        return pl.read_parquet(folder / "features.parquet", glob=False)
    return user_columns(Table(folder / "valid").scan().collect())


def figure_metadata(figure: "Figure") -> dg.MarkdownMetadataValue:
    """A matplotlib figure as a metadata value."""
    from tabmill.report.canvas import as_svg, text_as_text

    with text_as_text():
        return images(as_svg(figure))
