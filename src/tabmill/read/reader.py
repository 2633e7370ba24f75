"""The one reader behind training, scoring and `inspect`.

Formats are guessed from the first block and then held against every cell. If the whole column
calls for another format, the source is read again with it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from tabmill.errors import counted, listed, naming, require_columns
from tabmill.files import remove
from tabmill.notes import Note
from tabmill.read.format_matching import Formats, match_formats
from tabmill.read.layout import is_unnamed
from tabmill.read.openers import Piece, open_source
from tabmill.read.source import Source
from tabmill.read.survey import Survey, decide_all, reads_alike
from tabmill.table.formats import Format, distinct, many_levels, plain_type
from tabmill.table.parts import BOOKKEEPING, FILE, LINE, PROBLEM, ROW, Table, pipelined

_MOST_PASSES = 4


@dataclass(frozen=True)
class Reading:
    table: Table
    formats: dict[str, Format]
    notes: list[Note]

    def problem_notes(self) -> list[Note]:
        """The first rows that training would reject, and scoring would give no prediction."""
        rows = self.table.scan().drop_nulls(PROBLEM).select(LINE, PROBLEM).head(20).collect()
        return [self._problem_note(line, problem) for line, problem in rows.iter_rows()]

    def _problem_note(self, line: int, problem: str) -> Note:
        # A problem with one cell starts with its column. The only other is a row that is too long.
        column = next((name for name in self.formats if problem.startswith(f'{name}: "')), None)
        code = "invalid_value" if column else "too_many_fields"
        return Note(code, f"Line {line} {problem}.", column)


def read(source: Source, root: Path, out: Path, stored: Formats | None = None) -> Reading:
    """Write a source to `out` as typed Parquet, in the `stored` formats where there are any."""
    with open_source(source, root) as pieces:
        return read_pieces(pieces, source, out, stored or {})


def read_pieces(pieces: list[Piece], source: Source, out: Path, stored: Formats) -> Reading:
    source = replace(source, separator=pieces[0].separator)
    attempt = _Pass(source, stored, dict(stored))
    for passes in range(1, _MOST_PASSES + 1):
        remove(out)
        surveys = attempt.write(pieces, Table(out))
        new = {name: survey for name, survey in surveys.items() if name not in stored}
        decisions = decide_all(new, source) | match_formats(
            stored, attempt.formats, surveys, source
        )
        wanted = attempt.formats | {name: decision.format for name, decision in decisions.items()}
        empty = [name for name, survey in new.items() if is_unnamed(name) and not survey.has_text]
        empty = empty if len(empty) < len(surveys) else []
        alike = all(reads_alike(attempt.formats[n], wanted[n], surveys[n]) for n in decisions)
        if (alike and attempt.even and not empty) or passes == _MOST_PASSES:
            break
        columns = [name for name in surveys if name not in empty]
        attempt = _Pass(source, stored, wanted, columns, [*attempt.left_out, *empty])
    require_columns(source.text, surveys, "`text` column", source.label)
    notes = attempt.notes
    if attempt.left_out:
        message = f"Left out {counted(len(attempt.left_out), 'column')} with no name or value."
        notes.append(Note("empty_columns", message))
    for name, survey in surveys.items():
        notes += decisions[name].notes if name in decisions else []
        notes += [_stray_note(name, survey, attempt.formats[name])] if survey.misfits else []
    formats = wanted if alike else attempt.formats
    return Reading(Table(out), {name: formats[name] for name in surveys}, notes)


def _stray_note(name: str, survey: Survey, format: Format) -> Note:
    kind = "number" if format.type in ("integer", "float") else format.type
    cells = counted(survey.misfits.total(), "cell")
    shown = listed(cell if cell.isprintable() else repr(cell)[1:-1] for cell in survey.misfits)
    message = f'Column "{name}": no {kind} in {cells}, read as missing: {shown}.'
    return Note("stray_cells", message, name)


def _column_notes(recased: dict[str, str], absent: list[str]) -> Iterator[Note]:
    """How a file's columns differ from those known. A note about several has no `column`."""
    if known := list(recased.values()):
        message = f"Read the column {listed(recased)} as {listed(known)}."
        yield Note("recased_columns", message, known[0] if len(known) == 1 else None)
    if absent:
        message = f"It has no column {listed(absent)}, which is read as missing."
        yield Note("absent_columns", message, absent[0] if len(absent) == 1 else None)


@dataclass
class _Pass:
    """One reading of a whole source, in which a column's format does not change."""

    source: Source
    stored: Formats
    formats: dict[str, Format]
    columns: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    even: bool = True
    """False if a later block brought a column that the parts before it lack."""

    def write(self, pieces: list[Piece], table: Table) -> dict[str, Survey]:
        def convert(numbered: tuple[int, pl.DataFrame]) -> dict[str, Survey]:
            block, surveys = self._convert(numbered[1])
            table.write_part(numbered[0], block)
            return surveys

        surveys: dict[str, Survey] = defaultdict(Survey)
        for found in pipelined(convert, enumerate(self._blocks(pieces)), depth=3):
            for name, survey in found.items():
                surveys[name].add(survey)
        return dict(surveys)

    def _blocks(self, pieces: list[Piece]) -> Iterator[pl.DataFrame]:
        row = 0
        for piece in pieces:
            notes: list[Note] = []
            with naming(piece.label):
                width = 0
                for block in piece.blocks(self.stored.keys()):
                    if isinstance(block, Note):
                        notes.append(block)
                        continue
                    if block.width != width:  # The first block, or JSON with a late key.
                        width, recased = block.width, self._recased(block.columns)
                        absent = self._meet(block.rename(recased))
                        notes += _column_notes(recased, absent)
                    yield (
                        block.rename(recased)
                        .with_columns(
                            *(pl.lit(None, pl.String).alias(name) for name in absent),
                            pl.int_range(row, row + block.height).alias(ROW),
                            pl.lit(piece.label).alias(FILE),
                        )
                        .select(*self.columns, *BOOKKEEPING)
                    )
                    row += block.height
            self.notes += [n.within(piece.label) if len(pieces) > 1 else n for n in notes]

    def _recased(self, names: list[str]) -> dict[str, str]:
        """The names that differ only in case from a known column that the file lacks."""
        lacking = {name.casefold(): name for name in self.formats.keys() - set(names)}
        strangers = [name for name in names if name not in self.formats]
        return {n: known for n in strangers if (known := lacking.pop(n.casefold(), None))}

    def _meet(self, block: pl.DataFrame) -> list[str]:
        """Take up a file's columns, guess formats for new ones, and return those it lacks."""
        known = {*self.columns, *self.left_out, *BOOKKEEPING}
        present = dict.fromkeys(block.columns)
        new = [name for name in present if name not in known]
        self.even &= not (new and self.columns)
        self.columns += new
        unseen = {n: Survey.of(plain_type(block[n])) for n in new if n not in self.formats}
        self.formats |= {name: d.format for name, d in decide_all(unseen, self.source).items()}
        return [name for name in self.columns if name not in present]

    def _convert(self, block: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Survey]]:
        columns, surveys, problem = [], {}, block[PROBLEM]
        for given in block.drop(BOOKKEEPING):
            name, cells, format = given.name, plain_type(given), self.formats[given.name]
            is_category = (
                format.type == "text" and cells.dtype == pl.String and not many_levels(cells)
            )
            levels = distinct(cells) if is_category else None
            values, unfit = format.read(cells, levels)
            columns.append(values.alias(name))
            settled = unfit is None and format is self.stored.get(name)
            surveys[name] = Survey() if settled else Survey.of(cells, format, unfit, levels)
            if given.dtype.is_float() and cells.null_count() > given.null_count():
                surveys[name].misfits.update(map(str, given.filter(given.is_infinite())))
            if unfit is not None and name in self.stored and not format.strays:
                said = f'{name}: "' + cells.cast(pl.String) + f'" is not a valid {format.type}'
                problem = problem.fill_null(said.set(~unfit, None))
        return pl.DataFrame([*columns, block[ROW], block[LINE], block[FILE], problem]), surveys
