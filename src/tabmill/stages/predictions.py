"""The `predictions` stage."""

import json
import time
from pathlib import Path
from typing import Any

import polars as pl

from tabmill.data.source import Source
from tabmill.errors import TabmillError, counted
from tabmill.files import fingerprint, publish_text, publishing
from tabmill.project.project import Project
from tabmill.registry.version import Version
from tabmill.stages.intake import as_features
from tabmill.stages.predictor import Predictor
from tabmill.stages.result import Check, Result
from tabmill.stages.run import Run

_SETTLE_SECONDS = 2
_SAMPLE_ROWS = 20_000
PREDICTED = "__predicted__"


class Inbox:
    """The files that `score:` names. A receipt marks each one that has been dealt with."""

    def __init__(self, project: Project, name: str, pattern: str | None) -> None:
        self._root, self._pattern = project.root, pattern
        self.folder = project.folder(name) / "predictions"

    def receipt(self, file: Path) -> Path:
        stat = file.stat()
        return (
            self.folder
            / "receipts"
            / f"{fingerprint(file.name, stat.st_size, stat.st_mtime_ns, file.parent.name)}.json"
        )

    def waiting(self) -> list[Path]:
        files = Source(path=self._pattern).matches(self._root) if self._pattern else []
        return [
            f for f in files if not f.is_relative_to(self.folder) and not self.receipt(f).exists()
        ]


def predictions(run: Run, out: Path) -> Result:
    """The champion's predictions for each new file that `score` names."""
    inbox, champion = Inbox(run.project, run.name, run.pipeline.score), run.registry.champion
    waiting = [
        f for f in inbox.waiting() if not run.overrides.files or str(f) in run.overrides.files
    ]
    if champion is None or not waiting:
        idle = (
            "there is no champion"
            if waiting
            else "no new file"
            if run.pipeline.score
            else "the pipeline has no `score`"
        )
        return Result(
            fingerprint(idle),
            {"rows": 0, "files": 0, "idle": idle},
            checks=[Check("files_scored", not waiting, f"Nothing was scored: {idle}.")],
        )
    predictor = Predictor(run.project, run.name, champion)
    batches = [
        batch
        for file in _settled(waiting, inbox)
        if (batch := _score(run, predictor, champion, inbox, file))
    ]
    failed = [str(batch["error"]) for batch in batches if batch["error"]]
    done = [batch for batch in batches if not batch["error"]]
    said = (
        " ".join(failed) + " Save a mended file to have it scored."
        if failed
        else f"Scored {counted(len(done), 'file')}."
    )
    shown = ["file", "rows", "problems", "output"]
    return Result(
        fingerprint(batches),
        facts={
            "rows": sum(b["rows"] for b in done),
            "files": len(done),
            "version": champion.number,
            "folder": str(inbox.folder),
        },
        tables={
            "Files": pl.DataFrame([[b[key] for key in shown] for b in done], shown, orient="row")
        },
        checks=[Check("files_scored", not failed, said)],
        notes=[f"{b['file']}: {note}" for b in done for note in b["notes"]],
        state={"batches": done},
    )


def _settled(files: list[Path], inbox: Inbox) -> list[Path]:
    """Those that are not still being written."""
    receipts = {file: inbox.receipt(file) for file in files}
    youngest = max(file.stat().st_mtime for file in files)
    time.sleep(min(_SETTLE_SECONDS, max(0, youngest + _SETTLE_SECONDS - time.time())))
    return [file for file in files if file.exists() and inbox.receipt(file) == receipts[file]]


def _score(
    run: Run, predictor: Predictor, champion: Version, inbox: Inbox, file: Path
) -> dict[str, Any] | None:
    receipt, content = inbox.receipt(file), fingerprint(file)
    output = inbox.folder / f"{file.name.partition('.')[0]}-{content[:8]}.csv"
    sample = inbox.folder / "samples" / f"{output.stem}.parquet"
    batch: dict[str, Any] = {
        "file": run.project.label(file),
        "output": run.project.label(output),
        "sample": str(sample),
        "version": champion.number,
        "error": "",
    }
    if sample.exists():  # The same bytes, touched or copied again.
        publish_text(receipt, json.dumps(batch))
        return None
    kept, intake, target = [pl.DataFrame()], champion.manifest.intake, champion.manifest.target

    def watch(rows: pl.DataFrame, predicted: pl.DataFrame) -> None:
        both = as_features(rows, intake).with_columns(
            predicted.to_struct(PREDICTED),
            *(rows.select(target.column) if target.column in rows else []),
        )
        both = both.filter(predicted["prediction"].is_not_null()).with_columns(
            pl.col(PREDICTED).struct.with_fields(problem=pl.lit(None, pl.String))
        )
        kept.append(both.gather_every(max(1, both.height * len(kept) // _SAMPLE_ROWS)))

    try:
        scoring = predictor.predict_file(
            str(file), output, cluster=run.pipeline.cluster, watcher=watch
        )
        batch |= {"rows": scoring.rows, "problems": scoring.problems, "notes": scoring.notes}
    except TabmillError as error:
        batch["error"] = str(error)
    if inbox.receipt(file) != receipt:  # It grew while it was read, and will be scored whole later.
        output.unlink(missing_ok=True)
        return None
    if not batch["error"]:
        with publishing(sample) as draft:
            pl.concat(kept[1:], how="vertical_relaxed").write_parquet(draft)
    publish_text(receipt, json.dumps(batch))
    return batch
