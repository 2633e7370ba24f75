"""What one run has done so far. It is on disk, since Dagster may give each stage a process."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from tabmill.engine.cache import alone_in, tidy
from tabmill.files import publishing


class Progress(BaseModel):
    started: float
    outputs: dict[str, str] = {}
    """Each finished stage's entry in its cache."""


@dataclass(frozen=True)
class Journal:
    file: Path
    started: float
    """When the run began, unless another of its processes began earlier."""

    def read(self) -> Progress:
        if self.file.exists():
            return Progress.model_validate_json(self.file.read_bytes())
        return Progress(started=self.started)

    def record(self, stage: str, entry: str) -> None:
        with alone_in(self.file.parent):
            tidy(self.file.parent)
            so_far = self.read()
            so_far.outputs[stage] = entry
            with publishing(self.file) as draft:
                draft.write_text(so_far.model_dump_json())
