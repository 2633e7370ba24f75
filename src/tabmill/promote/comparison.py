"""Puts the champion to a new export's rows, reading them in its own way."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.errors import TabmillError, listed
from tabmill.evaluate.scores import Scored
from tabmill.model.file import ModelFile
from tabmill.model.manifest import Inputs, Manifest
from tabmill.promote.gate import Contest
from tabmill.score.inputs import as_features
from tabmill.split.matching import Match
from tabmill.sql.query import Query
from tabmill.table.formats import Format
from tabmill.table.parts import GROUP, ROW, Table


class CannotScoreError(Exception):
    """The champion does not apply to this data any more. The message says why."""


@dataclass(frozen=True)
class Export:
    """The table that the challenger was made from."""

    test_sources: dict[str, Table]
    """Before the SQL, the main one first."""
    formats: dict[str, Format]
    train: pl.DataFrame
    test: pl.DataFrame
    test_places: np.ndarray
    """Each test row's position in the main source."""
    may_hold_any_row: bool
    """Whether the test rows come from a file, which no ledger has kept apart from training."""


@dataclass(frozen=True)
class TestRows:
    """The export's test rows as the champion's own formats and SQL make them."""

    rows: pl.DataFrame
    found: np.ndarray
    """False for a row that its SQL leaves out."""
    as_exported: bool


def test_rows_for(theirs: Inputs, ours: Inputs, export: Export, scratch: Path) -> TestRows:
    formats = _read_otherwise(theirs, export.formats)
    if theirs.sql == ours.sql and not formats:
        found = TestRows(export.test, np.ones(export.test.height, bool), True)
    else:
        found = _read_again(theirs, ours, export, formats, scratch)
    if absent := [name for name in theirs.features if name not in found.rows]:
        raise CannotScoreError(f"the champion needs the column {listed(absent)}, which is gone")
    return found


def _read_again(
    theirs: Inputs, ours: Inputs, export: Export, formats: dict[str, Format], scratch: Path
) -> TestRows:
    tables, main = dict(export.test_sources), next(iter(export.test_sources))
    if formats:
        tables[main] = Table.write(
            scratch, (_in_formats(b, formats) for b in tables[main].batches())
        )
    link = [ROW] if all(i.sql is None or i.tracked_sql for i in (theirs, ours)) else ours.keys
    wanted = export.test.with_columns(pl.Series(ROW, export.test_places)).select(link)
    try:
        batches = (
            Query(theirs.sql, theirs.tracked_sql).run(tables)
            if theirs.sql
            else tables[main].batches()
        )
        rows = pl.concat(batch.join(wanted, on=link, how="semi") for batch in batches)
    except (TabmillError, pl.exceptions.PolarsError) as error:
        raise CannotScoreError(
            f"the champion's SQL no longer runs ({str(error).splitlines()[0]})"
        ) from None
    rows = rows.unique(link, keep="first", maintain_order=True).with_columns(__found__=True)
    rows = wanted.join(rows, on=link, how="left", maintain_order="left")
    return TestRows(rows, rows["__found__"].is_not_null().to_numpy(), False)


def _in_formats(batch: pl.DataFrame, formats: dict[str, Format]) -> pl.DataFrame:
    for name, format in formats.items():
        values, unfit = format.read(batch[name])
        if unfit is not None and unfit.sum() > len(unfit) / 2:
            raise CannotScoreError(f'the champion cannot read "{name}" as it is now written')
        batch = batch.with_columns(values.alias(name))
    return batch


def _read_otherwise(theirs: Inputs, new: dict[str, Format]) -> dict[str, Format]:
    """The champion's formats for the columns that now have another type or spelling."""
    old = theirs.main_formats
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


def predict(stored: ModelFile, rows: pl.DataFrame) -> Scored:
    output = stored.model.predict_on_all_cores(as_features(rows, stored.manifest.inputs))
    return Scored(output, stored.model.threshold)


def shared_labels(old: Manifest, new: Manifest) -> list[str]:
    return [label for label in new.target.labels if label in old.target.labels]


def contest(
    champion: ModelFile,
    trained_on: pl.DataFrame,
    new: Manifest,
    ours: Scored,
    export: Export,
    test: TestRows,
) -> Contest:
    """Both models on the test rows that are new to the champion and of a class that it knows."""
    old, fair = champion.manifest, test.found.copy()
    if old.split != new.split or export.may_hold_any_row:
        fair &= ~among(test.rows, trained_on, list(old.inputs.features))
    theirs, y = predict(champion, test.rows), new.target.encode(export.test[new.target.column])
    if old.target.labels != new.target.labels:
        shared = shared_labels(old, new)
        theirs, ours = (
            _on_labels(theirs, old.target.labels, shared),
            _on_labels(ours, new.target.labels, shared),
        )
        y = np.array([shared.index(a) if a in shared else -1 for a in new.target.labels])[y]
        fair &= y >= 0
    both = (Scored(each.output[fair], each.threshold) for each in (ours, theirs))
    return Contest(y[fair], export.test[GROUP].to_numpy()[fair], *both)


def among(rows: pl.DataFrame, known: pl.DataFrame, columns: list[str]) -> np.ndarray:
    return Match.between(columns, known, rows).among(rows, known)


def _on_labels(scored: Scored, own: list[str], shared: list[str]) -> Scored:
    """The probabilities given that the class is one that both models know."""
    output = scored.output[:, [own.index(label) for label in shared]] + 1e-12
    threshold = (
        scored.threshold if own == shared else 1 - scored.threshold if len(own) == 2 else 0.5
    )
    return Scored(output / output.sum(axis=1, keepdims=True), threshold)
