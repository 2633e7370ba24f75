"""The `predictions` stage."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from tabmill.errors import TabmillError, counted
from tabmill.files import fingerprint, publishing
from tabmill.fit.executors import map_on
from tabmill.model.manifest import Manifest
from tabmill.notes import Note
from tabmill.project.serving import open_predictor
from tabmill.read.settling import stamp, wait_until_settled
from tabmill.registry.version import Version
from tabmill.score.inputs import as_features
from tabmill.score.predictor import Predictor
from tabmill.stages.inbox import Inbox
from tabmill.stages.job import Job
from tabmill.stages.result import Check, Display, Result
from tabmill.table.stride import stride

PREDICTED = "__predicted__"
_SAMPLE_ROWS = 20_000
_SETTLE_SECONDS = 2


@dataclass(frozen=True)
class ScoredFile:
    file: str
    output: str
    rows: int
    problems: int
    sample: Path
    """Where some of its rows are kept with their predictions, for the `drift` stage."""
    notes: list[Note]


class Predictions(Result):
    files: tuple[ScoredFile, ...] = ()
    version: int | None = None
    output_folder: str | None = None

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.files)

    def display(self) -> Display:
        facts = {
            "rows": self.rows,
            "files": len(self.files),
            "version": self.version,
            "folder": self.output_folder,
        }
        shown = [(each.file, each.rows, each.problems, each.output) for each in self.files]
        return Display(
            facts,
            {"Files": pl.DataFrame(shown, ["file", "rows", "problems", "output"], orient="row")},
        )


def predictions(job: Job, out: Path) -> Predictions:
    """The champion's predictions for each new file that `score` names."""
    inbox = Inbox(job.project, job.name, job.pipeline.score)
    waiting = [file for file in inbox.waiting() if not job.files or str(file) in job.files]
    if not waiting:
        return _idle(True, "No file is waiting. The pipeline's `score` says where to look.")
    if (champion := job.registry.champion) is None:
        return _idle(False, "Files are waiting, and there is no champion to score them.")
    predictor = open_predictor(job.project, champion)
    done: list[ScoredFile] = []
    failures = []
    for file in wait_until_settled(waiting, _SETTLE_SECONDS):
        try:
            done += filter(None, [_score(job, predictor, champion, inbox, file)])
        except TabmillError as error:  # The file keeps waiting, and the others are not held up.
            failures.append(f"{error} It is tried again when it changes, and in each later run.")
    said = " ".join(failures) or f"Scored {counted(len(done), 'file')}."
    return Predictions(
        fingerprint=fingerprint([each.output for each in done]),
        checks=[Check("files_scored", not failures, said)],
        notes=[note.within(each.file) for each in done for note in each.notes],
        files=tuple(done),
        version=champion.number,
        output_folder=str(inbox.folder),
    )


def _idle(fine: bool, why: str) -> Predictions:
    return Predictions(fingerprint=fingerprint(why), checks=[Check("files_scored", fine, why)])


def _score(
    job: Job, predictor: Predictor, champion: Version, inbox: Inbox, file: Path
) -> ScoredFile | None:
    before = stamp(file)
    output = inbox.folder / f"{file.name.partition('.')[0]}-{fingerprint(file)[:8]}.csv"
    kept = inbox.folder / "samples" / f"{output.stem}.parquet"
    if kept.exists():  # The same bytes, touched or copied again.
        inbox.tick_off(before, output)
        return None
    sample, cluster = _Sample(champion.manifest), job.pipeline.cluster
    mapper = partial(map_on, cluster) if cluster else None
    scoring = predictor.predict_file(str(file), output, mapper=mapper, watcher=sample.add)
    if stamp(file) != before:  # It grew while it was read, and will be scored whole later.
        output.unlink()
        return None
    with publishing(kept) as draft:
        pl.concat(sample.batches, how="vertical_relaxed").write_parquet(draft)
    inbox.tick_off(before, output)
    names = job.project.label(file), job.project.label(output)
    return ScoredFile(*names, scoring.rows, scoring.problems, kept, scoring.notes)


class _Sample:
    """Features, labels and predictions of the scored rows, thinner with each batch."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.batches: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame, predicted: pl.DataFrame) -> None:
        target = self._manifest.target.column
        both = as_features(rows, self._manifest.inputs).with_columns(
            predicted.drop("problem", strict=False).to_struct(PREDICTED),
            *([rows[target]] if target in rows else []),
        )
        both = both.filter(predicted["prediction"].is_not_null())
        self.batches.append(both[stride(both.height * (len(self.batches) + 1), _SAMPLE_ROWS)])
