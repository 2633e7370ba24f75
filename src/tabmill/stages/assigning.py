"""The second part of the `split` stage: each row goes to training or test, as its ledger allows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.files import as_typed, fingerprint
from tabmill.model.manifest import Manifest
from tabmill.notes import Note
from tabmill.screen.quick import as_outcomes
from tabmill.screen.time_order import ARRIVAL
from tabmill.split import near_copies
from tabmill.split.assignment import (
    Assignment,
    Priorities,
    Split,
    arrival_times,
    assign,
    priorities,
)
from tabmill.split.duplicates import Duplicates, connected, linked, with_source_columns
from tabmill.split.ledger import Ledger
from tabmill.stages.job import Job
from tabmill.stages.raw import Raw
from tabmill.stages.structure import Structure, find_structure
from tabmill.table.identifiers import looks_like_identifier
from tabmill.table.parts import ROW, Table
from tabmill.table.target import Target


@dataclass(frozen=True)
class Assigned:
    assignment: Assignment
    structure: Structure
    duplicates: Duplicates
    groups: np.ndarray
    times: pl.Series | None
    order: Priorities
    lineage: str
    ledger_entries: int


@dataclass(frozen=True)
class _Rows:
    """The valid rows under one kind of split, and as the ledger knows them."""

    duplicates: Duplicates
    origins: Table
    """Each row's source columns, so that editing the SQL moves no row."""
    in_origins: Duplicates
    ledger: Ledger


def assign_rows(
    job: Job,
    raw: Raw,
    table: Table,
    test_file: Table | None,
    target: Target,
    y: np.ndarray,
    champion: Manifest | None,
    scratch: Path,
) -> Assigned:
    pipeline, split = job.pipeline, job.pipeline.split
    rows = _rows(job, raw, table, split, scratch / "declared")
    order = priorities(table, pipeline.seed, rows.duplicates.natural)
    recalled = rows.ledger.recall(rows.origins, rows.in_origins)
    structure = find_structure(
        pipeline, table, target, order, recalled.arrivals, champion, test_file
    )
    times = _times(structure, table, split, recalled.arrivals, order)
    found = split.model_copy(update={"group": structure.group, "time": structure.time})
    # The order of arrival is the ledger's own, and a row number is no part of a row's content.
    numbered = (
        times is not None
        and not split.time
        and (
            structure.time == ARRIVAL or (times.dtype == pl.Int64 and looks_like_identifier(times))
        )
    )
    kept = found.model_copy(update={"time": None}) if numbered else found
    if kept.lineage != split.lineage:
        rows = _rows(job, raw, table, kept, scratch / "found")
        recalled = rows.ledger.recall(rows.origins, rows.in_origins)
    rows.duplicates.require_telling_key(table)
    notes = (
        _about_loss(rows.ledger, champion) if champion and champion.split == found.lineage else []
    )

    groups = connected(_links(job, table, rows, target, y), table.height)
    known = np.zeros_like(recalled.subsets) if numbered else recalled.subsets
    assigned = assign(found, times, groups, known, target.strata(y), order)
    rows.ledger.record(rows.origins, assigned.subsets, assigned.subsets > recalled.subsets)
    assigned = Assignment(assigned.subsets, [*notes, *structure.notes, *assigned.notes])
    return Assigned(
        assigned,
        structure,
        rows.duplicates,
        groups,
        times,
        order,
        found.lineage,
        len(rows.ledger.entries),
    )


def _rows(job: Job, raw: Raw, table: Table, split: Split, scratch: Path) -> _Rows:
    pipeline, ledger = job.pipeline, Ledger(job.folder / "splits" / fingerprint(split.lineage))
    ledger.require_whole()
    duplicates = Duplicates.of(table, [pipeline.target], pipeline.drop, pipeline.key, split)
    if not (raw.audit.query and raw.audit.query.tracked):
        return _Rows(duplicates, table, duplicates, ledger)
    named = [name for name in dict.fromkeys([*pipeline.key, split.group, split.time]) if name]
    origins = with_source_columns(table, next(iter(raw.sources.values())), named, scratch)
    in_origins = Duplicates.of(origins, raw.audit.labels, pipeline.drop, pipeline.key, split)
    return _Rows(duplicates, origins, in_origins, ledger)


def _times(
    structure: Structure, table: Table, asked: Split, arrivals: np.ndarray, order: Priorities
) -> pl.Series | None:
    if structure.time == ARRIVAL:
        return pl.Series(ARRIVAL, arrival_times(arrivals, order, float(asked.test)))
    times = table.column(structure.time) if structure.time else None
    # No row is set aside for lacking a time that nobody asked for.
    return times if times is None or asked.time else times.fill_null(times.min())


def _links(job: Job, table: Table, rows: _Rows, target: Target, y: np.ndarray) -> list[np.ndarray]:
    links, content = rows.duplicates.links(table), rows.duplicates.content
    if rows.origins != table:
        # A join makes several rows of one. And rows that the ledger cannot tell apart must stay
        # together, or the next run would move them.
        links += [linked(table, [ROW]), *rows.in_origins.links(rows.origins)]
    if (
        job.pipeline.split.group is not False
        and not rows.duplicates.split.time
        and content
        and len(y) <= near_copies.MOST_ROWS
    ):
        found = near_copies.near_copies(
            table.scan().select(content).collect(), as_outcomes(y, target.classes)
        )
        links += [] if found is None else [found]
    return links


def _about_loss(ledger: Ledger, champion: Manifest) -> list[Note]:
    if len(ledger.entries) >= max(1, champion.ledger_entries):
        return []
    said = (
        f"{as_typed(ledger.folder)} has lost its record of which rows were trained on, so those "
        "rows are assigned anew. Restore it from a backup to keep the old test rows."
    )
    return [Note("ledger_lost", said)]
