"""A zip archive from anywhere, read into memory within the stated limits. Nothing is unpacked."""

import zipfile
from typing import BinaryIO

from tabmill import limits
from tabmill.errors import TabmillError

_SMALL_BYTES = 50_000_000
"""An archive may expand to this size at any ratio."""


class Archive:
    def __init__(self, file: BinaryIO) -> None:
        size = file.seek(0, 2)
        self._zip = zipfile.ZipFile(file)
        entries = self._zip.infolist()
        if len(entries) > limits.MODEL_ENTRIES:
            raise TabmillError(f"it has more than {limits.MODEL_ENTRIES:,} entries.")
        most = min(limits.MODEL_BYTES, max(_SMALL_BYTES, limits.MODEL_EXPANSION * size))
        if sum(entry.file_size for entry in entries) > most:
            raise TabmillError(f"it expands past the limit of {most:,} bytes.")
        # zipfile bounds what it unpacks only for these two.
        if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
            raise TabmillError("it is compressed in a way that tabmill never writes.")

    @property
    def names(self) -> list[str]:
        return self._zip.namelist()

    def read(self, name: str) -> bytes:
        """An entry's bytes, which must match its checksum."""
        entry = self._zip.getinfo(name)
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size + 1)
