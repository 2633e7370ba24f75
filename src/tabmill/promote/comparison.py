"""Puts the champion to this run's rows, reading them in its own way."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.engine.run import Run
from tabmill.errors import TabmillError, listed
from tabmill.evaluate.scores import Scored
from tabmill.fit.dataset import Dataset
from tabmill.model.manifest import Inputs
from tabmill.promote.gate import Contest
from tabmill.registry.version import TEST, TRAIN, Version
from tabmill.score.inputs import as_features, query_of
from tabmill.split.matching import Match
from tabmill.stages.split import TEST_ROWS
from tabmill.table.formats import Format
from tabmill.table.parts import ROW, Table
from tabmill.table.stride import stride

_MOST_NEW_ROWS = 20_000


class CannotScoreError(Exception):
    """The champion does not apply to this data any more. The message says why."""


class Rival:
    def __init__(self, run: Run, champion: Version, challenger: Version, scratch: Path) -> None:
        self._run, self._champion, self._challenger = run, champion, challenger
        old, new = champion.manifest.target, challenger.manifest.target
        if old.column != new.column or bool(old.classes) != bool(new.classes):
            raise CannotScoreError("the target has changed")
        self._labels = [label for label in new.labels if label in old.labels]
        self.shares_labels = not new.classes or len(self._labels) > 1
        split = run.result("split")
        self._sides = {
            side: pl.read_parquet(split.folder / side, glob=False) for side in (TRAIN, TEST)
        }
        self._test, self._found = self._sides[TEST], np.ones(self._sides[TEST].height, bool)
        theirs, ours = champion.manifest.intake, challenger.manifest.intake
        self._respelled = _read_otherwise(theirs, ours)
        self._same_rows = theirs.sql == ours.sql and not self._respelled
        if not self._same_rows:
            self._requery(scratch)
        if absent := [name for name in champion.manifest.intake.features if name not in self._test]:
            raise CannotScoreError(f"the champion needs the column {listed(absent)}, which is gone")

    def _requery(self, scratch: Path) -> None:
        """The test rows as the champion's own formats and SQL make them."""
        raw, intake = self._run.result("raw"), self._champion.manifest.intake
        tables = {
            name: Table(raw.folder / "sources" / str(i))
            for i, name in enumerate(raw.state["formats"])
        }
        main = next(iter(tables))
        if raw.state["test"]:
            tables[main] = Table(raw.folder / "test_source")
        if self._respelled:
            tables[main] = Table.write(scratch, map(self._read_again, tables[main].batches()))
        query, ours = query_of(intake), self._challenger.manifest.intake
        traced = all(i.sql is None or i.tracked_sql for i in (intake, ours))
        link = [ROW] if traced else ours.keys
        places = np.load(self._run.result("split").folder / TEST_ROWS)
        wanted = self._test.with_columns(pl.Series(ROW, places)).select(link)
        try:
            batches = query.run(tables) if query else tables[main].batches()
            rows = pl.concat(batch.join(wanted, on=link, how="semi") for batch in batches)
        except (TabmillError, pl.exceptions.PolarsError) as error:
            raise CannotScoreError(
                f"the champion's SQL no longer runs ({str(error).splitlines()[0]})"
            ) from None
        rows = rows.unique(link, keep="first", maintain_order=True).with_columns(__found__=True)
        self._test = wanted.join(rows, on=link, how="left", maintain_order="left")
        self._found = self._test["__found__"].is_not_null().to_numpy()

    def _read_again(self, batch: pl.DataFrame) -> pl.DataFrame:
        for name, format in self._respelled.items():
            values, unfit = format.read(batch[name])
            if unfit is not None and unfit.sum() > len(unfit) / 2:
                raise CannotScoreError(f'the champion cannot read "{name}" as it is now written')
            batch = batch.with_columns(values.alias(name))
        return batch

    def _predict(self, rows: pl.DataFrame) -> np.ndarray:
        features = as_features(rows, self._champion.manifest.intake)
        model = self._run.model(self._champion)
        return model.predict_on_all_cores(features) if rows.height else model.predict(features)

    def on_new_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Truth and output for the rows new since the champion, then since the last version."""
        target = self._champion.manifest.target
        if self._same_rows:
            rows = seen_as = pl.concat(self._sides.values(), how="diagonal_relaxed")
        else:
            rows, seen_as = (side.filter(self._found) for side in (self._test, self._sides[TEST]))
        y = target.encode(seen_as[target.column])
        earlier = [v for v in self._run.registry.versions() if v.number < self._challenger.number]
        for version in dict.fromkeys([self._champion, *earlier[-1:]]):
            then = pl.concat([version.rows(TRAIN), version.rows(TEST)], how="diagonal_relaxed")
            new = ~_among(seen_as, then, [*version.manifest.intake.features, target.column])
            new = np.flatnonzero(new & (y >= 0 if target.classes else True))
            new = new[stride(len(new), _MOST_NEW_ROWS)]
            yield y[new], self._predict(rows[new])

    def contest(self, test: Dataset, challenger: Scored) -> Contest:
        """Both models on the test rows that are new to the champion and of a class it knows."""
        old, new = self._champion.manifest, self._challenger.manifest
        fair = self._found.copy()
        # Within one ledger no test row was ever trained on, but a test file can hold any row.
        from_file = isinstance(self._run.pipeline.split.test, str)
        if old.split != new.split or (from_file and not self._run.result("split").state["natural"]):
            fair &= ~_among(self._test, self._champion.rows(TRAIN), list(old.intake.features))
        theirs = Scored(self._predict(self._test), self._run.model(self._champion).threshold)
        y = test.y
        if old.target.labels != new.target.labels:
            theirs, challenger = (
                _on_labels(theirs, old.target.labels, self._labels),
                _on_labels(challenger, new.target.labels, self._labels),
            )
            y = np.array(
                [self._labels.index(a) if a in self._labels else -1 for a in new.target.labels]
            )[y]
            fair &= y >= 0
        sides = (Scored(side.output[fair], side.threshold) for side in (challenger, theirs))
        return Contest(y[fair], test.units[fair], *sides)


def _read_otherwise(theirs: Inputs, ours: Inputs) -> dict[str, Format]:
    """The champion's formats for the columns that now have another type or spelling."""
    old, new = (next(iter(intake.formats.values())) for intake in (theirs, ours))
    return {
        name: old[name]
        for name in theirs.needs
        if name in new
        and {old[name].type, new[name].type} != {"integer", "float"}
        and (
            old[name].type != new[name].type
            or any(old[name].level(word) != word for word in new[name].spellings)
        )
    }


def _among(rows: pl.DataFrame, known: pl.DataFrame, columns: list[str]) -> np.ndarray:
    return Match.between(columns, known, rows).among(rows, known)


def _on_labels(scored: Scored, own: list[str], shared: list[str]) -> Scored:
    """The probabilities given that the class is one that both models know."""
    output = scored.output[:, [own.index(label) for label in shared]] + 1e-12
    threshold = (
        scored.threshold if own == shared else 1 - scored.threshold if len(own) == 2 else 0.5
    )
    return Scored(output / output.sum(axis=1, keepdims=True), threshold)
