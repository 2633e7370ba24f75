"""A stored version, ready to score raw rows from a file or from memory."""

import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tabmill import limits, progress
from tabmill.contract.schema import Contract
from tabmill.errors import TabmillError, counted, listed, naming
from tabmill.files import scratch
from tabmill.fit.executors import Pending, open_executor
from tabmill.project.project import Project
from tabmill.read.openers import Piece, frame_piece, open_source
from tabmill.read.source import Source
from tabmill.registry.version import PROBE, Trust, Version
from tabmill.score.inputs import (
    Scoring,
    as_features,
    read_in_memory,
    read_to_score,
    stored_formats,
)
from tabmill.score.predictions import PROBLEM_COLUMN, Scorer
from tabmill.score.unseen import UnseenValues
from tabmill.table.frames import as_frame
from tabmill.table.parts import PROBLEM, Table
from tabmill.table.stride import stride
from tabmill.write.files import check_output, export

Watcher = Callable[[pl.DataFrame, pl.DataFrame], None]
"""Is shown each batch of rows with its predictions."""
_BACKGROUND_ROWS = 10


class Predictor:
    def __init__(self, project: Project, name: str, version: Version) -> None:
        self.name, self.version, self._project = name, version.number, project
        self._stored, self._intake = version, version.manifest.intake
        self._formats = stored_formats(self._intake)
        self._pipeline = project.pipeline(name) if project.pipeline_file(name).exists() else None
        self.notes: list[str] = []
        trust = self._pipeline.trusted if self._pipeline else Trust()
        self._scorer = Scorer(version.load(trust, self.notes), version.manifest.target)
        self._contract = self._load_contract()

    def _load_contract(self) -> Contract | None:
        """The rules on the model's features, less any that were written for another query."""
        project, path = self._project, self._project.contract_file(self.name)
        if not path.exists():
            return None
        with naming(project.label(path)):
            contract = Contract.load(path).for_scoring(self._intake.features)
        if project.sql(self.name) == self._intake.sql:
            return contract
        own = as_features(self._stored.rows(PROBE), self._intake)
        unfit = set(contract.failures(own, training=False)["column"])
        if unfit:
            self.notes.append(
                f"Version {self.version} uses its own, older SQL, so the contract's rules for "
                f"{listed(sorted(unfit))} do not apply to it."
            )
        fitting = contract.for_scoring(name for name in own.columns if name not in unfit)
        return fitting if fitting.problems(own) is None else None

    def predict(self, rows: Any, explain: bool = False) -> pl.DataFrame:
        """Predictions for a Polars, pandas or Arrow table, in its order."""
        frame, scoring, intake = as_frame(rows), Scoring(), self._intake
        plain = intake.sql is None and not set(intake.needs).difference(frame.columns)
        typed = read_in_memory(frame, self._formats, intake.needs) if plain else None
        if typed is None:
            with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
                source = Source(path="the table")
                batches = self._read(
                    [frame_piece(frame, source.label)], source, Path(folder), scoring
                )
                typed = pl.concat(batches)
        unseen = UnseenValues(intake, self._scorer.model)
        keys, features, problems = self._check(typed, unseen, scoring)
        predictions = _keyed(keys, self._scorer_for(explain).score(features, problems))
        for note in self._closing_notes(scoring, unseen):
            warnings.warn(note, stacklevel=2)
        return predictions

    def predict_file(
        self,
        path: str,
        out: Path,
        explain: bool = False,
        cluster: str | None = None,
        encoding: str | None = None,
        watcher: Watcher | None = None,
    ) -> Scoring:
        """Write predictions for a file of any size. `out` is replaced only on success."""
        check_output(out)
        source = Source.checked(
            path=path, **self._intake.options | ({"encoding": encoding} if encoding else {})
        )
        root, scoring = self._project.root, Scoring(notes=list(self.notes))
        self._spare_inputs(source, out)
        unseen = UnseenValues(self._intake, self._scorer.model)
        with scratch(out) as folder, open_source(source, root) as pieces:
            batches = self._read(pieces, source, folder, scoring)
            scored = Table.write(
                folder / "scored",
                self._score_all(batches, explain, cluster, unseen, scoring, watcher),
            )
            export(
                map(_with_problem_column, scored.batches())
                if scoring.problems
                else scored.batches(),
                out,
            )
        scoring.notes = self._closing_notes(scoring, unseen)
        return scoring

    def _spare_inputs(self, source: Source, out: Path) -> None:
        inputs = [source, *(self._pipeline.inputs if self._pipeline else [])]
        files = (file for each in inputs for file in each.local_files(self._project.root))
        if out.exists() and any(map(out.samefile, files)):
            raise TabmillError(
                f"{out} is also the input, or a source. Write the predictions to another file."
            )

    def _read(
        self, pieces: list[Piece], source: Source, folder: Path, scoring: Scoring
    ) -> Iterator[pl.DataFrame]:
        others = self._pipeline.sources if self._pipeline else {}
        return read_to_score(
            self._intake, pieces, source, others, self._project.root, folder, scoring
        )

    def _score_all(
        self,
        batches: Iterator[pl.DataFrame],
        explain: bool,
        cluster: str | None,
        unseen: UnseenValues,
        scoring: Scoring,
        watcher: Watcher | None,
    ) -> Iterator[pl.DataFrame]:
        waiting: deque[tuple[pl.DataFrame, list[pl.Series], Pending]] = deque()

        def finished(leave: int) -> Iterator[pl.DataFrame]:
            while len(waiting) > leave:
                batch, keys, pending = waiting.popleft()
                predictions = pending.result()
                if watcher:
                    watcher(batch, predictions)
                yield _keyed(keys, predictions)

        with open_executor(cluster) as executor:
            scorer = executor.share(self._scorer_for(explain))
            for whole in batches:
                for batch in list(whole.iter_slices(max(2_000, -(-whole.height // 2)))) or [whole]:
                    keys, features, problems = self._check(batch, unseen, scoring)
                    waiting.append(
                        (batch, keys, executor.submit(Scorer.score, scorer, features, problems))
                    )
                    yield from finished(leave=16 if cluster else limits.cores())
                    progress.advance(
                        f"scoring, {scoring.rows:,} rows", scoring.rows, scoring.expected
                    )
            yield from finished(leave=0)

    def _check(
        self, batch: pl.DataFrame, unseen: UnseenValues, scoring: Scoring
    ) -> tuple[list[pl.Series], pl.DataFrame, pl.Series | None]:
        """The keys, the features and, if any row has one, each row's problem."""
        features = as_features(batch, self._intake)
        problems = batch.get_column(PROBLEM, default=None)
        if self._contract and (broken := self._contract.problems(features)) is not None:
            problems = broken if problems is None else problems.fill_null(broken)
        count = 0 if problems is None else len(problems) - problems.null_count()
        scoring.rows += batch.height
        scoring.problems += count
        unseen.count(
            features.filter(problems.is_null()) if problems is not None and count else features
        )
        keys = [batch.get_column(key) for key in self._intake.keys if key in batch]
        return keys, features, problems if count else None

    def _scorer_for(self, explain: bool) -> Scorer:
        if not explain:
            return self._scorer
        typical = self._stored.rows(PROBE).select(list(self._intake.features))
        return replace(
            self._scorer,
            background=typical[stride(typical.height, _BACKGROUND_ROWS)],
        )

    @staticmethod
    def _closing_notes(scoring: Scoring, unseen: UnseenValues) -> list[str]:
        said = (
            f"No prediction for {counted(scoring.problems, 'row')}; the `problem` column says why."
        )
        return [*scoring.notes, *unseen.notes(), *([said] if scoring.problems else [])]


def _with_problem_column(batch: pl.DataFrame) -> pl.DataFrame:
    blank = pl.lit(None, pl.String).alias(PROBLEM_COLUMN)
    return batch if PROBLEM_COLUMN in batch else batch.with_columns(blank)


def _keyed(keys: list[pl.Series], predictions: pl.DataFrame) -> pl.DataFrame:
    if not keys:
        return predictions
    named = [key.alias(f"{key.name}_key") if key.name in predictions else key for key in keys]
    return pl.DataFrame([*named, *predictions])
