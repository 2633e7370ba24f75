"""Publishing by atomic rename, so that a reader sees a whole file or none."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".unfinished-"


@contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """A free path next to `beside`. Whatever is still there at the end is removed."""
    beside.parent.mkdir(parents=True, exist_ok=True)
    draft = beside.with_name(UNFINISHED + uuid.uuid4().hex[:12])
    try:
        yield draft
    finally:
        remove(draft)


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """A path to write a file or folder at, which becomes `path` if the block succeeds."""
    with scratch(path) as draft:
        yield draft
        draft.replace(path)


@contextmanager
def restored_on_error(path: Path) -> Iterator[None]:
    """If the block fails, a file that it replaced is put back."""
    with scratch(path) as backup:
        if path.exists():
            shutil.copy2(path, backup)
        try:
            yield
        except BaseException:
            if backup.exists():
                backup.replace(path)
            raise


def publish_text(path: Path, text: str) -> None:
    with publishing(path) as draft:
        draft.write_text(text, encoding="utf-8")
        flush_to_disk(draft)


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut can leave a renamed file empty."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def retire(folder: Path) -> None:
    """Rename before deleting, so that a crash cannot leave half a folder under its name."""
    with scratch(folder) as doomed:
        folder.rename(doomed)


def fingerprint(*parts: object) -> str:
    """A short digest of JSON values and of the bytes of any files among them."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            digest.update(json.dumps(part, default=str).encode())
    return digest.hexdigest()[:20]
