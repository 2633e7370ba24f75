"""The files that a pipeline's `score` names, and which of them are still waiting."""

import time
from pathlib import Path

from tabmill.files import fingerprint, publish_text
from tabmill.project.project import Project
from tabmill.read.source import Source

_SETTLE_SECONDS = 2


class Inbox:
    def __init__(self, project: Project, name: str, pattern: str | None) -> None:
        self._root, self._pattern = project.root, pattern
        self.folder = project.folder(name) / "predictions"

    @staticmethod
    def mark(file: Path) -> str:
        """Changes whenever the file does, without reading it."""
        stat = file.stat()
        return fingerprint(file.parent.name, file.name, stat.st_size, stat.st_mtime_ns)

    def waiting(self) -> list[Path]:
        files = Source(path=self._pattern).matches(self._root) if self._pattern else []
        arrivals = (file for file in files if not file.is_relative_to(self.folder))
        return [file for file in arrivals if not self._receipt(self.mark(file)).exists()]

    def settled(self, files: list[Path]) -> list[Path]:
        """Those that are not still being written."""
        marks = {file: self.mark(file) for file in files}
        age = time.time() - max(file.stat().st_mtime for file in files)
        time.sleep(min(_SETTLE_SECONDS, max(0, _SETTLE_SECONDS - age)))
        return [file for file in files if file.exists() and self.mark(file) == marks[file]]

    def tick_off(self, mark: str, output: Path) -> None:
        publish_text(self._receipt(mark), output.name)

    def _receipt(self, mark: str) -> Path:
        return self.folder / "receipts" / mark
