"""Lines an export up with the champion's rows, and asks whether it is damaged or has changed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabmill.promote import damage
from tabmill.promote.case import Case
from tabmill.promote.comparison import TestRows
from tabmill.promote.linking import link
from tabmill.promote.yardstick import MOST_ROWS, Measured, Yardstick, measure
from tabmill.table.hashes import among, frame_hashes, occurrence_hashes
from tabmill.table.parts import GROUP, TIME

_FALL = 2.5
"""Standard errors by which the champion must err more on new rows for them to differ."""


@dataclass(frozen=True)
class Inspection:
    findings: list[str]
    """Each way in which the export looks damaged."""
    new: Measured | None
    """The champion on the rows that it lacked, if they are enough to tell by."""
    newest: Measured | None
    """The same for those that the version before the challenger lacked too."""
    differs: bool
    """Whether the champion does clearly worse on either."""


def inspect(
    case: Case, champion: Yardstick, previous: pl.DataFrame | None, test: TestRows
) -> Inspection:
    """`previous` are the rows of the version before the challenger, if that is not the champion."""
    old, margin = champion.serving.manifest, case.gate.margin
    rows = case.rows
    if not test.as_exported:  # Only the test rows were read again in the champion's way.
        rows = test.rows.with_columns(case.export.test[old.target.column]).filter(test.found)
    columns = [*old.inputs.features, old.target.column]
    keys = (
        [*old.inputs.keys, *([old.time] if old.time in rows.columns and old.time else [])]
        if old.inputs.keys
        else []
    )

    def lacked_by(known: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(_is_new(rows, known, columns, keys, case.export.natural_repeats))

    def measured(some: pl.DataFrame) -> Measured | None:
        found = measure(champion.serving, some)
        return found if len(found.y) >= damage.FEWEST_ROWS else None

    new = measured(lacked_by(champion.rows))
    newest = (
        new
        if previous is None
        else measured(lacked_by(pl.concat([champion.rows, previous], how="diagonal_relaxed")))
    )
    windows = [*filter(None, [new] if previous is None else [new, newest])]
    findings = list(_of_the_whole(case, champion))
    if not case.export.natural_repeats:
        places = link(champion.test, rows, columns, keys)
        findings += damage.rewritten_history(
            champion, champion.test.filter(places >= 0), rows[places[places >= 0]], margin
        )
    for window in windows if not findings else ():
        findings += [
            *damage.damaged_columns(champion, window, margin),
            *damage.damaged_labels(champion, window),
        ]
    differs = any(champion.fall_on(window).exceeds(2 * margin, _FALL) for window in windows)
    return Inspection(findings, new, newest, differs)


def _is_new(
    rows: pl.DataFrame,
    known: pl.DataFrame,
    columns: list[str],
    keys: list[str],
    natural_repeats: bool,
) -> np.ndarray:
    if not natural_repeats:
        return link(rows, known, columns, keys) < 0
    # Equal rows are no sign of the same row, so those beyond the number known count as new.
    shared = [name for name in rows.columns if name in known and name not in (GROUP, TIME)]
    return ~among(*(occurrence_hashes(frame_hashes(each[shared])) for each in (rows, known)))


def _of_the_whole(case: Case, champion: Yardstick) -> Iterator[str]:
    old, new = champion.serving.manifest, case.manifest
    if old.pipeline.get("where") == new.pipeline.get("where") and old.inputs.sql == new.inputs.sql:
        yield from damage.lost_rows(old.rows or champion.rows.height, new.rows)
    arrived = [n for n in new.inputs.features if n not in (*champion.rows.columns, *case.kept)]
    if old.inputs.sql != new.inputs.sql:  # What the user derives from known columns is no news.
        arrived = [
            name
            for name in arrived
            if name in new.inputs.main_formats and name not in old.inputs.main_formats
        ]
    train = case.export.train.head(MOST_ROWS)
    y, usual = (
        new.target.encode(train[new.target.column]),
        float(np.nan_to_num(champion.usual.skill)),
    )
    yield from damage.telltale_columns(train.select(arrived), y, new.target.classes, usual)
