"""The `split` stage."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.errors import DamagedError
from tabmill.files import fingerprint, scratch
from tabmill.fit.dataset import Dataset, as_dataset
from tabmill.metrics import choose_metric
from tabmill.model.manifest import Manifest
from tabmill.notes import Note
from tabmill.registry.version import TEST_FILE, TRAIN_FILE, data_fingerprint
from tabmill.split.assignment import TEST, TRAIN
from tabmill.split.sampling import rows_that_fit, thin
from tabmill.stages.assigning import Assigned, assign_rows
from tabmill.stages.holdout import rows_of_test_file, with_folds_like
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
    time: str | None
    group: str | None
    recurring: str | None
    """A column of entities that stand among both the training and the test rows."""
    from_test_file: bool
    lineage: str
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
            "time": self.time,
            "group": self.group,
        }
        reasons = pl.DataFrame(list(self.excluded.items()), ["column", "reason"], orient="row")
        return Display(facts, {"Excluded columns": reasons})


def split(job: Job, out: Path, raw: Raw, validated: Validated) -> Split:
    """Training and test rows, and the columns that the leak screen lets through."""
    pipeline, table, champion = job.pipeline, validated.table, _champion(job)
    test_file = validated.test_file if raw.test_file else None
    with job.blaming():
        target, y, notes = _target(job, raw, table, champion)
        metric = choose_metric(pipeline.metric, target.task)
    with scratch(out / "origins") as folder, job.blaming():
        found = assign_rows(job, raw, table, test_file, target, y, champion, folder)
    notes += found.assignment.notes

    training, testing = (found.assignment.subsets == subset for subset in (TRAIN, TEST))
    train_rows, test_rows, room = (
        int(training.sum()),
        int(testing.sum()),
        rows_that_fit(table, found.order),
    )
    in_train, sampling = thin(training, y if target.classes else None, room, found.order)
    in_test, _ = thin(testing, None, room // 4, found.order)
    train, test = (_rows(table, mask, found) for mask in (in_train, in_test))
    if test_file:
        file = _in_own_order(test_file.sample(room // 4))
        test, about_test = rows_of_test_file(file, train, target, found.duplicates)
        train = with_folds_like(test, train, found.duplicates)
        test_rows, notes = test_file.height, notes + about_test
    if train.height < train_rows:
        np.save(out / _TRAIN_MASK, np.packbits(training))
        said = (
            f"Trained on a seeded sample of {train.height:,} of the {train_rows:,} training rows "
            f"and tested on {test.height:,}, to fit the memory limit (TABMILL_MEMORY)."
        )
        notes.append(Note("sampled", said))

    structure = found.structure
    with job.blaming():
        features, excluded, checks = screen_columns(
            pipeline, structure, raw.audit.leaks, train, target, table.height
        )
    np.save(out / _TEST_ROWS, test[ROW].to_numpy())
    train, test = user_columns(train), user_columns(test)
    train.write_parquet(out / TRAIN_FILE)
    test.write_parquet(out / TEST_FILE)
    rows = data_fingerprint(train, test)
    folds = [each[GROUP].to_numpy().tobytes() for each in (train, test)]
    task = asdict(target), metric.name, features, sampling, structure.recurring
    return Split(
        fingerprint=fingerprint(rows, *folds, found.lineage, task),
        checks=checks,
        notes=notes,
        target=target,
        metric=metric.name,
        features=features,
        excluded=excluded,
        training_rows=train_rows,
        test_rows=test_rows,
        sampling=sampling,
        time=structure.time,
        group=structure.group,
        recurring=structure.recurring,
        from_test_file=test_file is not None,
        lineage=found.lineage,
        data_fingerprint=rows,
        ledger_entries=found.ledger_entries,
        natural_repeats=found.duplicates.natural,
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
    return target, y, target.notes(counts, pipeline.task is not None)


def _as_before(target: Target, champion: Manifest) -> Target:
    """The rarer class of two can change as the table grows, and the positive one must not."""
    old = champion.target
    alike = target.task == "binary" and old.column == target.column
    if alike and set(old.labels) == set(target.labels) and not champion.training.get("positive"):
        return replace(target, labels=old.labels)
    return target


def _rows(table: Table, mask: np.ndarray, found: Assigned) -> pl.DataFrame:
    rows = pl.concat(table.where(mask)).with_columns(pl.Series(GROUP, found.groups[mask]))
    if found.times is not None:
        rows = rows.with_columns(found.times.to_physical().filter(mask).alias(TIME))
    rows = _in_own_order(rows)
    _, first, group = np.unique(rows[GROUP].to_numpy(), return_index=True, return_inverse=True)
    return rows.with_columns(pl.Series(GROUP, np.argsort(np.argsort(first))[group]))


def _in_own_order(rows: pl.DataFrame) -> pl.DataFrame:
    """In an order that their values decide, so that the file's has no effect on the model."""
    return rows[
        np.argsort(row_digests(user_columns(rows).drop(GROUP, TIME, strict=False)), kind="stable")
    ]
