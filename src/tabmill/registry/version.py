"""One stored version: its model file, its scores, and the rows that it was made from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from tabmill.errors import DamagedError, naming
from tabmill.files import as_typed, fingerprint, publish_text, publishing
from tabmill.model.file import ModelFile, as_damage, check_entries, read_manifest, read_model
from tabmill.model.manifest import Manifest
from tabmill.model.scikit import Trust, UnavailableError
from tabmill.registry import format_1
from tabmill.table.digests import rows_fingerprint
from tabmill.table.parts import GROUP, TIME

MODEL_FILE, TRAIN_FILE, TEST_FILE = "model.tabmill", "train.parquet", "test.parquet"
SCORED_FILE = "scored.tabmill"
_SCORES, _CONVERTED = "scores.json", "converted.tabmill"


@dataclass(frozen=True)
class Version:
    """Each part is read when it is asked for, so damage to one stops only what needs it."""

    name: str
    """The pipeline's."""
    folder: Path

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @cached_property
    def _is_format_1(self) -> bool:
        return any((self.folder / file).exists() for file in format_1.FILES)

    @property
    def model_path(self) -> Path:
        return self.folder / (format_1.MODEL if self._is_format_1 else MODEL_FILE)

    @cached_property
    def manifest(self) -> Manifest:
        if self._is_format_1:
            with self._reading(format_1.MANIFEST) as path:
                return format_1.read_manifest(path, self.name, self.number)
        with self._reading(MODEL_FILE) as path:
            return self._own(read_manifest(path))

    def load(self, trust: Trust) -> ModelFile:
        """The model as it was stored. Nothing is ever trained in its place."""
        if self._is_format_1:
            return self._converted(trust)
        with self._reading(MODEL_FILE) as path:
            stored = read_model(path, trust)
            self._own(stored.manifest)
            return stored

    def load_scored(self, trust: Trust) -> ModelFile:
        """The fit that never saw the test rows. Unless the model was refitted, that is itself."""
        if not self.manifest.refitted:
            return self.load(trust)
        with self._reading(SCORED_FILE, self._remedy_for_rows) as path:
            return read_model(path, trust)

    @property
    def _remedy_for_rows(self) -> str:
        return (
            f"Version {self.number} still predicts, but no other can be compared with it. Restore "
            f"the file from a backup, or choose the champion with `tabmill promote {self.name} "
            "VERSION`."
        )

    def _own(self, manifest: Manifest) -> Manifest:
        if manifest.version != self.number:
            raise DamagedError(f"it is the file of version {manifest.version}.")
        return manifest

    def _converted(self, trust: Trust) -> ModelFile:
        """Converted once if the home can be written to, and otherwise each time."""
        manifest, copy = self.manifest, self.folder / _CONVERTED
        with suppress(DamagedError):
            return read_model(copy, trust)
        with self._reading(format_1.PROBE) as path:
            probe = pl.read_parquet(path, glob=False)
        with self._reading(format_1.MODEL) as path:
            stored = format_1.convert(path, manifest, probe, trust)
        with suppress(OSError), publishing(copy) as draft:
            stored.write(draft)
        return stored

    def require_usable(self) -> None:
        """Raises if it is damaged. To lack something here, such as a class, is no damage."""
        with suppress(UnavailableError):
            self.load(Trust())

    @property
    def scores(self) -> dict[str, float | None]:
        """Its test scores, which are added once it has been evaluated."""
        return self._read_scores() if (self.folder / _SCORES).exists() else {}

    def _read_scores(self) -> dict[str, float | None]:
        with self._reading(
            _SCORES, "It holds only the test scores. Restore it from a backup."
        ) as path:
            return dict(json.loads(path.read_bytes()))

    def record_scores(self, scores: dict[str, float | None]) -> None:
        with suppress(DamagedError):
            if self.scores:
                return
        publish_text(self.folder / _SCORES, json.dumps(scores, indent=2))

    def rows(self, file: str) -> pl.DataFrame:
        """The rows of TRAIN_FILE or TEST_FILE."""
        digest = self.manifest.row_files.get(file)
        with self._reading(file, self._remedy_for_rows) as path:
            if digest and fingerprint(path) != digest:
                raise DamagedError("it is not as it was written.")
            return pl.read_parquet(path, glob=False)

    @cached_property
    def data_fingerprint(self) -> str:
        """Format 1 recorded a digest of bytes, so there it is worked out from the rows."""
        if self._is_format_1:
            return data_fingerprint(self.rows(TRAIN_FILE), self.rows(TEST_FILE))
        return self.manifest.data_fingerprint

    def check_files(self, scored: bool = False) -> None:
        """Raises for the first of its files that is damaged or missing."""
        for file in (TRAIN_FILE, TEST_FILE):
            self.rows(file)
        with self._reading(self.model_path.name) as path:
            check_entries(path)
        if self.manifest.refitted:
            with self._reading(SCORED_FILE, self._remedy_for_rows) as path:
                check_entries(path)
        if scored:
            self._read_scores()

    @contextmanager
    def _reading(self, file: str, remedy: str = "") -> Iterator[Path]:
        remedy = remedy or (
            f"Version {self.number} cannot be used. Restore the file from a backup, return to the "
            f"champion before with `tabmill rollback {self.name}`, or make a new version with "
            f"`tabmill run {self.name}`."
        )
        try:
            with naming(label := as_typed(self.folder / file)), as_damage():
                yield self.folder / file
        except DamagedError as error:
            raise DamagedError(f"{label}: {error} {remedy}") from None


def data_fingerprint(train: pl.DataFrame, test: pl.DataFrame) -> str:
    """Of the user's values alone, in any order."""
    return rows_fingerprint(*(rows.drop(GROUP, TIME, strict=False) for rows in (train, test)))
