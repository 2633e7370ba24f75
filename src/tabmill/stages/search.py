"""The `search` stage."""

import zipfile
from pathlib import Path
from typing import Any

from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS, unless_nan
from tabmill.model import codec
from tabmill.model.fitted import Model
from tabmill.search import run as searching
from tabmill.stages.job import Job
from tabmill.stages.result import Display, Frame, Result
from tabmill.stages.split import Split

_MODEL = "model.zip"


class Search(Result):
    metric: str
    cv_score: float | None
    folds: int
    label: str
    threshold: float | None
    leaderboard: Frame
    best: dict[str, Any]
    """The strongest single candidate, for the diagnoses."""

    def model(self) -> Model:
        """Members that skops stored are not loaded."""
        with zipfile.ZipFile(self.folder / _MODEL) as archive:
            return codec.decode(archive.read)

    def display(self) -> Display:
        facts = {
            "metric": self.metric,
            "cv_score": self.cv_score,
            "folds": self.folds,
            "candidates": self.leaderboard.height,
            "model": self.label,
            "threshold": self.threshold,
        }
        return Display(facts, {"Leaderboard": self.leaderboard})


def search(job: Job, out: Path, split: Split) -> Search:
    """Every candidate, cross-validated on the training rows, and the model made of the best."""
    pipeline, metric = job.pipeline, METRICS[split.metric]
    every_row = split.every_training_row() if split.is_sample else None
    with job.blaming(), open_executor(pipeline.cluster) as executor:
        found = searching.search(split.train, pipeline, metric, executor, _deadline(job), every_row)
    with zipfile.ZipFile(out / _MODEL, "w") as archive:
        for name, content in codec.encode(found.model).items():
            archive.writestr(name, content)
    return Search(
        notes=found.notes,
        metric=metric.name,
        cv_score=unless_nan(found.cv_score),
        folds=len(found.fold_scores),
        label=found.label,
        threshold=found.model.threshold if found.model.classes == 2 else None,
        leaderboard=found.leaderboard,
        best=found.best.to_json(),
    )


def _deadline(job: Job) -> float | None:
    """When fitting must end, to leave time for storing, evaluating and reporting."""
    budget = job.pipeline.search.budget
    return None if budget is None else job.started + budget - 1.5 - 0.08 * budget
