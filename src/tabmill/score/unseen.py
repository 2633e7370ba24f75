"""Counts the values in rows to score that a model's training never met."""

from collections import Counter, defaultdict

import polars as pl

from tabmill.errors import counted, listed
from tabmill.model.fitted import Model
from tabmill.model.manifest import Inputs
from tabmill.prepare.parsing import unread_note
from tabmill.table.formats import distinct


class UnseenValues:
    def __init__(self, intake: Inputs, model: Model) -> None:
        self._intake, self._preparation = intake, model.parts[0].preparation
        self._unseen: dict[str, Counter[str]] = defaultdict(Counter)
        self._unread: dict[str, Counter[str]] = defaultdict(Counter)
        self._missing: Counter[str] = Counter()

    def count(self, features: pl.DataFrame) -> None:
        for name, levels in self._intake.levels.items():
            column = features.get_column(name)
            if new := distinct(column).difference(levels):
                self._unseen[name].update(column.filter(column.is_in(list(new))))
        for name, cells in self._preparation.unread(features).items():
            self._unread[name].update(cells)
        for name in self._intake.complete:
            if nulls := features.get_column(name).null_count():
                self._missing[name] += nulls

    def notes(self) -> list[str]:
        unseen = [
            f'"{name}" has a level that training never saw in {counted(seen.total(), "row")}: '
            f"{listed(seen, 3)}."
            for name, seen in self._unseen.items()
        ]
        missing = [
            f'"{name}" is missing in {counted(rows, "row")}, and never was in training.'
            for name, rows in self._missing.items()
        ]
        return [*unseen, *(unread_note(*item) for item in self._unread.items()), *missing]
