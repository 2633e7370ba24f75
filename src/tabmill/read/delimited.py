"""Delimited text to blocks of text cells, each row with the number of its line."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from tabmill import limits, progress
from tabmill.errors import TabmillError, counted, listed
from tabmill.notes import Note
from tabmill.read.decoding import lines_of, next_block, open_text
from tabmill.read.layout import HEAD_ROWS, Layout, find_layout, require_width
from tabmill.read.records import Record, is_value
from tabmill.read.source import Source
from tabmill.read.trimming import SHORT, data_rows
from tabmill.table.parts import LINE, PROBLEM

BLOCK_CHARACTERS = 16_000_000
_WIDE = 500
_HEAD_CHARACTERS = 2_000_000
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def find_separator(path: Path, source: Source) -> str:
    with open_text(path, source.encoding) as stream:
        return source.separator or _separator(_head(stream))


def read_delimited(
    path: Path, source: Source, known: Collection[str]
) -> Iterator[pl.DataFrame | Note]:
    separator = source.separator or ","
    short: list[int] = []
    with open_text(path, source.encoding) as stream:
        head = _head(stream)
        records = _head_records(head, separator)
        if _is_one_known_column(records, known):
            separator = _NO_SEPARATOR
            records = _head_records(head, separator)
        layout = find_layout(records, source.header, known)
        yield from layout.notes
        start = _first_data_line(records, layout) or len(head) + 1
        stream.seek(0)
        for _ in range(start - 1):
            stream.readline()
        blocks = _blocks(stream, path.stat().st_size, separator, layout.names, start)
        for block in data_rows(blocks, layout):
            if isinstance(block, pl.DataFrame) and block[PROBLEM].null_count() < block.height:
                short += block.filter(pl.col(PROBLEM) == SHORT)[LINE].to_list()
                block = block.with_columns(pl.col(PROBLEM).replace(SHORT, None))
            yield block
    if short:
        yield Note(
            "too_few_fields",
            f"Too few fields in {counted(len(short), 'row')}, so the last columns are "
            f"missing: line {listed(short)}.",
        )


def _head_records(head: list[str], separator: str) -> list[Record]:
    rows = itertools.islice(_records(head, separator, 1), HEAD_ROWS)
    return [Record.of(line, cells) for line, cells in rows if not _is_markup(cells)]


def _is_one_known_column(records: list[Record], known: Collection[str]) -> bool:
    """One column of cells such as `a;b` looks like a title above two columns."""
    naming = [record for record in records if any(cell in known for cell in record.cells)]
    return bool(naming) and all(len(record.cells) == 1 for record in naming)


def _first_data_line(records: list[Record], layout: Layout) -> int | None:
    below = [record for record in records if record.line > layout.heading_ends]
    if len(layout.names) > 1:  # A blank line would send the first block the slow way.
        below = [record for record in below if record.filled] or below
    return below[0].line if below else None


def _head(stream: TextIO) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in itertools.islice(lines_of(stream), 5 * HEAD_ROWS):
        if len(line) > limits.CELL_CHARACTERS:  # Millions of fields take too long to parse first.
            unquoted = re.sub(r'"[^"]*"', "", line)
            require_width(max(map(unquoted.count, _SEPARATORS)) + 1)
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) >= 5:
            break
    first = lines[0] if lines else ""
    if first.count("\0") > len(first) / 4:  # UTF-16 can be valid UTF-8, with every other byte 0.
        raise UnicodeError
    if re.match(r"(?i)\s*<(!doctype html|html[ >])", first):
        raise TabmillError("it is a web page, not a table.")
    return lines


def _is_markup(cells: list[str]) -> bool:
    return bool(re.fullmatch(r"sep=.?|```\w*", "".join(cells).strip()))


def _separator(head: list[str]) -> str:
    """The candidate that cuts the most lines, the header among them, into equal parts."""
    if head and (declared := re.match(r'"?sep=(.)', head[0])):
        return declared[1]

    scores = {separator: _evenness(head, separator) for separator in _SEPARATORS}
    best = max(score.share for score in scores.values())
    if good := [s for s, score in scores.items() if score.share >= 0.7 * best > 0]:
        return max(good, key=lambda s: (scores[s].headed, scores[s]))
    if _numbers_between_spaces(head):
        return " "
    # One column. Commas below a name without one are part of the text.
    return "," if "," in next(filter(str.strip, head), "") else "\t"


class _Evenness(NamedTuple):
    share: float = 0
    """Of the lines, those that have the usual number of fields."""
    headed: bool = False
    """Whether the header has too. Decimal commas cut rows evenly, but do not cut the header."""
    width: int = 0


def _evenness(head: list[str], separator: str) -> _Evenness:
    try:
        rows = [cells for _, cells in _records(head[:HEAD_ROWS], separator, 1) if any(cells)]
    except TabmillError:
        return _Evenness()
    cut = [position for position, cells in enumerate(rows) if len(cells) > 1]
    if not cut or (cut[0] > 0 and _one_column_of_numbers(rows, separator)):
        return _Evenness()
    # Titles and footers can outnumber a short table, but they do not interrupt it.
    table = rows[cut[0] : cut[-1] + 1] if cut[-1] - cut[0] + 1 == len(cut) > 1 else rows
    [(width, count)] = Counter(map(len, table)).most_common(1)
    if width == 1:
        return _Evenness()
    header = rows[cut[0]]
    headed = len(header) == width and not any(re.search(r"[;\t]", cell) for cell in header)
    return _Evenness(round(count / len(rows), 1), headed, width)


def _one_column_of_numbers(rows: list[list[str]], separator: str) -> bool:
    return separator == "," and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(r)) for r in rows[1:])


def _numbers_between_spaces(head: list[str]) -> bool:
    """Spaces part words and thousands too, so it takes three even columns, mostly of numbers."""
    rows = [line.split() for line in head[:HEAD_ROWS] if line.strip()]
    if len(rows) < 3 or len({len(row) for row in rows}) > 1 or len(rows[0]) < 3:
        return False
    return all(2 * sum(map(is_value, row)) > len(row) for row in rows[1:])


def _records(lines: Iterable[str], separator: str, start: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(limits.CELL_CHARACTERS)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error:
        raise TabmillError(
            f"a cell on line {line} is past the limit of {limits.CELL_CHARACTERS:,} characters. "
            "Is a closing quote missing?"
        ) from None


def _blocks(
    stream: TextIO, size: int, separator: str, names: list[str], line: int
) -> Iterator[pl.DataFrame]:
    # Each block costs some calls a column, so a wide table takes larger ones.
    characters = BLOCK_CHARACTERS * min(4, 1 + len(names) // _WIDE)
    read = 0
    while True:
        data = next_block(stream, characters)
        read += len(data)
        block = _regular(data, separator, names, line)
        if block is None:
            block, line = _irregular(data.decode(), stream, separator, names, line)
        else:
            line += block.height
        progress.advance(f"reading, {line:,} rows", min(read, size), size)
        yield block
        if len(data) < characters:
            return


def _regular(data: bytes, separator: str, names: list[str], line: int) -> pl.DataFrame | None:
    """Polars' reading of a block that has one whole row on each line. It is ten times faster."""
    codes = np.frombuffer(data, np.uint8)
    quoted = b'"' in data
    if not data or not separator.isascii() or (separator == " " and b"  " in data):
        return None
    if quoted and f'{separator} "'.encode() in data:  # Polars would keep these quotes.
        return None
    try:
        block = pl.read_csv(
            data, has_header=False, separator=separator, schema=dict.fromkeys(names, pl.String)
        )
    except pl.exceptions.PolarsError:
        return None
    if block.height != np.count_nonzero(codes == ord("\n")) + (data[-1:] != b"\n"):
        return None
    stride = limits.CELL_CHARACTERS // 2  # A cell past the limit would span a whole stride.
    if any(data.find(b"\n", at, at + stride) < 0 for at in range(0, len(data) - stride, stride)):
        return None
    if quoted and np.count_nonzero(codes == ord('"')) % 2:
        return None
    if block[names[-1]].has_nulls():  # Polars pads a short row, which only a count reveals.
        inside = pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())
        between = np.count_nonzero(codes == ord(separator)) - (
            quoted and block.select(inside).item()
        )
        if between != block.height * (len(names) - 1):
            return None
    return block.with_columns(
        pl.int_range(line, line + block.height).alias(LINE), pl.lit(None, pl.String).alias(PROBLEM)
    )


def _irregular(
    text: str, stream: TextIO, separator: str, names: list[str], line: int
) -> tuple[pl.DataFrame, int]:
    """A block with ragged rows, loose quotes or line breaks in cells, and the line after it."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    width, after = len(names), line
    rows: list[list[str | None]] = []
    numbers: list[int] = []
    written: list[str] = []

    def supply() -> Iterator[str]:
        for one in itertools.chain(lines, lines_of(stream)):  # A cell may run on past the block.
            written.append(one)
            yield one

    well_quoted = _well_quoted(separator)
    for number, cells in _records(supply(), separator, line) if lines else ():
        raw = "".join(written)
        if '"' in raw:
            loose = not well_quoted.fullmatch(raw)
            if len(written) > 1 and (loose or _swallowed_rows(cells, separator, width)):
                raise TabmillError(
                    f"the quote that opens on line {number} is not closed on its cell. "
                    "Close it or remove it."
                )
            if loose and raw.count(separator) == width - 1:  # The quotes are part of the text.
                cells = raw.removesuffix("\n").split(separator)
        problem = None
        if any(cell.strip() for cell in cells[width:]):
            problem = f"has {len(cells)} fields, and the header has {width}"
        elif len(cells) < width and width > 1:
            problem = SHORT
        rows.append([*cells[:width], *[None] * (width - len(cells)), problem])
        numbers.append(number)
        after += len(written)
        written.clear()
        if after >= line + len(lines):
            break
    block = pl.DataFrame(rows, dict.fromkeys([*names, PROBLEM], pl.String), orient="row")
    return block.insert_column(width, pl.Series(LINE, numbers, pl.Int64)), after


def _well_quoted(separator: str) -> re.Pattern[str]:
    """A row in which each cell that starts with a quote also ends with one."""
    mark, padding = re.escape(separator), "" if separator == " " else " *+"
    cell = rf'{padding}(?:"(?:[^"]++|"")*+"{padding}|(?!")[^{mark}\n]*+)'
    return re.compile(rf"{cell}(?:{mark}{cell})*+\n?")


def _swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    """Two stray quotes make one cell of all the rows between them."""
    if width < 3:
        return False
    inner = (cell.split("\n")[1:-1] for cell in cells if "\n" in cell)
    return any(rows and all(r.count(separator) == width - 1 for r in rows) for rows in inner)
