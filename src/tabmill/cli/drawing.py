"""The progress bar and tables."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text


class Bar:
    def __init__(self) -> None:
        label = TextColumn("{task.description}", markup=False)
        columns = SpinnerColumn(), label, BarColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=None)

    def show(self, label: str, done: float, total: float) -> None:
        if not done:
            self._bar.reset(self._task)
        self._bar.update(self._task, description=label, completed=done, total=total or 1)
        self._bar.start()

    def clear(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def draw_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    grid, console = Table(box=None, pad_edge=False), Console()
    for title in header:
        grid.add_column(title, overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))
    (console if console.is_terminal else Console(width=200)).print(grid)
