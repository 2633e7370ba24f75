"""Delimited text to blocks of text cells, each row with the number of its line."""

import csv
import gzip
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from tabmill import limits, progress
from tabmill.data.layout import HEAD_ROWS, SHORT, Record, column_names, data_rows, find_layout
from tabmill.data.source import Source
from tabmill.data.table import LINE, PROBLEM
from tabmill.errors import TabmillError, counted, listed

BLOCK_CHARACTERS = 16_000_000
_HEAD_CHARACTERS = 2_000_000


def find_separator(path: Path, source: Source) -> str:
    with _decoding(path, source.encoding) as stream:
        return source.separator or _separator(_head(stream))


def read_delimited(path: Path, source: Source, notes: list[str]) -> Iterator[pl.DataFrame]:
    separator = source.separator or ","
    short: list[int] = []
    with _decoding(path, source.encoding) as stream:
        records = itertools.islice(_records(_head(stream), separator, 1), HEAD_ROWS)
        head = [Record.of(line, cells) for line, cells in records if not _is_markup(cells)]
        layout = find_layout(head, source.header, notes)
        names = column_names(layout.header, notes)
        stream.seek(0)
        for _ in range(layout.first_data_line - 1):
            stream.readline()
        blocks = _blocks(stream, path, separator, names, layout.first_data_line)
        for block in data_rows(blocks, layout, names, notes):
            if block[PROBLEM].null_count() < block.height:
                short += block.filter(pl.col(PROBLEM) == SHORT)[LINE].to_list()
                block = block.with_columns(pl.col(PROBLEM).replace(SHORT, None))
            yield block
    if short:
        notes.append(
            f"Too few fields in {counted(len(short), 'row')}, so the last columns are "
            f"missing: line {listed(short)}."
        )


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[TextIO]:
    csv.field_size_limit(limits.CELL_CHARACTERS)
    try:
        with _open(path, encoding) as stream:
            yield stream
    except UnicodeError:
        raise TabmillError(_undecodable(path, encoding)) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TabmillError(f"it is not a whole gzip file ({error}).") from None


def _open(path: Path, encoding: str, errors: str = "strict") -> TextIO:
    if re.fullmatch(r"(?i)utf[-_]?8", encoding):
        encoding = "utf-8-sig"
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, errors=errors)
    return path.open(encoding=encoding, errors=errors)


def _undecodable(path: Path, encoding: str) -> str:
    try:
        with _open(path, encoding, errors="replace") as stream:
            line = next((n for n, text in enumerate(stream, 1) if "\ufffd" in text), 1)
    except UnicodeError:
        line = 1
    return (
        f"line {line} is not {encoding} text. Name the file's encoding with --encoding, or "
        "`encoding` under `source`: cp1252, latin-1, cp932 and utf-16 are common."
    )


def _line(stream: TextIO) -> str:
    line = stream.readline(limits.LINE_CHARACTERS)
    if len(line) == limits.LINE_CHARACTERS:
        raise TabmillError(f"a line is past the limit of {limits.LINE_CHARACTERS:,} characters.")
    return line


def _head(stream: TextIO) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < 5 * HEAD_ROWS and (size < _HEAD_CHARACTERS or len(lines) < 5):
        if not (line := _line(stream)):
            break
        lines.append(line)
        size += len(line)
    if lines and lines[0].count("\0") > len(lines[0]) / 4:
        raise UnicodeError
    return lines


def _is_markup(cells: list[str]) -> bool:
    return bool(re.fullmatch(r"sep=.?|```\w*", "".join(cells).strip()))


def _separator(head: list[str]) -> str:
    """The candidate that cuts the most lines, the header among them, into equal parts."""
    if head and (declared := re.match(r'"?sep=(.)', head[0])):
        return declared[1]

    def evenness(separator: str) -> tuple[float, bool, int]:
        try:
            rows = [cells for _, cells in _records(head[:HEAD_ROWS], separator, 1) if any(cells)]
        except TabmillError:
            return 0, False, 0
        width, count = next(iter(Counter(map(len, rows)).most_common(1)), (1, 0))
        if width == 1 or (len(rows[0]) == 1 and _one_column_of_numbers(rows, separator)):
            return 0, False, 0
        # Decimal commas cut evenly too, but they do not cut the header.
        first = next(cells for cells in rows if len(cells) > 1)
        headed = len(first) == width and not any(re.search(r"[;\t]", cell) for cell in first)
        return round(count / len(rows), 1), headed, width

    scores = {separator: evenness(separator) for separator in ",;\t|"}
    good = [s for s in scores if scores[s][0] >= 0.7 * max(scores.values())[0] > 0]
    if good:
        return max(good, key=lambda s: (scores[s][1], scores[s]))
    return "\t" if head and "," not in head[0] else ","


def _one_column_of_numbers(rows: list[list[str]], separator: str) -> bool:
    return separator == "," and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(r)) for r in rows[1:])


def _records(lines: Iterable[str], separator: str, start: int) -> Iterator[tuple[int, list[str]]]:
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
    stream: TextIO, path: Path, separator: str, names: list[str], line: int
) -> Iterator[pl.DataFrame]:
    size, read = path.stat().st_size, 0
    while True:
        text = stream.read(BLOCK_CHARACTERS) + _line(stream)
        read += len(text)
        if read > max(limits.GZIP_EXPANSION * size, 2 * BLOCK_CHARACTERS):
            raise TabmillError(
                f"it expands past the limit of {limits.GZIP_EXPANSION} times its size."
            )
        block = _regular(text, separator, names, line)
        if block is None:
            block, line = _irregular(text, stream, separator, names, line)
        else:
            line += block.height
        progress.advance(f"reading, {line:,} rows", min(read, size), size)
        yield block
        if len(text) < BLOCK_CHARACTERS:
            return


def _regular(text: str, separator: str, names: list[str], line: int) -> pl.DataFrame | None:
    """Polars' reading of a block that has one whole row on each line. It is ten times faster."""
    data = text.encode()
    codes = np.frombuffer(data, np.uint8)
    quoted = b'"' in data
    if not data or not separator.isascii() or (quoted and f'{separator} "'.encode() in data):
        return None
    try:
        block = pl.read_csv(
            data, has_header=False, separator=separator, schema=dict.fromkeys(names, pl.String)
        )
    except pl.exceptions.PolarsError:
        return None
    ends = np.flatnonzero(codes == ord("\n"))
    if block.height != len(ends) + (data[-1:] != b"\n"):
        return None
    if np.diff(ends, prepend=0, append=len(data)).max() > limits.CELL_CHARACTERS:
        return None
    if quoted and np.count_nonzero(codes == ord('"')) % 2:
        return None
    if block[names[-1]].has_nulls():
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
    ended = False

    def supply() -> Iterator[str]:
        nonlocal after, ended
        for one in itertools.chain(lines, stream):  # The last cell may run on past the block.
            after += 1
            yield one
        ended = True

    for number, cells in _records(supply(), separator, line) if lines else ():
        if ended or _swallowed_rows(cells, separator, width):
            raise TabmillError(f"the quote that opens on line {number} is not closed on its cell.")
        problem = None
        if any(cell.strip() for cell in cells[width:]):
            problem = f"has {len(cells)} fields, and the header has {width}"
        elif len(cells) < width:
            problem = SHORT
        rows.append([*cells[:width], *[None] * (width - len(cells)), problem])
        numbers.append(number)
        if after >= line + len(lines):
            break
    block = pl.DataFrame(rows, dict.fromkeys([*names, PROBLEM], pl.String), orient="row")
    return block.insert_column(width, pl.Series(LINE, numbers, pl.Int64)), after


def _swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    """Two stray quotes make one cell of all the rows between them."""
    if width < 3:
        return False
    inner = (cell.split("\n")[1:-1] for cell in cells if "\n" in cell)
    return any(rows and all(r.count(separator) == width - 1 for r in rows) for rows in inner)
