"""A model, ready to score raw rows from a file or from memory."""

import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from tabmill import limits, progress
from tabmill.contract.rules import failures, in_words
from tabmill.errors import TabmillError, counted, listed
from tabmill.files import scratch
from tabmill.model.file import ModelFile
from tabmill.notes import Note
from tabmill.read.openers import Piece, frame_piece, open_source
from tabmill.read.reader import read_pieces
from tabmill.read.source import Source
from tabmill.score.inputs import as_features, read_in_memory, require_needed, stored_formats
from tabmill.score.magnitudes import other_units
from tabmill.score.predictions import PROBLEM_COLUMN, Batch, Scorer
from tabmill.score.surroundings import Surroundings
from tabmill.score.unseen import UnseenValues
from tabmill.table.frames import as_frame
from tabmill.table.parts import PROBLEM, Table, pipelined
from tabmill.write.files import check_output, export

Watcher = Callable[[pl.DataFrame, pl.DataFrame], None]
"""Is shown each batch of rows with its predictions."""
Mapper = Callable[[Callable[[Batch], pl.DataFrame], Iterable[Batch]], Iterator[pl.DataFrame]]
"""Like `map`, on other threads or machines."""
_FEWEST_TO_SHARE = 400
"""Rows below which a second thread costs more than it saves."""


@dataclass(frozen=True)
class Scoring:
    """The tally of a scored file."""

    rows: int
    problems: int
    notes: list[Note]


def _on_threads(
    score: Callable[[Batch], pl.DataFrame], batches: Iterable[Batch]
) -> Iterator[pl.DataFrame]:
    return pipelined(score, batches, limits.cores())


class Predictor:
    def __init__(self, stored: ModelFile, around: Surroundings, notes: Sequence[Note] = ()) -> None:
        manifest = stored.manifest
        self.name, self.version, self.notes = manifest.name, manifest.version, list(notes)
        self._stored, self._around, self._inputs = stored, around, manifest.inputs
        self._formats = stored_formats(manifest.inputs)
        self._scorer = Scorer(stored.model, manifest.target)

    def predict(self, rows: Any, explain: bool = False) -> pl.DataFrame:
        """Predictions for a Polars, pandas or Arrow table, in its order."""
        frame, inputs = as_frame(rows), self._inputs
        notes: list[Note] = []
        plain = inputs.sql is None and not set(inputs.needs).difference(frame.columns)
        typed = read_in_memory(frame, self._formats, inputs.needs) if plain else None
        if typed is None:
            with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
                source = Source(path="the table")
                batches, _, notes = self._read(
                    [frame_piece(frame, source.label)], source, Path(folder)
                )
                typed = pl.concat(batches)
        unseen, score = UnseenValues(inputs, self._stored.model), self._scorer_for(explain).score
        shares = [
            self._checked(share, unseen) for share in _shared_out(self._in_known_units(typed))
        ]
        found = (
            pl.concat(_on_threads(score, shares), how="diagonal")
            if shares[1:]
            else score(shares[0])
        )
        for note in [*notes, *unseen.notes(), *_problem_notes(sum(s.unsound for s in shares))]:
            warnings.warn(note.message, stacklevel=2)
        return found

    def predict_file(
        self,
        path: str,
        out: Path,
        explain: bool = False,
        encoding: str | None = None,
        mapper: Mapper | None = None,
        watcher: Watcher | None = None,
    ) -> Scoring:
        """Write predictions for a file of any size. `out` is replaced only on success."""
        check_output(out)
        source = Source.checked(
            path=path, **self._inputs.options | ({"encoding": encoding} if encoding else {})
        )
        self._spare_inputs(source, out)
        unseen, rows, problems = UnseenValues(self._inputs, self._stored.model), 0, 0
        with scratch(out) as folder, open_source(source, self._around.root) as pieces:
            batches, expected, notes = self._read(pieces, source, folder)
            waiting: deque[tuple[pl.DataFrame, int]] = deque()

            def checked(share: pl.DataFrame) -> Batch:
                batch = self._checked(share, unseen)
                waiting.append((share, batch.unsound))
                return batch

            shares = (
                checked(share)
                for batch in batches
                for share in _shared_out(self._in_known_units(batch))
            )
            scored, spread = Table(folder / "scored"), mapper or _on_threads
            for number, found in enumerate(spread(self._scorer_for(explain).score, shares)):
                share, unsound = waiting.popleft()
                if watcher:
                    watcher(share, found)
                scored.write_part(number, found)
                rows, problems = rows + found.height, problems + unsound
                progress.advance(f"scoring, {rows:,} rows", rows, expected)
            export(
                map(_with_problem_column, scored.batches()) if problems else scored.batches(), out
            )
        return Scoring(
            rows, problems, [*self.notes, *notes, *unseen.notes(), *_problem_notes(problems)]
        )

    def _spare_inputs(self, source: Source, out: Path) -> None:
        inputs, root = [source, *self._around.protected], self._around.root
        if out.exists() and any(out.samefile(f) for each in inputs for f in each.local_files(root)):
            raise TabmillError(
                f"{out} is also the input, or a source. Write the predictions to another file."
            )

    def _read(
        self, pieces: list[Piece], source: Source, folder: Path
    ) -> tuple[Iterator[pl.DataFrame], int, list[Note]]:
        """Batches with the model's features, how many rows were read, and notes on reading them."""
        inputs, around = self._inputs, self._around
        reading = read_pieces(pieces, source, folder / "main", self._formats)
        require_needed(inputs, list(reading.formats), source.label)
        notes = reading.notes
        if keyless := [
            k for k in inputs.keys if k in inputs.main_formats and k not in reading.formats
        ]:
            said = f"{source.label} has no key {listed(keyless)} to put beside predictions."
            notes = [*notes, Note("no_key", said, keyless[0])]
        notes = notes + [
            Note(
                "depends_on_batch",
                f'The SQL makes "{name}" from {rows}, so these predictions hold only if the input '
                "has all of those.",
                name,
            )
            for name, rows in inputs.together.items()
        ]
        if inputs.sql is None:
            return reading.table.batches(), reading.table.height, notes
        from tabmill.score.queried import queried  # A model without SQL runs without DuckDB.

        others = around.side_tables(self._stored, folder)
        return (
            queried(inputs, reading.table, others, folder, around.sealed),
            reading.table.height,
            notes,
        )

    def _in_known_units(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Every row gets a problem if a column is plainly in other units."""
        for name, known in self._inputs.magnitudes.items() if rows.height > 1 else ():
            if evidence := other_units(rows.get_column(name), known):
                said = pl.lit(
                    f"{name}: the column seems to be in other units than in training; {evidence}"
                )
                return rows.with_columns(
                    (pl.col(PROBLEM).fill_null(said) if PROBLEM in rows else said).alias(PROBLEM)
                )
        return rows

    def _checked(self, rows: pl.DataFrame, unseen: UnseenValues) -> Batch:
        features, around = as_features(rows, self._inputs), self._around
        broken = failures(around.rules, features)
        if around.coded_checks:
            broken = pl.concat([broken, around.coded_checks(features)])
        problems, against = rows.get_column(PROBLEM, default=None), in_words(broken, rows.height)
        if against is not None:
            problems = against if problems is None else problems.fill_null(against)
        if problems is not None and problems.null_count() == len(problems):
            problems = None
        unseen.count(features if problems is None else features.filter(problems.is_null()))
        return Batch(
            [rows.get_column(key) for key in self._inputs.keys if key in rows], features, problems
        )

    def _scorer_for(self, explain: bool) -> Scorer:
        if not explain:
            return self._scorer
        return replace(self._scorer, background=self._stored.probe.typical_rows(self._inputs))


def _shared_out(rows: pl.DataFrame) -> list[pl.DataFrame]:
    if rows.height <= _FEWEST_TO_SHARE:
        return [rows]
    return list(rows.iter_slices(max(_FEWEST_TO_SHARE, -(-rows.height // limits.cores()))))


def _problem_notes(problems: int) -> list[Note]:
    said = f"No prediction for {counted(problems, 'row')}; the `problem` column says why."
    return [Note("no_prediction", said)] if problems else []


def _with_problem_column(batch: pl.DataFrame) -> pl.DataFrame:
    blank = pl.lit(None, pl.String).alias(PROBLEM_COLUMN)
    return batch if PROBLEM_COLUMN in batch else batch.with_columns(blank)
