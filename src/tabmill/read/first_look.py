"""Refuses a file that is plainly unfit to train on, before the slow imports begin."""

import tempfile
from pathlib import Path

from tabmill import limits
from tabmill.errors import naming, require_columns
from tabmill.read.openers import open_source
from tabmill.read.reader import read
from tabmill.read.source import Source
from tabmill.table.parts import Table
from tabmill.table.target import Target, Task, require_enough_rows

_QUICK_BYTES = 2_000_000
"""A file this small is read twice without anyone noticing."""


def first_look(source: Source, target: str, task: Task | None) -> None:
    if sum(file.stat().st_size for file in source.files(Path())) > _QUICK_BYTES:
        with open_source(source, Path()) as [piece, *_], naming(piece.label):
            next(piece.blocks((), []))
        return
    with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
        table = read(source, Path(), Path(folder, "table")).table
        if table.height:
            require_columns([target], table.schema, "target", source.label)
            with naming(source.label):
                _require_within_limits(table, target, task)


def _require_within_limits(table: Table, target: str, task: Task | None) -> None:
    require_enough_rows(table.height)
    counts = table.value_counts(target, most=limits.CLASSES + 1).drop_nulls()
    if counts.height > limits.CLASSES:
        Target.of(counts, target, task, None, None)
