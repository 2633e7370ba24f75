"""The `split` stage."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.errors import DamagedError
from tabmill.files import as_typed, fingerprint, remove
from tabmill.fit.dataset import Dataset, as_dataset
from tabmill.metrics import choose_metric
from tabmill.model.manifest import Manifest
from tabmill.notes import Note
from tabmill.registry.version import TEST_FILE, TRAIN_FILE, data_fingerprint
from tabmill.split.assignment import TEST, TRAIN, Assignment, Priorities, assign, priorities
from tabmill.split.duplicates import Duplicates, connected, linked, with_source_columns
from tabmill.split.ledger import Ledger
from tabmill.split.sampling import rows_that_fit, thin
from tabmill.stages.holdout import rows_of_test_file
from tabmill.stages.job import Job
from tabmill.stages.raw import Raw
from tabmill.stages.result import Display, Result
from tabmill.stages.screening import screen_columns
from tabmill.stages.validated import Validated
from tabmill.table.digests import row_digests
from tabmill.table.parts import GROUP, ROW, TIME, Table, user_columns
from tabmill.table.target import Target, require_enough_rows

_TRAIN_MASK, _TEST_ROWS = "train_mask.npy", "test_rows.npy"


class Split(Result):
    target: Target
    metric: str
    features: list[str]
    excluded: dict[str, str]
    training_rows: int
    test_rows: int
    sampling: list[float] | None
    data_fingerprint: str
    ledger_entries: int
    natural_repeats: bool
    valid_folder: Path
    places_fingerprint: str
    """Of where the test rows stand in the source, which changes when it is reordered."""

    def rows(self, file: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / file, glob=False)

    @cached_property
    def train(self) -> Dataset:
        return as_dataset(self.rows(TRAIN_FILE), self.features, self.target, self.sampling)

    @cached_property
    def test(self) -> Dataset:
        return as_dataset(self.rows(TEST_FILE), self.features, self.target)

    @property
    def test_places(self) -> np.ndarray:
        """Each test row's position in its source."""
        return np.asarray(np.load(self.folder / _TEST_ROWS))

    @property
    def is_sample(self) -> bool:
        return (self.folder / _TRAIN_MASK).exists()

    def every_training_row(self) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        """In batches, where `train` is only a sample."""
        mask = np.unpackbits(np.load(self.folder / _TRAIN_MASK)).view(bool)
        for batch in Table(self.valid_folder).where(mask):
            yield batch.select(self.features), self.target.encode(batch[self.target.column])

    def display(self) -> Display:
        facts = {
            "rows": self.training_rows + self.test_rows,
            "training rows": self.training_rows,
            "test rows": self.test_rows,
            "task": self.target.task,
            "features": len(self.features),
        }
        reasons = pl.DataFrame(list(self.excluded.items()), ["column", "reason"], orient="row")
        return Display(facts, {"Excluded columns": reasons})


def split(job: Job, out: Path, raw: Raw, validated: Validated) -> Split:
    """Training and test rows, and the columns that the leak screen lets through."""
    pipeline, table, champion = job.pipeline, validated.table, _champion(job)
    ledger = Ledger(job.folder / "splits" / fingerprint(pipeline.lineage))
    notes = _about_loss(ledger, champion) if champion and champion.split == pipeline.lineage else []
    ledger.require_whole()
    with job.blaming():
        target, strata, about_target = _target(job, raw, table, champion)
        metric = choose_metric(pipeline.metric, target.task)
        duplicates = Duplicates.of(
            table, [target.column], pipeline.drop, pipeline.key, pipeline.split
        )
        duplicates.require_telling_key(table)
        order = priorities(table, pipeline.seed, duplicates.natural)
        assigned, groups = _assign(job, raw, ledger, table, duplicates, strata, order, out)
    notes += about_target + assigned.notes

    training, testing = assigned.subsets == TRAIN, assigned.subsets == TEST
    train_rows, test_rows, room = (
        int(training.sum()),
        int(testing.sum()),
        rows_that_fit(table, order),
    )
    in_train, sampling = thin(training, strata if target.classes else None, room, order)
    in_test, _ = thin(testing, None, room // 4, order)
    train, test = (_rows(table, mask, groups, pipeline.split.time) for mask in (in_train, in_test))
    if isinstance(pipeline.split.test, str):
        file = _in_own_order(validated.test_file.sample(room // 4))
        test, about_test = rows_of_test_file(file, train, target, duplicates)
        test_rows, notes = validated.test_file.height, notes + about_test
    if train.height < train_rows:
        np.save(out / _TRAIN_MASK, np.packbits(training))
        said = (
            f"Trained on a seeded sample of {train.height:,} of the {train_rows:,} training rows "
            f"and tested on {test.height:,}, to fit the memory limit (TABMILL_MEMORY)."
        )
        notes.append(Note("sampled", said))

    with job.blaming():
        features, excluded, checks = screen_columns(
            pipeline, raw.audit.leaks, train, target, table.height
        )
    np.save(out / _TEST_ROWS, test[ROW].to_numpy())
    train, test = user_columns(train), user_columns(test)
    train.write_parquet(out / TRAIN_FILE)
    test.write_parquet(out / TEST_FILE)
    rows = data_fingerprint(train, test)
    folds = [each[GROUP].to_numpy().tobytes() for each in (train, test)]
    return Split(
        fingerprint=fingerprint(
            rows, *folds, pipeline.lineage, asdict(target), metric.name, features, sampling
        ),
        checks=checks,
        notes=notes,
        target=target,
        metric=metric.name,
        features=features,
        excluded=excluded,
        training_rows=train_rows,
        test_rows=test_rows,
        sampling=sampling,
        data_fingerprint=rows,
        ledger_entries=len(ledger.entries),
        natural_repeats=duplicates.natural,
        valid_folder=table.folder,
        places_fingerprint=fingerprint(out / _TEST_ROWS),
    )


def _champion(job: Job) -> Manifest | None:
    """A damaged one is for the gate to deal with."""
    champion = job.registry.champion
    try:
        return champion.manifest if champion else None
    except DamagedError:
        return None


def _about_loss(ledger: Ledger, champion: Manifest) -> list[Note]:
    if len(ledger.entries) >= max(1, champion.ledger_entries):
        return []
    said = (
        f"{as_typed(ledger.folder)} has lost its record of which rows were trained on, so those "
        "rows are assigned anew. Restore it from a backup to keep the old test rows."
    )
    return [Note("ledger_lost", said)]


def _target(
    job: Job, raw: Raw, table: Table, champion: Manifest | None
) -> tuple[Target, np.ndarray, list[Note]]:
    pipeline = job.pipeline
    require_enough_rows(table.height)
    counts = table.value_counts(pipeline.target, most=limits.CLASSES + 1)
    format = raw.main_formats.get(pipeline.target)
    target = Target.of(counts, pipeline.target, pipeline.task, pipeline.positive, format)
    if pipeline.positive is None and champion:
        target = _as_before(target, champion)
    pipeline.require_fit_for(target.classes)
    y = np.concatenate([target.encode(b.to_series()) for b in table.batches([pipeline.target])])
    return target, target.strata(y), target.notes(counts, pipeline.task is not None)


def _as_before(target: Target, champion: Manifest) -> Target:
    """The rarer class of two can change as the table grows, and the positive one must not."""
    old = champion.target
    alike = target.task == "binary" and old.column == target.column
    if alike and set(old.labels) == set(target.labels) and not champion.training.get("positive"):
        return replace(target, labels=old.labels)
    return target


def _assign(
    job: Job,
    raw: Raw,
    ledger: Ledger,
    table: Table,
    duplicates: Duplicates,
    strata: np.ndarray,
    order: Priorities,
    out: Path,
) -> tuple[Assignment, np.ndarray]:
    """The ledger knows a row by its source's columns, so that editing the SQL moves no row."""
    pipeline, origins, links = job.pipeline, table, duplicates.links(table)
    if raw.audit.query and raw.audit.query.tracked:
        named = [
            *filter(None, dict.fromkeys([*pipeline.key, pipeline.split.group, pipeline.split.time]))
        ]
        origins = with_source_columns(
            table, next(iter(raw.sources.values())), named, out / "origins"
        )
        duplicates = Duplicates.of(
            origins, raw.audit.labels, pipeline.drop, pipeline.key, pipeline.split
        )
        # A join makes several rows of one. And rows that the ledger cannot tell apart must stay
        # together, or the next run would move them.
        links += [linked(table, [ROW]), *duplicates.links(origins)]
    groups, known = connected(links, table.height), ledger.recall(origins, duplicates)
    assigned = assign(table, pipeline.split, groups, known, strata, order)
    ledger.record(origins, assigned.subsets, assigned.subsets > known)
    remove(out / "origins")
    return assigned, groups


def _rows(table: Table, mask: np.ndarray, groups: np.ndarray, time: str | None) -> pl.DataFrame:
    rows = _in_own_order(pl.concat(table.where(mask)).with_columns(pl.Series(GROUP, groups[mask])))
    _, first, group = np.unique(rows[GROUP].to_numpy(), return_index=True, return_inverse=True)
    rows = rows.with_columns(pl.Series(GROUP, np.argsort(np.argsort(first))[group]))
    return rows.with_columns(pl.col(time).to_physical().alias(TIME)) if time else rows


def _in_own_order(rows: pl.DataFrame) -> pl.DataFrame:
    """In an order that their values decide, so that the file's has no effect on the model."""
    return rows[
        np.argsort(row_digests(user_columns(rows).drop(GROUP, strict=False)), kind="stable")
    ]
