"""Takes blank rows, repeated headers, totals and the footer out of the rows below the header.

A row goes only on evidence that it is not data, and each one that goes is reported.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from tabmill.errors import counted, listed
from tabmill.notes import Note
from tabmill.read.layout import Layout
from tabmill.read.records import EDGE_ROWS, Body, Record, is_word
from tabmill.table.formats import MARKS, Format
from tabmill.table.parts import LINE, PROBLEM

SHORT = "short"
"""Marks a row with too few fields until the footer has been told from the data."""
_TOTAL = r"(?i)^\s*((grand |sub-? ?)?totals?|sum|summe|gesamt|totale|合計|総計|合计)\s*:?\s*$"
_AVERAGE = r"(?i)(average|avg|mean)\s*:?$"
_NOTE = re.compile(
    r"(?i)(data )?(sources?|notes?|quelle)\s*:|(generated|exported|printed|downloaded)[ :]"
    r"|©|copyright |end of (report|file|data)|\(?\d+ (rows?|records?)\b|(#|\*+) |```"
)
_SKIPPED_AS = {
    "skipped_blanks": "blank",
    "skipped_headers": "repeating the header",
    "skipped_totals": "totals",
    "skipped_footer": "a footer",
}


@dataclass
class _Tally:
    skipped: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The lines left out, by the code of their note."""
    doubtful: list[int] = field(default_factory=list)
    """The lines that were kept, though they may hold totals."""

    def notes(self) -> Iterator[Note]:
        for code, lines in self.skipped.items():
            if lines:
                reason, rows = _SKIPPED_AS[code], counted(len(lines), "row")
                yield Note(code, f"Skipped as {reason}: {rows}, line {listed(sorted(lines))}.")
        if self.doubtful:
            yield Note(
                "possible_totals",
                f"Line {listed(sorted(set(self.doubtful)))} may hold totals, and is read as data. "
                "`where` leaves such rows out of training.",
            )


def data_rows(blocks: Iterable[pl.DataFrame], layout: Layout) -> Iterator[pl.DataFrame | Note]:
    """The blocks without the rows that are not data, and then the notes about those rows."""
    tally, held, whole = _Tally(), None, True
    for block in blocks:  # One block is held back, since the footer may start in it.
        block = _without_filler(block, layout, tally)
        if held is not None and block.height > EDGE_ROWS:
            tally.doubtful += _lines_like_totals(held)
            yield held
            held, whole = None, False
        held = block if held is None else pl.concat([held, block])
    if held is not None:
        held = _Ending(held, layout, whole, tally).trimmed()
        tally.doubtful += _lines_like_totals(held)
        yield held
    yield from tally.notes()


def _without_filler(block: pl.DataFrame, layout: Layout, tally: _Tally) -> pl.DataFrame:
    if len(layout.names) == 1:  # Here a blank line is a missing value, and the name may be a level.
        return block

    def cell(name: str) -> pl.Expr:
        return pl.col(name).str.strip_chars(" \t\ufeff\x1a").fill_null("")

    # The first cell rules out nearly every row, so only a few are looked at whole.
    first, title = block.to_series(), layout.header[0]
    odd = (first < "!") | first.str.contains(title or "\ufeff", literal=True) | (first == "\ufeff")
    if not (odd := odd.fill_null(True)).any():
        return block
    suspects = block.filter(odd)
    cells = [cell(name) for name in layout.names]
    blank = pl.all_horizontal(c == "" for c in cells) & pl.col(PROBLEM).fill_null(SHORT).eq(SHORT)
    again = pl.all_horizontal(c == title for c, title in zip(cells, layout.header, strict=True))
    blanks = suspects.filter(blank)[LINE].to_list()
    headers = suspects.filter(again)[LINE].to_list() if any(layout.header) else []
    tally.skipped["skipped_blanks"] += blanks
    tally.skipped["skipped_headers"] += headers
    return block.filter(~pl.col(LINE).is_in(blanks + headers))


def _lines_like_totals(block: pl.DataFrame) -> list[int]:
    totals = block.to_series().str.contains(_TOTAL)
    return block[LINE].filter(totals).to_list() if totals.any() else []


class _Ending:
    """The last block of a table, which is all of it if `whole`."""

    def __init__(self, block: pl.DataFrame, layout: Layout, whole: bool, tally: _Tally) -> None:
        self.block, self.layout, self.whole, self.tally = block, layout, whole, tally
        last = block.tail(EDGE_ROWS)
        self.short = set(last.filter(pl.col(PROBLEM) == SHORT)[LINE])
        self.tail = [Record.of(n, cells) for n, *cells in last.select(LINE, *layout.names).rows()]
        self.body = Body(list({r.line: r for r in [*layout.sample, *self.tail]}.values()))

    def trimmed(self) -> pl.DataFrame:
        while self.tail:
            if not self.tail[-1].filled and len(self.layout.names) == 1:
                self._skip(1, "skipped_blanks")
            elif len(self.tail) > 1 and self._ends_in_total():
                self._skip(1, "skipped_totals")
            elif rows := self._footer_rows():
                self._skip(rows, "skipped_footer")
            else:
                break
        return self.block

    def _skip(self, rows: int, code: str) -> None:
        self.tally.skipped[code] += [record.line for record in self.tail[-rows:]]
        self.block, self.tail = self.block.head(-rows), self.tail[:-rows]

    def _footer_rows(self) -> int:
        """How many of the last rows are notes. The first row of a table never is."""
        sparse = list(itertools.takewhile(self._is_sparse, reversed(self.tail[1:])))[::-1]
        for position, record in enumerate(sparse):
            if self._is_note(record):
                return len(sparse) - position
        # Words among the numbers could also be a broken row, which scoring must keep.
        if not self.layout.scoring and any(map(self._is_loose_text, sparse)):
            return len(sparse)
        return 0

    def _is_sparse(self, record: Record) -> bool:
        if not record.filled or (record.filled > 1 and 2 * record.filled >= self.body.width):
            return False
        if self.body.width == 1:
            return self.body.is_wording(record)
        fullest = max(other.filled for other in self.body.records)
        if record.filled == fullest and not self._stands_apart(record):
            return False
        like_data = self.body.values(record) or self.body.recurs(record)
        return bool(_NOTE.match(record.written[0])) or not like_data

    def _is_note(self, record: Record) -> bool:
        text = record.written[0]
        if _NOTE.match(text):  # In a table of text, a cell may start the same way.
            return self._stands_apart(record) or bool(self.body.typed)
        prose = self.body.is_wording(record) or len(text.split()) > 2
        return prose and self._follows_blank(record)

    def _is_loose_text(self, record: Record) -> bool:
        phrase = self._stands_apart(record) and " " in record.written[0]
        return self.body.width > 1 and (phrase or self.body.is_wording(record))

    def _stands_apart(self, record: Record) -> bool:
        return record.line in self.short or self._follows_blank(record)

    def _follows_blank(self, record: Record) -> bool:
        return record.line - 1 in self.tally.skipped["skipped_blanks"]

    def _ends_in_total(self) -> bool:
        last, above = self.tail[-1], self.tail[-2]
        if not last.filled or not self.body.typed or self.body.recurs(last):
            return False
        label = last.written[0]
        gaps = any(cell and not last.cell(i) for i, cell in enumerate(above.cells))
        unlike = gaps or label in self.body.misplaced_words(last)
        if re.match(_AVERAGE, label):
            return unlike and not self.layout.scoring
        if re.match(_TOTAL, label):
            return unlike or not self.whole or any(self._sums(fewest_rows=2))
        sums = self._sums(fewest_rows=4) if self.whole else []
        if sum(sums) < max(min(2, len(self.body.typed)), len(sums) / 2):
            return False
        # Under another label it takes more, since a few small numbers add up by chance.
        if not self.layout.scoring and (gaps or (is_word(label) and sum(sums) > 1)):
            return True
        self.tally.doubtful.append(last.line)
        return False

    def _sums(self, fewest_rows: int) -> list[bool]:
        """For the first columns of numbers, whether the last cell is the sum of the others."""
        found = []
        for position in self.body.typed[:10]:
            cells = self.block[self.layout.names[position]]
            marks = MARKS if "," in "".join(r.cell(position) for r in self.tail) else MARKS[:1]
            columns = [Format("float", mark).read(cells)[0] for mark in marks]
            columns = [c for c in columns if c[-1] and (c.head(-1) != 0).sum() >= fewest_rows]
            if columns:
                found.append(
                    any(math.isclose(c[-1], c.head(-1).sum(), rel_tol=1e-4) for c in columns)
                )
        return found
