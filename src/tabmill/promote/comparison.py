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
from tabmill.promote.linking import link
from tabmill.score.inputs import as_features
from tabmill.sql.query import Query
from tabmill.table.formats import Format
from tabmill.table.hashes import among, frame_hashes
from tabmill.table.parts import GROUP, ROW, Table


class CannotScoreError(Exception):
    """The champion cannot read this export. The message says why."""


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
    natural_repeats: bool
    """Whether equal rows are chance, and not one row met again."""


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
    keys = [ROW] if all(i.sql is None or i.tracked_sql for i in (theirs, ours)) else ours.keys
    wanted = export.test.with_columns(pl.Series(ROW, export.test_places)).select(keys)
    try:
        batches = (
            Query(theirs.sql, theirs.tracked_sql).run(tables)
            if theirs.sql
            else tables[main].batches()
        )
        rows = pl.concat(batch.join(wanted, on=keys, how="semi") for batch in batches)
    except (TabmillError, pl.exceptions.PolarsError) as error:
        raise CannotScoreError(
            f"the champion's SQL no longer runs ({str(error).splitlines()[0]})"
        ) from None
    rows = rows.unique(keys, keep="first", maintain_order=True).with_columns(__found__=True)
    rows = wanted.join(rows, on=keys, how="left", maintain_order="left")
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


def unlearned(
    old: Manifest, trained_on: pl.DataFrame, new: Manifest, export: Export, test: TestRows
) -> np.ndarray:
    """Marks the test rows whose row, group and period the champion's scored fit never learned."""
    fair, rows = test.found.copy(), export.test
    if not export.natural_repeats:
        columns, keys = (
            [*old.inputs.features, old.target.column],
            [] if new.time else old.inputs.keys,
        )
        fair &= link(test.rows, trained_on, columns, keys) < 0
    if new.group and new.group in trained_on:
        fair &= ~among(*(frame_hashes(each[[new.group]]) for each in (rows, trained_on)))
    if new.time and new.time in trained_on and trained_on[new.time].dtype == rows[new.time].dtype:
        fair &= (rows[new.time] > trained_on[new.time].max()).fill_null(False).to_numpy()
    return fair


def contest(
    new: Manifest, ours: Scored, old: Manifest, theirs: Scored, rows: pl.DataFrame, fair: np.ndarray
) -> Contest:
    """Both models on the `fair` rows of a class that both know."""
    y = new.target.encode(rows[new.target.column])
    if old.target.labels != new.target.labels:
        shared = shared_labels(old, new)
        theirs, ours = (
            _on_labels(theirs, old.target.labels, shared),
            _on_labels(ours, new.target.labels, shared),
        )
        y = np.array([*(shared.index(a) if a in shared else -1 for a in new.target.labels), -1])[y]
        fair = fair & (y >= 0)
    both = (Scored(each.output[fair], each.threshold) for each in (ours, theirs))
    return Contest(y[fair], rows[GROUP].to_numpy()[fair], *both)


def _on_labels(scored: Scored, own: list[str], shared: list[str]) -> Scored:
    """The probabilities given that the class is one that both models know."""
    output = scored.output[:, [own.index(label) for label in shared]] + 1e-12
    threshold = (
        scored.threshold if own == shared else 1 - scored.threshold if len(own) == 2 else 0.5
    )
    return Scored(output / output.sum(axis=1, keepdims=True), threshold)
