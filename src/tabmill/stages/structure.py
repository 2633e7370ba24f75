"""The first part of the `split` stage: which time order and groups the split must respect."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tabmill.errors import counted
from tabmill.model.manifest import Manifest
from tabmill.notes import Note
from tabmill.project.pipeline import Pipeline
from tabmill.screen.entities import Entities, could_name_entities, find_entities
from tabmill.screen.leaks import screen
from tabmill.screen.time_order import ARRIVAL, find_time
from tabmill.split.assignment import Priorities, Split
from tabmill.table.parts import Table, user_columns
from tabmill.table.target import Target

_MOST_ROWS = 100_000
_FEWEST_ROWS = 60


@dataclass(frozen=True)
class Structure:
    time: str | None
    group: str | None
    recurring: str | None = None
    """A column of entities that later rows will mostly be about too."""
    notes: list[Note] = field(default_factory=list)


def find_structure(
    pipeline: Pipeline,
    table: Table,
    target: Target,
    order: Priorities,
    arrivals: np.ndarray,
    champion: Manifest | None,
    test_file: Table | None,
) -> Structure:
    """What the pipeline declares, and for the rest what the rows show.

    What the champion was split by still holds, so that the split does not come and go.
    """
    asked, known = pipeline.split, {*table.schema, ARRIVAL}
    if champion and champion.target.column == target.column and not test_file:
        before = {"time": champion.time, "group": champion.group}
        lasting = {
            key: name
            for key, name in before.items()
            if name in known and getattr(asked, key) is None
        }
        asked = asked.model_copy(update=lasting)
    found = Structure(asked.time or None, asked.group or None)
    if None in (asked.time, asked.group) and table.height >= _FEWEST_ROWS:
        rows = _shuffled(table, order, arrivals)
        training = rows.head(round(rows.height * (1 if test_file else 1 - float(asked.test))))
        y, rows = target.encode(training[target.column]), rows.drop(target.column)
        time, entities = _search(pipeline, asked, rows, y, target, table.height)
        if test_file:
            found = _as_in_test_file(asked, rows, test_file.sample(_MOST_ROWS), time, entities)
        else:
            found = _reconciled(asked, rows, time, entities)
    return replace(found, notes=_notes(found, pipeline, table))


def _search(
    pipeline: Pipeline, asked: Split, rows: pl.DataFrame, y: np.ndarray, target: Target, total: int
) -> tuple[str | None, Entities | None]:
    time, features = asked.time or None, _features(pipeline, rows, y, target, total)
    if features and asked.time is None:
        time = find_time(rows.drop(asked.group or []), features, y, target.classes, total)
    if not features or asked.group is not None:
        return time, None
    others = rows.drop({ARRIVAL, *pipeline.key, time or ARRIVAL} - set(features))
    return time, find_entities(others, features, y, target.classes, besides=time)


def _reconciled(
    asked: Split, rows: pl.DataFrame, time: str | None, entities: Entities | None
) -> Structure:
    """Where the same entities stand in every period, only they or the period can be held out."""
    if entities is None:
        return Structure(time, asked.group or None)
    if entities.recur:
        return Structure(time, None, entities.column)
    if not time or _new_ones_come(rows, entities.column, time):
        return Structure(time, entities.column)
    if entities.fixes_target and not asked.time:
        return Structure(None, entities.column)
    return Structure(time, None, entities.column)


def _shuffled(table: Table, order: Priorities, arrivals: np.ndarray) -> pl.DataFrame:
    some = order <= min(1.0, _MOST_ROWS / len(order)) * 2.0**32
    rows = user_columns(pl.concat(table.where(some))).with_columns(
        pl.Series(ARRIVAL, arrivals[some], pl.Int64)
    )
    # The lowest priorities are the test rows of a random split, so they come last.
    return rows[np.argsort(order[some], kind="stable")[::-1]]


def _features(
    pipeline: Pipeline, rows: pl.DataFrame, y: np.ndarray, target: Target, total: int
) -> list[str]:
    """A leak would predict every row equally well, and so hide the rest."""
    own = rows.drop(ARRIVAL, *pipeline.key, *pipeline.drop, strict=False).head(min(len(y), 2_000))
    excluded = screen(own, y[: own.height], target.labels, total).excluded
    return [name for name in own.columns if name not in excluded or own.schema[name].is_temporal()]


def _new_ones_come(rows: pl.DataFrame, column: str, time: str) -> bool:
    ordered = rows.sort(time, maintain_order=True)[column]
    cut = int(0.8 * len(ordered))
    return bool(ordered[cut:].is_in(ordered[:cut].implode()).sum() < 0.7 * (len(ordered) - cut))


def _as_in_test_file(
    asked: Split,
    rows: pl.DataFrame,
    test: pl.DataFrame,
    time: str | None,
    entities: Entities | None,
) -> Structure:
    """The folds stand to their training rows as the test file stands to all of them."""
    shared = [column for column in rows if test.schema.get(column.name) == column.dtype]

    def is_later(column: pl.Series) -> bool:
        own, theirs = (
            column.to_physical().quantile(0.95),
            test[column.name].to_physical().quantile(0.05),
        )
        return own is not None and theirs is not None and theirs >= own

    def is_new(column: pl.Series) -> bool:
        theirs = test[column.name].drop_nulls()
        known = int(theirs.is_in(column.implode()).sum()) / max(1, len(theirs))
        return len(theirs) > 0 and known < 0.2 * int(column.is_duplicated().sum()) / len(column)

    if asked.time is None:
        clocks = sorted(
            (c for c in shared if c.name == time or c.dtype.is_temporal()),
            key=lambda c: c.name != time,
        )
        time = next((column.name for column in clocks if is_later(column)), None)
    if asked.group is not None:
        return Structure(time, asked.group or None)
    likeliest = entities.column if entities else None
    named = sorted(
        (c for c in shared if c.name != time and could_name_entities(c)),
        key=lambda c: c.name != likeliest,
    )
    group = next((column.name for column in named if is_new(column)), None)
    return Structure(time, group, None if group else likeliest)


def _notes(found: Structure, pipeline: Pipeline, table: Table) -> list[Note]:
    notes = []
    if found.time and not pipeline.split.time:
        by = "the order in which they arrived" if found.time == ARRIVAL else f'"{found.time}"'
        said = (
            f"Rows are split in time, by {by}, because shuffled rows would flatter the score. "
            "`split: {time: false}` turns this off."
        )
        notes.append(Note("split_by_time", said, found.time))
    if found.group and not pipeline.split.group:
        count = counted(table.column(found.group).n_unique(), "value")
        said = (
            f'Rows that share one of the {count} of "{found.group}" stay together, so the score is '
            "for new ones, and that column is no feature. `split: {group: false}` turns this off."
        )
        notes.append(Note("split_by_group", said, found.group))
    return notes
