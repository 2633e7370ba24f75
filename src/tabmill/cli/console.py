"""All printing. Users' text is never read as markup, and colour follows NO_COLOR and pipes."""

import json
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from tabmill import progress
from tabmill.notes import Note

_out = Console(markup=False, highlight=False, emoji=False)
_err = Console(markup=False, highlight=False, emoji=False, stderr=True)
_bar = Progress(
    SpinnerColumn(),
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TimeRemainingColumn(),
    console=_err,
    transient=True,
    redirect_stdout=False,
)


def _plain(value: object) -> str:
    """Without control characters, with which a cell could redraw the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(value))


def _clear() -> None:
    if _bar.live.is_started:
        _bar.stop()


def say(text: str, style: str = "") -> None:
    _clear()
    _out.print(Text(_plain(text), style), soft_wrap=True)


def warn(notes: Sequence[str], kind: str = "note", most: int | None = None) -> None:
    _clear()
    for note in notes[:most]:
        _err.print(
            Text.assemble((f"{kind}: ", "dim" if kind == "note" else "yellow"), _plain(note)),
            soft_wrap=True,
        )
    if most and len(notes) > most:
        _err.print(f"note: the report lists {len(notes) - most} more.")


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
    _clear()
    grid = Table(box=None, pad_edge=False)
    for title in header:
        grid.add_column(title, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(_plain("" if cell is None else cell)) for cell in row))
    (_out if _out.is_terminal else Console(width=200)).print(grid)


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar on a terminal. In a log it would only be noise."""
    task = _bar.add_task("", total=None)

    def show(label: str, done: float, total: float) -> None:
        if not done:
            _bar.reset(task)
        _bar.update(task, description=label, completed=done, total=total or 1)
        _bar.start()

    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    progress.listeners[:] = [show] if _err.is_terminal else []
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn([str(message)], "warning")
            yield
    finally:
        progress.listeners.clear()
        _clear()
