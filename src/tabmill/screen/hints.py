"""Says when the data suggests a group or a time order that the pipeline does not declare."""

import re

import polars as pl

from tabmill.split.assignment import Split
from tabmill.table.identifiers import named_like_identifier

_ENTITY = re.compile(
    r"(?i)^(customer|patient|user|subject|account|member|client|device|session)s?$"
)
_BIRTHDAY = re.compile(r"(?i)birth|dob|born")


def split_hints(features: pl.DataFrame, split: Split) -> list[str]:
    hints = []
    group = next((column for column in features if _names_entities(column)), None)
    if group is not None and not split.group:
        hints.append(
            f'"{group.name}" repeats, as if rows belong together. If the model will meet new '
            f"ones, the scores here are too good: set `split: {{group: {group.name}}}`."
        )
    dated = [c for c in features if c.dtype.is_temporal() and not _BIRTHDAY.search(c.name)]
    if dated and not split.time:
        hints.append(
            f'"{dated[0].name}" gives the rows a time order. If the model will predict later '
            f"rows, the scores here are too good: set `split: {{time: {dated[0].name}}}`."
        )
    return hints


def _names_entities(column: pl.Series) -> bool:
    named = named_like_identifier(column.name) or bool(_ENTITY.match(column.name))
    return (
        named
        and column.dtype in (pl.Int64, pl.String)
        and 10 <= column.n_unique() <= 0.9 * len(column)
    )
