"""The `model` stage."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.engine.run import Run
from tabmill.evaluate.scores import baseline_of
from tabmill.files import fingerprint
from tabmill.model.manifest import Inputs, Manifest
from tabmill.prepare.automatic import is_text
from tabmill.prepare.parsing import Units
from tabmill.registry.version import MANIFEST, MODEL, PROBE, TEST, TRAIN, Version
from tabmill.sql.audit import mentions
from tabmill.stages.raw import formats_of
from tabmill.stages.result import Result
from tabmill.stages.split import dataset, target_of
from tabmill.table.formats import type_of

_MOST_LEVELS = 10_000


def model(run: Run, out: Path) -> Result:
    """A stored version: the model with all that it needs to read raw rows, or to be rebuilt."""
    search, split, registry = run.result("search"), run.result("split"), run.registry
    data, pipeline = dataset(split), run.pipeline
    intake = _intake(run, data.frame)
    identity = fingerprint(
        split.fingerprint, pipeline.training, intake.sql, intake.keys, intake.options
    )
    if registry.find(identity) is None:
        manifest = Manifest(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            fingerprint=identity,
            data_fingerprint=split.fingerprint,
            libraries=search.state["libraries"],
            pipeline=pipeline.shareable(),
            training=pipeline.training,
            split=pipeline.lineage,
            intake=intake,
            target=target_of(split),
            metric=split.state["metric"],
            label=search.facts["model"],
            cv_score=np.nan if search.facts["cv_score"] is None else search.facts["cv_score"],
            baseline=baseline_of(
                data.y, data.classes, None if data.sampling is None else 1 / data.sampling
            ),
            sampling=split.state["sampling"],
        )
        with registry.adding() as folder:
            (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
            for origin, file in [(search, MODEL), (search, PROBE), (split, TRAIN), (split, TEST)]:
                shutil.copyfile(origin.folder / file, folder / file)
    version = registry.find(identity)
    assert version
    size = (version.folder / MODEL).stat().st_size / 1e6
    return Result(
        fingerprint(identity, version.number, version.manifest.created),
        facts={
            "version": version.number,
            "model": version.manifest.label,
            "megabytes": round(size, 2),
            "stored at": str(version.folder),
        },
    )


def _intake(run: Run, features: pl.DataFrame) -> Inputs:
    raw, pipeline = run.result("raw"), run.pipeline
    formats, query, labels = formats_of(raw), raw.state["query"] or {}, raw.state["labels"]
    source_columns = next(iter(formats.values()))
    read_by_sql = [
        c for c in source_columns if query and mentions(query["text"], c) and c not in labels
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
        formats,
        pipeline.main_source.carried_options,
        query.get("text"),
        query.get("tracked"),
        needs=[c for c in source_columns if c in features or c in read_by_sql],
        labels=labels,
        keys=pipeline.key,
        features={column.name: type_of(column.dtype) for column in features},
        levels={column.name: sorted(column.drop_nulls().unique()) for column in categories},
        complete=[column.name for column in features if not column.has_nulls()],
    )


def version_of(run: Run) -> Version:
    return run.registry.version(run.result("model").facts["version"])
