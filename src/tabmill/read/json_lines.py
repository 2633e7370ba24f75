"""JSON Lines, or a JSON array of objects, to blocks of text cells.

Values stay text until the whole column is seen, so a late one is not bent to the type of the first.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from tabmill import limits
from tabmill.errors import TabmillError
from tabmill.notes import Note
from tabmill.read.decoding import lines_of, open_text
from tabmill.read.layout import column_names, renaming_notes, require_width
from tabmill.table.parts import LINE, PROBLEM

BLOCK_CELLS = 500_000
_CHUNK_CHARACTERS = 1_000_000
_SPACE = re.compile(r"\s*")
Numbered = Iterator[tuple[int, Any]]


def read_json(path: Path, encoding: str) -> Iterator[pl.DataFrame | Note]:
    keys: dict[str, None] = {}
    with open_text(path, encoding) as stream:
        values = _by_line(stream) if _has_an_object_a_line(stream) else _by_document(stream)
        for batch in _batches(values):
            keys |= {key: None for _, row in batch for key in row}
            require_width(len(keys))
            columns = [
                pl.Series(name, [_as_cell(row.get(key)) for _, row in batch], pl.String)
                for key, name in zip(keys, column_names(list(keys)), strict=True)
            ]
            lines = pl.Series(LINE, [line for line, _ in batch], pl.Int64)
            yield pl.DataFrame([*columns, lines]).with_columns(
                pl.lit(None, pl.String).alias(PROBLEM)
            )
    if not keys:
        raise TabmillError("the file is empty.")
    yield from renaming_notes(list(keys))  # Only now are all the renamed keys known.


def _batches(values: Numbered) -> Iterator[list[tuple[int, dict[str, Any]]]]:
    batch, cells = [], 0
    for line, row in values:
        if not isinstance(row, dict):
            raise TabmillError(f"row {line} is not a JSON object with a key a column.")
        batch.append((line, row))
        cells += len(row)
        if cells >= BLOCK_CELLS:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


def _has_an_object_a_line(stream: TextIO) -> bool:
    start = stream.read(limits.CELL_CHARACTERS).lstrip()
    stream.seek(0)
    first, ended, _ = start.partition("\n")
    return first.startswith("{") and (not ended or first.rstrip().endswith("}"))


def _by_line(stream: TextIO) -> Numbered:
    for line, text in enumerate(lines_of(stream), 1):
        if text.strip():
            try:
                yield line, json.loads(text)
            except (ValueError, RecursionError) as error:
                raise _not_json(line, error) from None


def _by_document(stream: TextIO) -> Numbered:
    """An array, or objects that each take several lines. Rows are numbered from 1."""
    text = "".join(iter(lambda: stream.read(_CHUNK_CHARACTERS), "")).rstrip()
    rows, position, decoder = [], 0, json.JSONDecoder()
    while position < len(text):
        if space := _SPACE.match(text, position):
            position = space.end()
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise _not_json(getattr(error, "lineno", 1), error) from None
        rows += value if isinstance(value, list) else [value]
    return enumerate(rows, 1)


def _not_json(line: int, error: Exception) -> TabmillError:
    return TabmillError(f"line {line} is not valid JSON ({getattr(error, 'msg', error)}).")


def _as_cell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
