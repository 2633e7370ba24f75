"""The files that a pipeline's `score` names, and which of them are still waiting."""

from pathlib import Path

from tabmill.files import publish_text
from tabmill.project.project import Project
from tabmill.read.settling import stamp
from tabmill.read.source import Source


class Inbox:
    def __init__(self, project: Project, name: str, pattern: str | None) -> None:
        self._root, self._pattern = project.root, pattern
        self.folder = project.folder(name) / "predictions"

    def waiting(self) -> list[Path]:
        files = Source(path=self._pattern).matches(self._root) if self._pattern else []
        arrivals = (file for file in files if not file.is_relative_to(self.folder))
        return [file for file in arrivals if not self._receipt(stamp(file)).exists()]

    def tick_off(self, mark: str, output: Path) -> None:
        publish_text(self._receipt(mark), output.name)

    def _receipt(self, mark: str) -> Path:
        return self.folder / "receipts" / mark
