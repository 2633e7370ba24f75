"""The model file: a zip of plain data. docs/architecture.md describes its entries."""

import json
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec
import polars as pl

from tabmill.errors import DamagedError, TabmillError
from tabmill.model import codec
from tabmill.model.archive import Archive
from tabmill.model.estimator import Estimator
from tabmill.model.fitted import Model
from tabmill.model.manifest import FORMAT, Manifest
from tabmill.model.probe import Cells, Probe
from tabmill.model.scikit import Scikit, Trust, UnavailableError
from tabmill.model.walking import operations

SUFFIX = ".tabmill"
_MANIFEST, _PROBE, _TABLES = "manifest.json", "probe.json", "tables.json"
_ENTRY = re.compile(r"(manifest|model|probe|tables)\.json|arrays\.bin|estimators/\d+\.(onnx|skops)")


@dataclass(frozen=True)
class ModelFile:
    manifest: Manifest
    model: Model
    probe: Probe
    tables: dict[str, Cells] = field(default_factory=dict)
    """The side tables that an exported model carries for its SQL."""

    def write(self, path: Path) -> None:
        entries = {
            _MANIFEST: json.dumps(asdict(self.manifest), indent=1).encode(),
            _PROBE: json.dumps(asdict(self.probe)).encode(),
            _TABLES: json.dumps(self.tables).encode(),
            **codec.encode(self.model),
        }
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in entries.items():  # Undated, so that equal models give equal files.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def read_manifest(path: Path) -> Manifest:
    with _opened(path) as archive:
        return _manifest(archive)


def read_model(path: Path, trust: Trust, vet: Callable[[bytes], None] | None = None) -> ModelFile:
    """The model, once it has given its probe's predictions. `vet` sees each graph before it runs.

    Raises `UnavailableError` if it lacks something here, and otherwise `DamagedError`.
    """
    with _opened(path) as archive:
        manifest, model = _manifest(archive), codec.decode(archive.read)
        if vet:
            for estimator in operations(model, Estimator):
                vet(estimator.onnx)
        if any(name.endswith(".skops") for name in archive.names):
            for member in operations(model, Scikit):
                member.load(trust)
        probe = Probe(**json.loads(archive.read(_PROBE)))
        if not probe.holds_for(model, manifest.inputs):
            raise TabmillError("it no longer gives the predictions that it was stored with.")
        return ModelFile(manifest, model, probe, json.loads(archive.read(_TABLES)))


def check_entries(path: Path) -> None:
    """Raises `DamagedError` unless every entry matches its checksum."""
    with _opened(path) as archive:
        for name in archive.names:
            archive.read(name)


def _manifest(archive: Archive) -> Manifest:
    stored = json.loads(archive.read(_MANIFEST))
    if stored["format"] > FORMAT:
        raise UnavailableError("it was stored by a newer tabmill. Upgrade to use it.")
    if not all(map(_ENTRY.fullmatch, archive.names)):
        raise TabmillError("it holds an entry that is no part of a model.")
    return msgspec.convert(stored, Manifest)


@contextmanager
def _opened(path: Path) -> Iterator[Archive]:
    with as_damage(), path.open("rb") as file:
        yield Archive(file)


@contextmanager
def as_damage() -> Iterator[None]:
    """Whatever a damaged file makes a library raise becomes a `DamagedError` that says why."""
    try:
        yield
    except (UnavailableError, PermissionError):
        raise
    except TabmillError as error:
        raise DamagedError(str(error)) from None
    except FileNotFoundError:
        raise DamagedError("it is missing.") from None
    except (Exception, pl.exceptions.PanicException) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:120]
        raise DamagedError(f"it is damaged ({cause}).") from None
