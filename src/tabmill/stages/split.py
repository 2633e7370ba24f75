"""The `split` stage."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.engine.run import Run
from tabmill.files import fingerprint, remove
from tabmill.fit.dataset import TIME, UNIT, Dataset, read_dataset
from tabmill.metrics import choose_metric
from tabmill.model.manifest import Manifest
from tabmill.registry.version import TEST, TRAIN
from tabmill.split import assignment
from tabmill.split.duplicates import Duplicates, with_source_columns
from tabmill.split.ledger import Ledger
from tabmill.split.sampling import rows_that_fit, thin
from tabmill.stages.holdout import rows_of_test_file
from tabmill.stages.raw import formats_of
from tabmill.stages.result import Result
from tabmill.stages.screening import screen_columns
from tabmill.table.parts import ROW, Table, user_columns
from tabmill.table.target import Target, require_enough_rows

TRAIN_MASK = "train_mask.npy"
TEST_ROWS = "test_rows.npy"


def split(run: Run, out: Path) -> Result:
    """Training and test rows, and the columns that the leak screen lets through."""
    valid, pipeline = run.result("validated"), run.pipeline
    table = Table(valid.folder / "valid")
    with run.blaming():
        target, strata, notes = _target(run, table)
        metric = choose_metric(pipeline.metric, target.task)
        same = Duplicates.of(table, [target.column], pipeline.drop, pipeline.key, pipeline.split)
        same.require_telling_key(table)
        units = same.units(table, joined=run.result("raw").state["query"] is not None)
        assigned = _assign(run, table, same, units, strata, out / "origins")
    notes += assigned.notes

    training, testing = assigned.sides == assignment.TRAIN, assigned.sides == assignment.TEST
    train_rows, test_rows, room = int(training.sum()), int(testing.sum()), rows_that_fit(table)
    in_train, sampling = thin(training, strata if target.classes else None, room, pipeline.seed)
    in_test, _ = thin(testing, None, room // 4, pipeline.seed)
    train, test = (_rows(table, mask, units, pipeline.split.time) for mask in (in_train, in_test))
    if isinstance(pipeline.split.test, str):
        file = Table(valid.folder / "test")
        test, said = rows_of_test_file(file.sample(room // 4), train, target, same)
        test_rows, notes = file.height, notes + said
    if train.height < train_rows:
        np.save(out / TRAIN_MASK, np.packbits(training))
        notes.append(
            f"Trained on a seeded sample of {train.height:,} of the {train_rows:,} training rows "
            f"and tested on {test.height:,}, to fit the memory limit (TABMILL_MEMORY)."
        )

    with run.blaming():
        features, excluded, checks = screen_columns(run, train, target, table.height)
    user_columns(train).write_parquet(out / TRAIN)
    user_columns(test).write_parquet(out / TEST)
    np.save(out / TEST_ROWS, test[ROW].to_numpy())
    task = {
        "target": asdict(target),
        "metric": metric.name,
        "features": features,
        "sampling": sampling,
    }
    seen = {"excluded": excluded, "natural": same.natural, "rows": fingerprint(out / TEST_ROWS)}
    reasons = pl.DataFrame(list(excluded.items()), ["column", "reason"], orient="row")
    return Result(
        fingerprint(out / TRAIN, out / TEST, task),
        facts={
            "rows": train_rows + test_rows,
            "training rows": train_rows,
            "test rows": test_rows,
            "task": target.task,
            "features": len(features),
        },
        tables={"Excluded columns": reasons},
        checks=checks,
        notes=notes,
        state=task | seen,
    )


def _target(run: Run, table: Table) -> tuple[Target, np.ndarray, list[str]]:
    pipeline = run.pipeline
    require_enough_rows(table.height)
    counts = table.value_counts(pipeline.target, most=limits.CLASSES + 1)
    format = next(iter(formats_of(run.result("raw")).values())).get(pipeline.target)
    target = Target.of(counts, pipeline.target, pipeline.task, pipeline.positive, format)
    if pipeline.positive is None and (champion := run.registry.champion):
        target = _as_before(target, champion.manifest)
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
    run: Run, table: Table, same: Duplicates, units: np.ndarray, strata: np.ndarray, scratch: Path
) -> assignment.Assignment:
    """The ledger knows a row by its source's columns, so that editing the SQL moves no row."""
    raw, pipeline, origins = run.result("raw"), run.pipeline, table
    if (raw.state["query"] or {}).get("tracked"):
        named = [*pipeline.key, pipeline.split.group, pipeline.split.time]
        source = Table(raw.folder / "sources" / "0")
        origins = with_source_columns(table, source, [*filter(None, dict.fromkeys(named))], scratch)
        same = Duplicates.of(
            origins, raw.state["labels"], pipeline.drop, pipeline.key, pipeline.split
        )
    ledger = Ledger(run.folder / "splits" / fingerprint(pipeline.lineage))
    known = ledger.recall(origins, same)
    assigned = assignment.assign(table, pipeline.split, units, known, strata, pipeline.seed)
    ledger.record(origins, assigned.sides, assigned.sides > known)
    remove(scratch)
    return assigned


def _rows(table: Table, mask: np.ndarray, units: np.ndarray, time: str | None) -> pl.DataFrame:
    rows = pl.concat(table.where(mask), rechunk=True)
    rows = rows.with_columns(pl.Series(UNIT, np.unique(units[mask], return_inverse=True)[1]))
    return rows.with_columns(pl.col(time).to_physical().alias(TIME)) if time else rows


def target_of(split: Result) -> Target:
    return Target(**split.state["target"])


def dataset(split: Result, side: str = TRAIN) -> Dataset:
    sampling = split.state["sampling"] if side == TRAIN else None
    return read_dataset(split.folder / side, split.state["features"], target_of(split), sampling)
