"""The last part of the `split` stage: which columns of the training rows are features."""

import polars as pl

from tabmill.errors import TabmillError
from tabmill.project.pipeline import Pipeline
from tabmill.screen.leaks import screen
from tabmill.stages.result import Check
from tabmill.stages.structure import Structure
from tabmill.table.parts import GROUP, TIME, user_columns
from tabmill.table.target import Target


def screen_columns(
    pipeline: Pipeline,
    structure: Structure,
    sql_leaks: dict[str, str],
    train: pl.DataFrame,
    target: Target,
    source_rows: int,
) -> tuple[list[str], dict[str, str], list[Check]]:
    """The features, the excluded columns with their reasons, and what needs a look."""
    other_roles = {target.column, *pipeline.key, *pipeline.drop, structure.group, GROUP, TIME}
    names = [name for name in user_columns(train).columns if name not in other_roles]
    open_to_doubt = [name for name in names if name not in (*pipeline.keep, pipeline.split.time)]
    excluded = {name: sql_leaks[name] for name in open_to_doubt if name in sql_leaks}
    rest = train.select(name for name in open_to_doubt if name not in excluded)
    found = screen(rest, target.encode(train[target.column]), target.labels, source_rows)
    excluded |= found.excluded

    features = [name for name in names if name not in excluded]
    if not features:
        why = "".join(f' "{name}" is excluded: {excluded[name]}.' for name in names[:5])
        raise TabmillError(f"no column is left to learn from.{why} `keep` brings a column back.")
    suspects = " ".join(
        f'"{name}" alone explains almost everything. If it is not known at prediction time, '
        "`drop` it."
        for name in found.strong[:3]
    )
    checks = [
        Check.unless("no_suspect_feature", suspects, "No kept column looks like a leak."),
    ]
    return features, excluded, checks
