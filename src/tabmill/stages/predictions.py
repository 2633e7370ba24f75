"""The `predictions` stage."""

from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from tabmill.engine.run import Run
from tabmill.errors import TabmillError, counted
from tabmill.files import fingerprint, publishing
from tabmill.model.manifest import Manifest
from tabmill.registry.version import Version
from tabmill.score.inputs import as_features
from tabmill.score.predictor import Predictor
from tabmill.stages.inbox import Inbox
from tabmill.stages.result import Check, Result

PREDICTED = "__predicted__"
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class ScoredFile:
    file: str
    output: str
    rows: int
    problems: int
    version: int
    sample: str
    """Where some of its rows are kept with their predictions, for the `drift` stage."""
    notes: list[str]


def predictions(run: Run, out: Path) -> Result:
    """The champion's predictions for each new file that `score` names."""
    inbox, champion = Inbox(run.project, run.name, run.pipeline.score), run.registry.champion
    chosen = run.overrides.files
    waiting = [file for file in inbox.waiting() if not chosen or str(file) in chosen]
    if not waiting:
        return _idle(True, "No file is waiting. The pipeline's `score` says where to look.")
    if champion is None:
        return _idle(False, "Files are waiting, and there is no champion to score them.")
    predictor = Predictor(run.project, run.name, champion)
    done: list[ScoredFile] = []
    failures = []
    for file in inbox.settled(waiting):
        try:
            done += filter(None, [_score(run, predictor, champion, inbox, file)])
        except TabmillError as error:  # The file keeps waiting, and the others are not held up.
            failures.append(f"{error} It is tried again when it changes, and in each later run.")
    shown = [(each.file, each.rows, each.problems, each.output) for each in done]
    said = " ".join(failures) or f"Scored {counted(len(done), 'file')}."
    return Result(
        fingerprint(shown),
        facts={
            "rows": sum(each.rows for each in done),
            "files": len(done),
            "version": champion.number,
            "folder": str(inbox.folder),
        },
        tables={"Files": pl.DataFrame(shown, ["file", "rows", "problems", "output"], orient="row")},
        checks=[Check("files_scored", not failures, said)],
        notes=[f"{each.file}: {note}" for each in done for note in each.notes],
        state={"batches": list(map(asdict, done))},
    )


def _idle(fine: bool, why: str) -> Result:
    checks = [Check("files_scored", fine, why)]
    return Result(fingerprint(why), {"rows": 0, "files": 0}, checks=checks)


def _score(
    run: Run, predictor: Predictor, champion: Version, inbox: Inbox, file: Path
) -> ScoredFile | None:
    mark = inbox.mark(file)
    output = inbox.folder / f"{file.name.partition('.')[0]}-{fingerprint(file)[:8]}.csv"
    kept = inbox.folder / "samples" / f"{output.stem}.parquet"
    if kept.exists():  # The same bytes, touched or copied again.
        inbox.tick_off(mark, output)
        return None
    sample = _Sample(champion.manifest)
    scoring = predictor.predict_file(
        str(file), output, cluster=run.pipeline.cluster, watcher=sample.add
    )
    if inbox.mark(file) != mark:  # It grew while it was read, and will be scored whole later.
        output.unlink()
        return None
    with publishing(kept) as draft:
        pl.concat(sample.batches, how="vertical_relaxed").write_parquet(draft)
    inbox.tick_off(mark, output)
    names = run.project.label(file), run.project.label(output)
    counts = scoring.rows, scoring.problems
    return ScoredFile(*names, *counts, champion.number, str(kept), scoring.notes)


class _Sample:
    """Features, labels and predictions of the scored rows, thinner with each batch."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.batches: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame, predicted: pl.DataFrame) -> None:
        target = self._manifest.target.column
        both = as_features(rows, self._manifest.intake).with_columns(
            predicted.drop("problem", strict=False).to_struct(PREDICTED),
            *([rows[target]] if target in rows else []),
        )
        both = both.filter(predicted["prediction"].is_not_null())
        step = both.height * (len(self.batches) + 1) // _SAMPLE_ROWS
        self.batches.append(both.gather_every(max(1, step)))
