"""The `search` stage."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.engine.run import Run
from tabmill.fit.executors import open_executor
from tabmill.fit.streaming import learn_from_every_row
from tabmill.metrics import METRICS, finite
from tabmill.model.manifest import installed_libraries
from tabmill.registry.version import MODEL, PROBE, write_probe
from tabmill.search import run as searching
from tabmill.search.storage import save_model
from tabmill.stages.result import Result
from tabmill.stages.split import TRAIN_MASK, dataset, target_of
from tabmill.table.parts import Table


def search(run: Run, out: Path) -> Result:
    """Every candidate, cross-validated on the training rows, and the model made of the best."""
    split, pipeline = run.result("split"), run.pipeline
    data, metric = dataset(split), METRICS[split.state["metric"]]
    with run.blaming(), open_executor(pipeline.cluster) as executor:
        found = searching.search(data, pipeline, metric, executor, _deadline(run))
    notes = found.notes
    if (split.folder / TRAIN_MASK).exists() and (
        seen := learn_from_every_row(found.model, _every_row(run), pipeline.seed)
    ):
        notes.append(f"The sgd model then learned from all {seen:,} training rows, in batches.")
    save_model(found.model, out / MODEL)
    write_probe(found.model, data.frame, out / PROBE)
    facts = {
        "metric": metric.name,
        "cv_score": finite(found.cv_score),
        "folds": len(found.fold_scores),
        "candidates": found.leaderboard.height,
        "model": found.label,
    }
    return Result(
        facts=facts | ({"threshold": found.model.threshold} if data.classes == 2 else {}),
        tables={"Leaderboard": found.leaderboard},
        notes=notes,
        state={"best": found.best.to_json(), "libraries": installed_libraries()},
    )


def _deadline(run: Run) -> float | None:
    """When fitting must end, to leave time for storing, evaluating and reporting."""
    budget = run.pipeline.search.budget
    return None if budget is None else run.started + budget - 1.5 - 0.08 * budget


def _every_row(run: Run) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
    split, table = run.result("split"), Table(run.result("validated").folder / "valid")
    target = target_of(split)
    for batch in table.where(np.unpackbits(np.load(split.folder / TRAIN_MASK)).view(bool)):
        yield batch.select(split.state["features"]), target.encode(batch[target.column])
