"""The `search` stage."""

import zipfile
from pathlib import Path
from typing import Any

import polars as pl

from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS, shown, unless_nan
from tabmill.model import codec
from tabmill.model.crosses import Crosses
from tabmill.model.fitted import Model
from tabmill.model.formulas import Formulas
from tabmill.model.walking import operations
from tabmill.notes import Note
from tabmill.search import run as searching
from tabmill.stages.job import Job
from tabmill.stages.result import Display, Frame, Result
from tabmill.stages.split import Split

_MODEL, _REFITTED = "model.zip", "refitted.zip"


class Search(Result):
    metric: str
    cv_score: float | None
    folds: int
    label: str
    threshold: float | None
    refitted: bool
    new_entity_score: float | None
    leaderboard: Frame
    made_features: list[str]
    """In words, those that the model uses."""
    best: dict[str, Any]
    """The strongest single candidate, for the diagnoses."""

    def model(self, scored: bool = False) -> Model:
        """With `scored`, the fit that never saw the test rows. Members in skops are not loaded."""
        with zipfile.ZipFile(
            self.folder / (_REFITTED if self.refitted and not scored else _MODEL)
        ) as archive:
            return codec.decode(archive.read)

    def display(self) -> Display:
        facts = {
            "metric": self.metric,
            "cv_score": self.cv_score,
            "folds": self.folds,
            "candidates": self.leaderboard.height,
            "model": self.label,
            "threshold": self.threshold,
            "cv_score for new entities": self.new_entity_score,
        }
        made = {"Made features": pl.DataFrame({"feature": self.made_features})}
        return Display(
            facts, {"Leaderboard": self.leaderboard} | (made if self.made_features else {})
        )


def search(job: Job, out: Path, split: Split) -> Search:
    """Every candidate, cross-validated on the training rows, and the model made of the best."""
    pipeline, metric = job.pipeline, METRICS[split.metric]
    data, every_row = split.train, split.every_training_row if split.is_sample else None
    refitted, on_new = bool(split.time) and not split.from_test_file, None
    with job.blaming(), open_executor(pipeline.cluster) as executor:
        found = searching.search(data, pipeline, metric, executor, _deadline(job), every_row)
        _save(found.model, out / _MODEL)
        notes = found.notes
        if refitted:
            _save(
                searching.with_latest_rows(
                    found, data, split.test, pipeline, metric, executor, every_row
                ),
                out / _REFITTED,
            )
            said = (
                "The scores are of a fit on the earlier rows. The model that serves then learned "
                "the latest rows too."
            )
            notes.append(Note("refitted", said))
        if split.recurring in split.features:
            on_new = searching.score_on_new(
                split.recurring, found.best, data, pipeline, metric, executor
            )
            said = (
                f'The score is for rows whose "{split.recurring}" is known from training. For new '
                "ones, "
                f"cross-validation gives {metric.name} {shown(on_new)}; `split: "
                f"{{group: {split.recurring}}}` trains for those."
            )
            notes.append(Note("new_entities", said, split.recurring))
    return Search(
        notes=notes,
        metric=metric.name,
        cv_score=unless_nan(found.cv_score),
        folds=len(found.fold_scores),
        label=found.label,
        threshold=found.model.threshold if found.model.classes == 2 else None,
        refitted=refitted,
        new_entity_score=unless_nan(on_new),
        leaderboard=found.leaderboard,
        made_features=_made_features(found.model),
        best=found.best.to_json(),
    )


def _made_features(model: Model) -> list[str]:
    made: list[Formulas | Crosses] = [*operations(model, Formulas), *operations(model, Crosses)]
    return list(dict.fromkeys(words for each in made for words in each.describe()["feature"]))


def _deadline(job: Job) -> float | None:
    """When fitting must end, to leave time for storing, evaluating and reporting."""
    budget = job.pipeline.search.budget
    return None if budget is None else job.started + budget - 1.5 - 0.08 * budget


def _save(model: Model, path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in codec.encode(model).items():
            archive.writestr(name, content)
