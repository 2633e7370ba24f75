"""The `drift` stage."""

from pathlib import Path

import numpy as np
import polars as pl

from tabmill.errors import listed
from tabmill.evaluate import drift as measuring
from tabmill.files import fingerprint, publish_text
from tabmill.metrics import METRICS, unless_nan
from tabmill.registry.version import TEST_FILE, TRAIN_FILE, Version
from tabmill.score.inputs import as_features
from tabmill.stages.job import Job
from tabmill.stages.predictions import PREDICTED, Predictions, ScoredFile
from tabmill.stages.result import Check, Display, Frame, Result
from tabmill.table.stride import stride

ALARM = "drift.txt"
"""Holds a mark of the last batch that drifted, for the retraining sensor."""
_REFERENCE_ROWS = 20_000


class Drift(Result):
    table: Frame | None = None
    live_score: float | None = None

    def display(self) -> Display:
        if self.table is None:
            return Display({"drifted columns": 0})
        facts = {
            "drifted columns": self.table.filter("drifted")["column"].n_unique(),
            "largest shift": self.table["shift"].max(),
            "live_score": self.live_score,
        }
        return Display(facts, {"Drift": self.table})


def drift(job: Job, out: Path, predictions: Predictions) -> Drift:
    """How each scored file differs from the training rows, and its live score if it has labels."""
    if not predictions.files or predictions.version is None:
        return Drift(
            fingerprint=fingerprint("idle"),
            checks=[Check("no_drift", True, "No new file was scored.")],
        )
    version = job.registry.version(predictions.version)
    measured = [_measure(job, version, scored) for scored in predictions.files]
    table = pl.concat(found for found, _ in measured)
    drifted = table.filter("drifted")
    said = "The scored rows look like the training rows."
    if drifted.height:
        said = (
            f"Drift in {listed(drifted['column'].unique(maintain_order=True))}, in "
            f"{listed(drifted['file'].unique(maintain_order=True))}. Check the export, and "
            "retrain if it is right."
        )
        publish_text(job.folder / ALARM, predictions.fingerprint)
    live = [score for _, score in measured if score is not None]
    return Drift(
        fingerprint=predictions.fingerprint,
        checks=[Check("no_drift", not drifted.height, said)],
        table=table,
        live_score=live[-1] if live else None,
    )


def _measure(job: Job, version: Version, scored: ScoredFile) -> tuple[pl.DataFrame, float | None]:
    manifest, model = version.manifest, job.load(version, scored=True).model
    rows, target = pl.read_parquet(scored.sample, glob=False), manifest.target
    train, test = (
        as_features(_some(version.rows(file)), manifest.inputs) for file in (TRAIN_FILE, TEST_FILE)
    )
    predicted = rows[PREDICTED].struct.unnest()
    names = [f"probability_{label}" for label in target.labels]
    output = predicted.select(names).to_numpy() if names else predicted["prediction"].to_numpy()
    # Predictions for training rows are too sure of themselves, so the test rows are the reference.
    found = measuring.drift(
        [*train, _summary(model.predict(test))],
        [*as_features(rows, manifest.inputs), _summary(output)],
    )
    live = None
    if target.column in rows:
        y = target.encode(rows[target.column])
        if (known := y >= 0 if target.classes else ~np.isnan(y)).any():
            live = unless_nan(
                METRICS[manifest.metric].score(y[known], output[known], model.threshold)
            )
    return found.insert_column(0, pl.lit(scored.file).alias("file")), live


def _some(rows: pl.DataFrame) -> pl.DataFrame:
    return rows[stride(rows.height, _REFERENCE_ROWS)]


def _summary(output: np.ndarray) -> pl.Series:
    if output.ndim == 2 and output.shape[1] > 2:
        return pl.Series("(prediction)", output.argmax(axis=1)).cast(pl.String)
    return pl.Series("(prediction)", output if output.ndim == 1 else output[:, 1])
