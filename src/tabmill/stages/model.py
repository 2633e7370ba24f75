"""The `model` stage."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import polars as pl

from tabmill.errors import DamagedError
from tabmill.evaluate.scores import baseline_of
from tabmill.files import fingerprint
from tabmill.model.file import ModelFile
from tabmill.model.manifest import Inputs, Manifest
from tabmill.model.probe import Probe
from tabmill.model.scikit import Scikit, UnavailableError
from tabmill.model.walking import operations, without_texts
from tabmill.prepare.automatic import is_text
from tabmill.prepare.parsing import Units
from tabmill.registry.version import MODEL_FILE, SCORED_FILE, TEST_FILE, TRAIN_FILE, Version
from tabmill.score.magnitudes import magnitudes
from tabmill.search.options import chosen_options
from tabmill.sql.audit import mentions
from tabmill.stages.job import Job
from tabmill.stages.raw import Raw
from tabmill.stages.result import Display, Result
from tabmill.stages.search import Search
from tabmill.stages.split import Split
from tabmill.stages.validated import Validated
from tabmill.table.formats import type_of

_MOST_LEVELS = 10_000
_LIBRARIES = ("tabmill", "scikit-learn", "lightgbm", "numpy", "polars", "onnxruntime", "skops")


class Stored(Result):
    version: int
    label: str
    cv_score: float | None
    threshold: float | None
    file: Path
    megabytes: float

    def display(self) -> Display:
        facts = {
            "version": self.version,
            "model": self.label,
            "megabytes": self.megabytes,
            "stored at": str(self.file.parent),
        }
        return Display(facts)


def model(
    job: Job, out: Path, raw: Raw, validated: Validated, split: Split, search: Search
) -> Stored:
    """A stored version: one file with the model and all that it needs to read raw rows."""
    manifest = _manifest(job, raw, validated, split, search)
    version = _made_before(job, manifest) or _add(job, manifest, split, search)
    manifest = job.load(version).manifest
    return Stored(
        fingerprint=fingerprint(split.fingerprint, version.number, manifest.created),
        version=version.number,
        label=manifest.label,
        cv_score=manifest.cv_score,
        threshold=manifest.threshold,
        file=version.model_path,
        megabytes=round(version.model_path.stat().st_size / 1e6, 2),
    )


def _made_before(job: Job, wanted: Manifest) -> Version | None:
    """A version from the same rows, pipeline and code, unless it can no longer be used."""
    for version in reversed(job.registry.versions()):
        with suppress(DamagedError, UnavailableError):
            if (
                _origin(version.manifest) == _origin(wanted)
                and version.data_fingerprint == wanted.data_fingerprint
            ):
                job.load(version)
                return version
    return None


def _origin(manifest: Manifest) -> object:
    inputs = manifest.inputs
    reading = inputs.sql, inputs.keys, inputs.options, list(inputs.features)
    return (
        chosen_options(manifest.training),
        manifest.code,
        manifest.split,
        manifest.target,
        reading,
    )


def _add(job: Job, manifest: Manifest, split: Split, search: Search) -> Version:
    files = {MODEL_FILE: search.model()} | (
        {SCORED_FILE: search.model(scored=True)} if search.refitted else {}
    )
    with job.blaming():
        for member in operations(list(files.values()), Scikit):
            member.load(job.trust)
    with job.registry.adding() as (number, folder):
        for file, found in files.items():
            fitted = without_texts(found, manifest.inputs.levels)
            probe = Probe.of(fitted, manifest.inputs, split.train.frame)
            ModelFile(replace(manifest, version=number), fitted, probe).write(folder / file)
        for file in manifest.row_files:
            shutil.copyfile(split.folder / file, folder / file)
    return job.registry.version(number)


def _manifest(job: Job, raw: Raw, validated: Validated, split: Split, search: Search) -> Manifest:
    pipeline, data, rules = job.pipeline, split.train, validated.rules
    own_rules = {name: each for name, each in rules.columns.items() if name in split.features}
    return Manifest(
        name=job.name,
        version=0,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        libraries={name: metadata.version(name) for name in _LIBRARIES},
        pipeline=pipeline.shareable(),
        training=json.loads(json.dumps(pipeline.training)),
        code=job.code,
        data_fingerprint=split.data_fingerprint,
        row_files={file: fingerprint(split.folder / file) for file in (TRAIN_FILE, TEST_FILE)},
        split=split.lineage,
        time=split.time,
        group=split.group,
        rows=split.training_rows + split.test_rows,
        refitted=search.refitted,
        ledger_entries=split.ledger_entries,
        inputs=_inputs(
            job,
            raw,
            data.followed_by(split.test).frame if search.refitted else data.frame,
            split.time,
        ).discreet(raw.rows_read),
        rules=replace(rules, columns=own_rules),
        target=split.target,
        threshold=search.threshold,
        metric=split.metric,
        label=search.label,
        cv_score=search.cv_score,
        baseline=baseline_of(
            data.y, data.classes, None if data.sampling is None else 1 / data.sampling
        ),
        sampling=split.sampling,
    )


def _inputs(job: Job, raw: Raw, features: pl.DataFrame, time: str | None) -> Inputs:
    query, labels = raw.audit.query, raw.audit.labels
    read_by_sql = [
        c for c in raw.main_formats if query and mentions(query.text, c) and c not in labels
    ]
    categories = [
        column
        for column in features
        if column.dtype == pl.String
        and column.n_unique() <= _MOST_LEVELS
        and not is_text(column)
        and not Units().suits(column)
    ]
    return Inputs(
        raw.formats,
        job.pipeline.main_source.carried_options,
        query.text if query else None,
        query.tracked if query else None,
        needs=[c for c in raw.main_formats if c in features or c in read_by_sql],
        labels=labels,
        keys=job.pipeline.key,
        features={column.name: type_of(column.dtype) for column in features},
        levels={column.name: sorted(column.drop_nulls().unique()) for column in categories},
        complete=[column.name for column in features if not column.has_nulls()],
        magnitudes=magnitudes(features.drop(time or [], strict=False)),
        together={name: rows for name, rows in raw.audit.together.items() if name in features},
    )
