"""Finds the header among the titles and units rows that people save above a table."""

import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tabmill import limits
from tabmill.errors import TabmillError, listed
from tabmill.notes import Note
from tabmill.read.records import EDGE_ROWS, Body, Record
from tabmill.table.parts import BOOKKEEPING

HEAD_ROWS = 200
_BY_CHANCE = 7
"""Up to this many values in a row of data may well be in order."""
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[%$€£¥]|°.?|[kcmµ]?[mgl][23²³]?(/\w+)?|[km]?(wh?|pa|hz|v)|m?s|sec|min|h"
    r"|lbs?|ft|pp[mb]|pcs|usd|eur|gbp|(year|month|day|hour|unit)s|count|percent|yyyy-mm-dd"
)


@dataclass(frozen=True)
class Layout:
    header: list[str]
    """The header as written, with a cell for each column."""
    names: list[str]
    heading_ends: int
    """The line on which the last row above the data starts, or 0."""
    sample: list[Record]
    """The first rows of data."""
    scoring: bool
    """Whether a row that may be data must stay."""
    notes: list[Note]


def find_layout(
    records: Sequence[Record], header_line: int | None, known: Collection[str]
) -> Layout:
    """`known` holds the names of the columns in training, if this is a file to score."""
    records = [record for record in records if record.filled]
    if not records:
        raise TabmillError("the file is empty.")
    width, scoring = max(len(record.cells) for record in records), bool(known)
    require_width(width)
    header, notes = _header(records, header_line, known)
    if header is None:
        blank = [""] * width
        return Layout(blank, column_names(blank), records[0].line - 1, records, scoring, notes)
    if above := [record.line for record in records if record.line < header.line]:
        notes.append(Note("skipped_titles", f"Skipped above the header: line {listed(above)}."))
    below = [record for record in records if record.line > header.line]
    units, about_units = _units_rows(below, scoring)
    data = below[len(units) :]
    cells, about_width = _fit_to_rows(header.cells, data, known)
    notes += [*about_units, *about_width, *renaming_notes(cells)]
    return Layout(cells, column_names(cells), [header, *units][-1].line, data, scoring, notes)


def require_width(columns: int) -> None:
    if columns > limits.COLUMNS:
        raise TabmillError(f"it has {columns:,} columns, and the limit is {limits.COLUMNS:,}.")


def _header(
    records: list[Record], line: int | None, known: Collection[str]
) -> tuple[Record | None, list[Note]]:
    if line is not None:
        named = next((record for record in records if record.line == line), None)
        if line and named is None:
            raise TabmillError(f"`header` is {line}, but that line is empty or too far down.")
        return named, []
    if known:
        wanted = {name.casefold() for name in known}
        shared = [len(wanted.intersection(map(str.casefold, r.cells))) for r in records[:EDGE_ROWS]]
        if max(shared):
            return records[shared.index(max(shared))], []
        if all(map(is_unnamed, known)):
            return None, []
    return _likeliest_header(records)


def _likeliest_header(records: list[Record]) -> tuple[Record | None, list[Note]]:
    fills = sorted(record.filled for record in records)
    full = fills[math.ceil(0.9 * (len(fills) - 1))]
    wide = [r for r in records if 2 * r.filled >= full and r.filled >= min(2, full)]
    body = Body(wide[1:])
    header = next(r for r in wide if r.filled >= full or not _is_title(r, wide))
    top = wide[wide.index(header) :][:EDGE_ROWS]
    for above, record, below in zip(top, top[1:], top[2:], strict=False):
        if body.is_wording(record) and not body.recurs(record):
            set_apart = above.line + 1 < record.line == below.line - 1
            if set_apart or _names_better(record, header, body):
                header = record
        elif body.is_wording(header) and body.values(record) and record.filled >= full:
            break  # The data has begun.
    return _unless_data(header, Body(wide[wide.index(header) + 1 :] or [header]))


def _unless_data(header: Record, body: Body) -> tuple[Record | None, list[Note]]:
    if body.misplaced_words(header) or not (values := body.values(header)):
        return header, []
    if body.recurs(header) or not _could_name_columns(values):
        message = "No line looks like a header, so columns are numbered. `header: 1` names one."
        return None, [Note("no_header", message)]
    if len(values) <= _BY_CHANCE:
        message = (
            f"Line {header.line} is read as the header, though it holds {listed(values)}. "
            "`header: 0` reads it as data."
        )
        return header, [Note("doubtful_header", message)]
    return header, []


def _is_title(record: Record, wide: list[Record]) -> bool:
    """A row far shorter than those below. One field short is a header above row names."""
    return len(record.cells) + 1 < len(wide[len(wide) // 2].cells) and record is not wide[-1]


def _names_better(record: Record, header: Record, body: Body) -> bool:
    """Whether a row of words is the header, and what was taken for it is a title."""
    more = len(set(record.written)) - len(set(header.written))
    several = len(body.misplaced_words(record)) > 1  # One could be a stray in a row of data.
    if header.cell(0).startswith("# ") or body.values(header):  # A comment, or `Report,2024`.
        return more >= 0 and several and not _in_units(record, body)
    return more > 0 and (several or not body.is_wording(header))


def _could_name_columns(values: list[str]) -> bool:
    """Years, dates, positions and wavelengths make headers too, and they come in order."""
    if all(re.fullmatch(r"\d+[-/]\d+([-/]\d+)?", value) for value in values):
        return len(set(values)) == len(values) > 1
    if not all(re.fullmatch(r"\d+(\.\d+)?", value) for value in values):
        return False
    steps = [b - a for a, b in itertools.pairwise(map(float, values))]
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    years = all(re.fullmatch(r"(19|20)\d\d", value) for value in values)
    return years or len(values) > _BY_CHANCE or (values[0] in ("0", "1") and set(steps) == {1})


def _units_rows(below: list[Record], scoring: bool) -> tuple[list[Record], list[Note]]:
    """The rows of units or further names under the header. One stray word does not make one."""
    body, found, notes = Body(below), [], []
    fewest_words = 3 if scoring else 2
    for record in below[:2]:
        if not body.is_wording(record) or body.recurs(record):
            break
        shown = f"line {record.line} ({listed(record.written, 3)})"
        if not _in_units(record, body) and len(body.misplaced_words(record)) < fewest_words:
            message = f"Read as data, though it may be units or a second header: {shown}."
            notes.append(Note("possible_units", message))
            break
        notes.append(Note("skipped_units", f"Skipped as units or a second header: {shown}."))
        found.append(record)
    return found, notes


def _in_units(record: Record, body: Body) -> bool:
    return all(map(_UNIT.fullmatch, body.misplaced_words(record)))


def _fit_to_rows(
    header: list[str], data: list[Record], known: Collection[str]
) -> tuple[list[str], list[Note]]:
    """Give the header a blank name for each field that nearly every row has beyond it."""
    longer = [record for record in data if len(record.cells) > len(header)]
    if not data or len(longer) < 0.9 * len(data):
        return header, []
    filled = any(record.cell(len(header)) for record in data)
    if filled and known and len(data) < 3 and not any(map(is_unnamed, known)):
        return header, []  # Too few rows to overrule training, so they are reported as ragged.
    extra = min(len(record.cells) for record in longer) - len(header)
    if extra == 1 and filled and len({record.cell(0) for record in data}) == len(data):
        message = "The header is one field short, so the first column is taken as row names."
        return ["", *header], [Note("row_names", message)]
    message = "The rows have more fields than the header, so the last are numbered."
    return header + [""] * extra, [Note("short_header", message)] if filled else []


def column_names(header: Sequence[str]) -> list[str]:
    """The user's names, changed only where they repeat or are blank or reserved."""
    names: dict[str, None] = {}
    written = list(map(_normalized, header))
    taken = set(written)
    copies: dict[str, int] = {}
    for position, original in enumerate(written, 1):
        # Polars reads `*` and `^...$` as patterns.
        reserved = original in (*BOOKKEEPING, "*") or re.fullmatch(r"(?s)\^.*\$", original)
        name = stem = f"{original}_" if reserved else original or f"column_{position}"
        while name in names or (name != original and name in taken):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = None
    return list(names)


def renaming_notes(header: Sequence[str]) -> list[Note]:
    """A note for each name that `column_names` changes, other than a blank one."""
    pairs = zip(map(_normalized, header), column_names(header), strict=True)
    return [
        Note("renamed_column", f'Column {position}, "{original}", is read as "{name}".', name)
        for position, (original, name) in enumerate(pairs, 1)
        if original and name != original
    ]


def _normalized(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def is_unnamed(name: str) -> bool:
    """Whether a name is one that `column_names` gives to a column without one."""
    return bool(re.fullmatch(r"column_\d+", name))
