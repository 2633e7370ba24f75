"""Finds the table among the titles, units rows, totals and footers that people save with it."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from tabmill import limits
from tabmill.data.formats import MISSING
from tabmill.data.table import BOOKKEEPING, LINE, PROBLEM
from tabmill.errors import TabmillError, counted, listed

HEAD_ROWS = 200
SHORT = "short"
"""Marks a row with too few fields until the footer has been told from the data."""
_EDGE_ROWS = 30
_VALUE = re.compile(
    r"[-+(]?([A-Z]{0,3}[$€£¥₹])?\s*[-+]?[.,]?\d[\d.,:/' \u00a0\u202fTZ+-]*([eE][-+]?\d+)?\s*[%$€£)]?"
)
_TOTAL = r"(?i)^\s*((grand |sub-? ?)?totals?|sum|summe|gesamt|totale|合計|総計|合计)\s*:?\s*$"


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]

    @classmethod
    def of(cls, line: int, cells: Iterable[str | None]) -> "Record":
        return cls(line, [(cell or "").strip() for cell in cells])

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


class Body:
    """What ordinary rows look like, so that other rows can be told from them."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.width = max((len(record.cells) for record in records), default=0)
        later = records[len(records) // 3 :][:_EDGE_ROWS]
        self.typed = [i for i in range(self.width) if self._mostly_values(later, i)]

    @staticmethod
    def _mostly_values(records: Sequence[Record], position: int) -> bool:
        cells = [cell for r in records if (cell := r.cell(position)).lower() not in MISSING]
        return 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > len(cells)

    def has_value(self, record: Record) -> bool:
        return any(_VALUE.fullmatch(record.cell(i)) for i in self.typed)

    def recurs(self, record: Record) -> bool:
        """Whether one of the row's words also stands in its column in another row."""
        return any(
            other is not record and other.cell(i) == cell
            for i, cell in enumerate(record.cells)
            if cell.lower() not in MISSING and not _VALUE.fullmatch(cell)
            for other in self.records
        )

    def is_wording(self, record: Record) -> bool:
        """Words where the other rows have numbers or dates: names or units."""
        words = any(record.cell(i).lower() not in MISSING for i in self.typed)
        return words and not self.has_value(record)


@dataclass(frozen=True)
class Layout:
    header_line: int
    first_data_line: int
    header: list[str]
    body: Body


def find_layout(records: Sequence[Record], header_line: int | None, notes: list[str]) -> Layout:
    records = [record for record in records if record.filled]
    if not records:
        raise TabmillError("the file is empty.")
    if (width := max(len(record.cells) for record in records)) > limits.COLUMNS:
        raise TabmillError(f"it has {width:,} columns, and the limit is {limits.COLUMNS:,}.")
    header = _find_header(records) if header_line is None else _at_line(records, header_line)
    if header is None:
        notes.append("No line looks like a header, so columns are numbered. `header: 1` names one.")
        return Layout(0, records[0].line, [""] * width, Body(records))
    if above := [record.line for record in records if record.line < header.line]:
        notes.append(f"Skipped above the header: line {listed(above)}.")
    rest = [record for record in records if record.line > header.line]
    body = Body(rest)
    extra = list(itertools.takewhile(lambda r: body.is_wording(r) and not body.recurs(r), rest[:2]))
    notes += [
        f"Skipped as units or a second header: line {r.line} ({listed(filter(None, r.cells), 3)})."
        for r in extra
    ]
    data = rest[len(extra) :]
    start = data[0].line if data else records[-1].line + 1
    return Layout(header.line, start, _fit_to_rows(header.cells, data, notes), Body(data))


def _at_line(records: Sequence[Record], line: int) -> Record | None:
    found = next((record for record in records if record.line == line), None)
    if line and found is None:
        raise TabmillError(f"`header` is {line}, but that line is empty or too far down.")
    return found


def _find_header(records: Sequence[Record]) -> Record | None:
    fills = sorted(record.filled for record in records)
    full = fills[math.ceil(0.9 * (len(fills) - 1))]
    wide = [r for r in records if 2 * r.filled >= full and r.filled >= min(2, full)]
    body = Body(wide[1:])

    def names(record: Record) -> int:
        return len(set(record.cells) - {""})

    wordy = [r for r in wide[:_EDGE_ROWS] if body.is_wording(r)]
    best = max(wordy, key=names, default=None)
    if best and best is not wide[0]:
        above = [r for r in wide if r.line < best.line]
        set_apart = above[-1].line + 1 < best.line
        if names(best) > max(map(names, above)) or (set_apart and not body.recurs(best)):
            return best
    first = next(r for r in wide if r.filled >= full or not _is_title(r, wide))
    return None if _is_data(first, Body(wide)) else first


def _is_title(record: Record, wide: Sequence[Record]) -> bool:
    """A row far shorter than those below. One field short is a header above row names."""
    return len(record.cells) + 1 < len(wide[len(wide) // 2].cells) and record is not wide[-1]


def _is_data(record: Record, body: Body) -> bool:
    cells = [record.cell(i) for i in body.typed]
    if not cells or not all(_VALUE.fullmatch(cell) for cell in cells):
        return False
    if body.recurs(record):
        return True
    # Years, dates and positions make headers too, and they rise from left to right.
    rising = all((len(a), a) < (len(b), b) for a, b in itertools.pairwise(cells))
    return not rising or any(re.fullmatch(r"-?\d*\.\d+", cell) for cell in cells)


def _fit_to_rows(header: list[str], data: Sequence[Record], notes: list[str]) -> list[str]:
    """Give the header a blank name for each field that nearly every row has beyond it."""
    longer = [record for record in data if len(record.cells) > len(header)]
    if not data or len(longer) < 0.9 * len(data):
        return header
    extra = min(len(record.cells) for record in longer) - len(header)
    row_names = len({record.cell(0) for record in data}) == len(data)
    if extra == 1 and row_names and any(record.cell(len(header)) for record in data):
        notes.append("The header is one field short, so the first column is taken as row names.")
        return ["", *header]
    return header + [""] * extra


def column_names(header: Sequence[str], notes: list[str]) -> list[str]:
    """The user's names, changed only where they repeat or are blank or reserved."""
    names: dict[str, None] = {}
    written = [unicodedata.normalize("NFC", name.strip()) for name in header]
    taken = set(written)
    for position, original in enumerate(written, 1):
        # Polars reads `*` and `^...$` as patterns.
        reserved = original in (*BOOKKEEPING, "*") or re.fullmatch(r"(?s)\^.*\$", original)
        stem = f"{original}_" if reserved else original or unnamed(position)
        numbered = (f"{stem}_{n}" for n in itertools.count(2) if f"{stem}_{n}" not in taken)
        name = next(n for n in itertools.chain([stem], numbered) if n not in names)
        if original and name != original:
            notes.append(f'Column {position}, "{original}", is read as "{name}".')
        names[name] = None
    return list(names)


def unnamed(position: int) -> str:
    return f"column_{position}"


def data_rows(
    blocks: Iterable[pl.DataFrame], layout: Layout, names: list[str], notes: list[str]
) -> Iterator[pl.DataFrame]:
    """The blocks without blank rows, repeated headers, totals and the footer."""
    skipped: dict[str, list[int]] = {"blank": [], "repeating the header": []}
    totals: list[int] = []
    held, alone = None, True
    for block in blocks:
        block = _without_filler(block, layout, names, skipped)
        if held is not None and block.height > _EDGE_ROWS:
            totals += _lines_like_totals(held, names[0])
            yield held
            held, alone = None, False
        held = block if held is None else pl.concat([held, block])
    if held is not None:
        held = _without_footer(held, layout, names, alone, notes)
        totals += _lines_like_totals(held, names[0])
        yield held
    for reason, lines in skipped.items():
        if lines:
            notes.append(
                f"Skipped as {reason}: {counted(len(lines), 'row')}, line {listed(lines)}."
            )
    if totals:
        notes.append(
            f"Line {listed(totals)} may hold subtotals, and is read as data. "
            "`where` leaves such rows out."
        )


def _without_filler(
    block: pl.DataFrame, layout: Layout, names: list[str], skipped: dict[str, list[int]]
) -> pl.DataFrame:
    # The first cell rules out nearly every row, so only a few are looked at whole.
    first = pl.col(names[0]).str.strip_chars(" \t\ufeff").fill_null("")
    suspects = block.lazy().filter((first == "") | (first == layout.header[0])).collect()
    if suspects.is_empty():
        return block
    cells = [pl.col(name).str.strip_chars(" \t\ufeff").fill_null("") for name in names]
    blank = pl.all_horizontal(cell == "" for cell in cells)
    again = pl.all_horizontal(c == title for c, title in zip(cells, layout.header, strict=True))
    found = [suspects.filter(test)[LINE].to_list() for test in (blank, again & ~blank)]
    for lines, more in zip(skipped.values(), found, strict=True):
        lines += more
    return block.filter(~pl.col(LINE).is_in(found[0] + found[1]))


def _lines_like_totals(block: pl.DataFrame, first: str) -> list[int]:
    short = block.lazy().filter(pl.col(first).str.len_bytes().is_between(3, 16))
    return short.filter(pl.col(first).str.contains(_TOTAL)).select(LINE).collect()[LINE].to_list()


def _without_footer(
    block: pl.DataFrame, layout: Layout, names: list[str], alone: bool, notes: list[str]
) -> pl.DataFrame:
    tail = [
        Record.of(row[0], row[1:]) for row in block.tail(_EDGE_ROWS).select(LINE, *names).rows()
    ]
    seen = {record.line: record for record in [*layout.body.records, *tail]}
    body = Body(list(seen.values()))
    while block.height > 1 and len(tail) > 1:
        last = tail.pop()
        if _is_total(last, body) or (alone and _sums_the_rest(block, last, body, names)):
            notes.append(f"Skipped as a totals row: line {last.line}.")
        elif _is_footer(last, tail[-1], body, short=block[PROBLEM][-1] == SHORT):
            notes.append(
                f"Skipped as a footer: line {last.line} ({listed(filter(None, last.cells))})."
            )
        else:
            break
        block = block.head(-1)
    return block


def _is_footer(record: Record, above: Record, body: Body, short: bool) -> bool:
    sparse = 2 * record.filled < body.width or (short and record.filled == 1)
    if not sparse or body.recurs(record):
        return False
    set_apart = above.line + 1 < record.line
    if body.typed:
        return set_apart or not body.has_value(record)
    return set_apart or short


def _is_total(record: Record, body: Body) -> bool:
    label = next(cell for cell in record.cells if cell)
    return bool(re.match(_TOTAL, label)) and not body.recurs(record)


def _sums_the_rest(block: pl.DataFrame, last: Record, body: Body, names: list[str]) -> bool:
    """A totals row under any label: its numbers are the sums of their columns."""
    if block.height < 5 or body.recurs(last):
        return False
    agree = []
    for position in body.typed[:10]:
        column = block[names[position]].str.strip_chars().cast(pl.Float64, strict=False)
        if column[-1] and (column.head(-1) != 0).sum() > 2:
            agree.append(math.isclose(column[-1], column.head(-1).sum(), rel_tol=1e-4))
    return sum(agree) >= max(min(2, len(body.typed)), len(agree) / 2, 1)
