"""Counts the values in rows to score that a model's training never met."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from tabmill.errors import counted, listed
from tabmill.model.amounts import unread_note
from tabmill.model.fitted import Model
from tabmill.model.manifest import Inputs
from tabmill.notes import Note
from tabmill.table.formats import distinct


class UnseenValues:
    def __init__(self, inputs: Inputs, model: Model) -> None:
        self._inputs, self._preparation = inputs, model.parts[0].preparation
        self._unseen: dict[str, Counter[str]] = defaultdict(Counter)
        self._unread: dict[str, Counter[str]] = defaultdict(Counter)
        self._missing: Counter[str] = Counter()

    def count(self, features: pl.DataFrame) -> None:
        for name, levels in self._inputs.levels.items():
            column = features.get_column(name)
            if new := distinct(column).difference(levels):
                self._unseen[name].update(column.filter(column.is_in(list(new))))
        for name, cells in self._preparation.unread(features).items():
            self._unread[name].update(cells)
        for name in self._inputs.complete:
            if nulls := features.get_column(name).null_count():
                self._missing[name] += nulls

    def notes(self) -> Iterator[Note]:
        for name, seen in self._unseen.items():
            rows = counted(seen.total(), "row")
            said = f'"{name}" has a level that training never saw in {rows}: {listed(seen, 3)}.'
            yield Note("unseen_level", said, name)
        yield from (unread_note(name, cells) for name, cells in self._unread.items())
        for name, count in self._missing.items():
            said = f'"{name}" is missing in {counted(count, "row")}, and never was in training.'
            yield Note("unseen_gap", said, name)
