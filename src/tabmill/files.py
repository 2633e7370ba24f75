"""Publishing by atomic rename, so that a reader sees a whole file or none."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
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
def publishing(path: Path, durable: bool = False) -> Iterator[Path]:
    """A path to write a file or folder at, which becomes `path` if the block succeeds.

    Unless it is `durable`, a power cut can leave it empty under its new name.
    """
    with scratch(path) as draft:
        yield draft
        for written in [*draft.rglob("*"), draft] if durable else ():
            _flush(written)
        draft.replace(path)
        if durable:
            _flush(path.parent)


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
    with publishing(path, durable=True) as draft:
        draft.write_text(text, encoding="utf-8")


def _flush(path: Path) -> None:
    if path.is_dir() and os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def as_typed(path: Path) -> str:
    """A path as the user would type it in the current folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """One process at a time. The system frees the lock of one that is killed."""
    from filelock import FileLock, Timeout  # Slow to import, and scoring never locks.

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        waiting()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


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
    """A short digest of JSON values, bytes, and the content of files."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        elif isinstance(part, bytes):
            digest.update(part)
        else:
            digest.update(json.dumps(part, default=str).encode())
    return digest.hexdigest()[:20]
