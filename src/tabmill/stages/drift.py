"""The `drift` stage."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tabmill.engine.run import Run
from tabmill.errors import listed
from tabmill.evaluate import drift as measuring
from tabmill.files import fingerprint, publish_text
from tabmill.metrics import METRICS, finite
from tabmill.registry.version import TEST, TRAIN
from tabmill.score.inputs import as_features
from tabmill.stages.predictions import PREDICTED
from tabmill.stages.result import Check, Result
from tabmill.table.stride import stride

ALARM = "drift.txt"
"""Holds a mark of the last batch that drifted, for the retraining sensor."""
_REFERENCE_ROWS = 20_000


def drift(run: Run, out: Path) -> Result:
    """How each scored file differs from the training rows, and its live score if it has labels."""
    predictions = run.result("predictions")
    measured = [_measure(run, batch) for batch in predictions.state.get("batches", [])]
    if not measured:
        return Result(
            fingerprint("idle"),
            {"drifted columns": 0},
            checks=[Check("no_drift", True, "No new file was scored.")],
        )
    table = pl.concat(found for found, _ in measured)
    drifted = table.filter("drifted")
    said = "The scored rows look like the training rows."
    if drifted.height:
        said = (
            f"Drift in {listed(drifted['column'].unique(maintain_order=True))}, in "
            f"{listed(drifted['file'].unique(maintain_order=True))}. Check the export, and "
            "retrain if it is right."
        )
        publish_text(run.folder / ALARM, predictions.fingerprint)
    live = [score for _, score in measured if score is not None]
    return Result(
        predictions.fingerprint,
        facts={
            "drifted columns": drifted["column"].n_unique(),
            "largest shift": table["shift"].max(),
            "live_score": live[-1] if live else None,
        },
        tables={"Drift": table},
        checks=[Check("no_drift", not drifted.height, said)],
    )


def _measure(run: Run, batch: dict[str, Any]) -> tuple[pl.DataFrame, float | None]:
    version = run.registry.version(batch["version"])
    manifest, model = version.manifest, run.model(version)
    rows, target = pl.read_parquet(batch["sample"], glob=False), manifest.target
    train, test = (
        as_features(_some(version.rows(side)), manifest.intake) for side in (TRAIN, TEST)
    )
    predicted = rows[PREDICTED].struct.unnest()
    names = [f"probability_{label}" for label in target.labels]
    output = predicted.select(names).to_numpy() if names else predicted["prediction"].to_numpy()
    # Predictions for training rows are too sure of themselves, so the test rows are the reference.
    found = measuring.drift(
        [*train, _summary(model.predict(test))],
        [*as_features(rows, manifest.intake), _summary(output)],
    )
    live = None
    if target.column in rows:
        y = target.encode(rows[target.column])
        if (known := y >= 0 if target.classes else ~np.isnan(y)).any():
            live = finite(METRICS[manifest.metric].score(y[known], output[known], model.threshold))
    return found.insert_column(0, pl.lit(batch["file"]).alias("file")), live


def _some(rows: pl.DataFrame) -> pl.DataFrame:
    return rows[stride(rows.height, _REFERENCE_ROWS)]


def _summary(output: np.ndarray) -> pl.Series:
    if output.ndim == 2 and output.shape[1] > 2:
        return pl.Series("(prediction)", output.argmax(axis=1)).cast(pl.String)
    return pl.Series("(prediction)", output if output.ndim == 1 else output[:, 1])
