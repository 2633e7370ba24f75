"""One stage's outputs on disk, each in a folder named by its key."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tabmill import progress
from tabmill.files import UNFINISHED, fingerprint, locked, remove, retire, scratch
from tabmill.stages.result import Result

_RESULT, _SIZES = "result.json", "sizes.json"
_IDLE_SECONDS = 3600
"""Older outputs are removed once no run has used them for this long."""


@dataclass(frozen=True)
class Cache:
    folder: Path
    kind: type[Result]

    def entry(self, key: str | None, compute: Callable[[Path], Result]) -> str:
        """The name of the output for this key, which is computed unless it is there and whole.

        Without a key it is always computed, and named by its content.
        """
        with alone_in(self.folder):
            name = key if key and self._is_whole(key) else self._add(key, compute)
            (self.folder / name).touch()
            tidy(self.folder)
        return name

    def load(self, name: str) -> Result:
        folder = self.folder / name
        return self.kind.model_validate(
            json.loads((folder / _RESULT).read_bytes()) | {"folder": folder}
        )

    def _add(self, key: str | None, compute: Callable[[Path], Result]) -> str:
        with scratch(self.folder / "new") as draft:
            draft.mkdir()
            result = compute(draft)
            text = result.model_copy(
                update={"fingerprint": result.fingerprint or key or ""}
            ).model_dump_json()
            (draft / _RESULT).write_text(text, encoding="utf-8")
            (draft / _SIZES).write_text(_sizes(draft))
            name = key or fingerprint(text)
            if not self._is_whole(name):
                remove(self.folder / name)
                draft.rename(self.folder / name)
        return name

    def _is_whole(self, name: str) -> bool:
        """These files are not synced, so a power cut can leave them short."""
        record = self.folder / name / _SIZES
        return record.exists() and record.read_bytes() == _sizes(record.parent).encode()


def _sizes(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _SIZES)
    return json.dumps({path.relative_to(folder).as_posix(): path.stat().st_size for path in files})


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """A killed run's lock is freed, so whatever is unfinished in the folder is abandoned."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(
        folder.with_suffix(".lock"),
        lambda: progress.advance("waiting for another run of this pipeline"),
    ):
        for abandoned in folder.glob(f"{UNFINISHED}*"):
            remove(abandoned)
        yield


def tidy(folder: Path) -> None:
    by_use = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)
    for old in by_use[:-2]:
        if old.stat().st_mtime < time.time() - _IDLE_SECONDS:
            retire(old)
