"""A file's bytes as text, decoded strictly and within the limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tabmill import limits
from tabmill.errors import TabmillError

_SMALL_BYTES = 10_000_000
"""A gzip file may expand to this size at any ratio."""
_CACHED_CHARACTERS = 100_000
"""Text is decoded several times faster in pieces that stay in the processor's cache."""


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with _open(path, encoding, "strict") as stream:
            yield stream
    except UnicodeError:
        raise TabmillError(
            f"line {_undecodable_line(path, encoding)} is not {encoding} text. Name the file's "
            "encoding with --encoding, or `encoding` under `source`: cp1252, latin-1, cp932 and "
            "utf-16 are common."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TabmillError(f"it is not a whole gzip file ({error}).") from None


def next_block(stream: TextIO, characters: int) -> bytes:
    """About this much text as UTF-8, up to the end of a line."""
    step = min(characters, _CACHED_CHARACTERS)
    pieces = [stream.read(step).encode() for _ in range(0, characters, step)]
    return b"".join([*pieces, _next_line(stream).encode()])


def _next_line(stream: TextIO) -> str:
    line = stream.readline(limits.LINE_CHARACTERS)
    if len(line) == limits.LINE_CHARACTERS:
        raise TabmillError(f"a line is past the limit of {limits.LINE_CHARACTERS:,} characters.")
    return line


def lines_of(stream: TextIO) -> Iterator[str]:
    while line := _next_line(stream):
        yield line


def _open(path: Path, encoding: str, errors: str) -> TextIO:
    if codecs.lookup(encoding).name == "utf-8":
        encoding = "utf-8-sig"
    if path.suffix.lower() == ".gz":
        return io.TextIOWrapper(_BoundedGzip(path), encoding, errors)
    return path.open(encoding=encoding, errors=errors)


class _BoundedGzip(gzip.GzipFile):
    def read1(self, size: int = -1) -> bytes:
        data = super().read1(size)
        packed = self.myfileobj.tell() if self.myfileobj else 0
        if self.tell() > max(_SMALL_BYTES, limits.GZIP_EXPANSION * packed):
            raise TabmillError(
                f"it expands past the limit of {limits.GZIP_EXPANSION} times its size."
            )
        return data


def _undecodable_line(path: Path, encoding: str) -> int:
    try:
        with _open(path, encoding, "replace") as stream:
            return next((n for n, text in enumerate(lines_of(stream), 1) if "\ufffd" in text), 1)
    except UnicodeError:  # UTF-16 without its byte-order mark fails whatever `errors` says.
        return 1
