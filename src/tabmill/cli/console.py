"""All printing. Users' text is never read as markup, and colour follows NO_COLOR and pipes.

rich draws the bar and the tables. It is slow to import, and an exported model runs without it.
"""

import importlib.util
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from tabmill import progress
from tabmill.notes import Note

_STYLES = {"bold": 1, "dim": 2, "green": 32, "yellow": 33}
_before_printing: list[Callable[[], None]] = []


def _plain(value: object) -> str:
    """Without control characters, with which a cell could redraw the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(value))


def _styled(text: str, style: str, stream: TextIO) -> str:
    coloured = style and stream.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if coloured else text


def _clear() -> None:
    for clear in _before_printing:
        clear()


def say(text: str, style: str = "") -> None:
    _clear()
    print(_styled(_plain(text), style, sys.stdout), flush=True)


def warn(notes: Sequence[str], kind: str = "note", most: int | None = None) -> None:
    _clear()
    label = _styled(f"{kind}: ", "dim" if kind == "note" else "yellow", sys.stderr)
    for note in notes[:most]:
        print(label + _plain(note), file=sys.stderr)
    if most and len(notes) > most:
        print(f"note: the report lists {len(notes) - most} more.", file=sys.stderr)


def tell(notes: Sequence[Note], kind: str = "note") -> None:
    warn([note.message for note in notes], kind)


def say_json(value: object) -> None:
    _clear()
    print(json.dumps(value, indent=2, allow_nan=False))


def say_result(as_json: bool, value: object, text: str) -> None:
    if as_json:
        say_json(value)
    else:
        say(text)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from tabmill.cli.drawing import draw_table

    _clear()
    draw_table(header, [[_plain("" if cell is None else cell) for cell in row] for row in rows])


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on a terminal. In a log it would only be noise."""
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    if sys.stderr.isatty() and importlib.util.find_spec("rich"):
        from tabmill.cli.drawing import Bar

        bar = Bar()
        progress.listeners.append(bar.show)
        _before_printing.append(bar.clear)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn([str(message)], "warning")
            yield
    finally:
        _clear()
        progress.listeners.clear()
        _before_printing.clear()
