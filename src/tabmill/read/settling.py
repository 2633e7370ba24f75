"""Tells a file that is whole from one that is still being written, without opening either."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tabmill.files import fingerprint


def stamp(file: Path) -> str:
    """A digest that changes whenever the file does. Receipts on disk are named by it."""
    stat = file.stat()
    return fingerprint(file.parent.name, file.name, stat.st_size, stat.st_mtime_ns)


def stamps(files: Iterable[Path]) -> dict[str, str]:
    """Each file's stamp by its path, in the order given. A file that has vanished is left out."""
    found = {}
    for file in files:
        with suppress(FileNotFoundError):
            found[str(file)] = stamp(file)
    return found


def settled(before: Mapping[str, str], now: Mapping[str, str]) -> list[Path]:
    """The files that have the same stamp in two results of `stamps`, in the order of `now`."""
    return [Path(path) for path in now if before.get(path) == now[path]]


def wait_until_settled(files: Iterable[Path], seconds: float) -> list[Path]:
    """The files that stay as they are until the newest of them is `seconds` old.

    This waits for `seconds` at most, and not at all if every file is older.
    """
    before = stamps(files)
    present = list(map(Path, before))
    time.sleep(max((_left_to_wait(file, seconds) for file in present), default=0))
    return settled(before, stamps(present))


def _left_to_wait(file: Path, seconds: float) -> float:
    try:
        age = time.time() - file.stat().st_mtime
    except FileNotFoundError:
        return 0
    return min(seconds, max(0, seconds - age))  # Another machine's clock may be ahead of ours.
