"""One stored model version. It is never used unless it still predicts as it did."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.errors import TabmillError, listed
from tabmill.files import fingerprint, publish_text, publishing
from tabmill.fit.dataset import read_dataset
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.model.fitted import Model
from tabmill.model.manifest import FORMAT, Manifest, installed_libraries
from tabmill.search.options import Training
from tabmill.search.run import search
from tabmill.search.storage import UntrustedError, load_model, save_model
from tabmill.table.stride import stride

MANIFEST, MODEL, TRAIN, TEST, PROBE = (
    "manifest.json",
    "model.skops",
    "train.parquet",
    "test.parquet",
    "probe.parquet",
)
_SCORES = "scores.json"
_OUTPUT = "__output__"
_PROBE_ROWS = 50


@dataclass(frozen=True)
class Trust:
    """The types beyond tabmill's own that the project allows a model file to hold."""

    own_classes: Sequence[str] = ()
    types: Sequence[str] = ()


@dataclass(frozen=True)
class Version:
    folder: Path

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @cached_property
    def manifest(self) -> Manifest:
        stored = json.loads((self.folder / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise TabmillError(
                f"version {self.number} was stored by a newer tabmill. Upgrade to use it."
            )
        return Manifest.model_validate(stored)

    @property
    def scores(self) -> dict[str, float | None]:
        """Its test scores, which are added once it has been evaluated."""
        path = self.folder / _SCORES
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def record_scores(self, scores: dict[str, float | None]) -> None:
        if not self.scores:
            publish_text(self.folder / _SCORES, json.dumps(scores, indent=2))

    def rows(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / name, glob=False)

    def same_model_as(self, other: "Version") -> bool:
        alike = self.manifest.training == other.manifest.training
        return alike and self.rows(PROBE).equals(other.rows(PROBE))

    def load(self, trust: Trust, notes: list[str]) -> Model:
        """The stored model or, if it no longer loads or predicts alike, a rebuilt one."""
        libraries = installed_libraries()
        rebuilt = self.folder / f"rebuilt-{fingerprint(libraries)}.skops"
        said = (
            f"Version {self.number} is rebuilt from its stored training rows, because its model "
            "file"
        )
        if rebuilt.exists():
            notes.append(f"{said} does not work with the installed libraries.")
            return load_model(rebuilt, trust.own_classes, trust.types)
        same = libraries == self.manifest.libraries
        try:
            model = load_model(self.folder / MODEL, trust.own_classes, trust.types)
            if same or self._replays(model):
                return model
            notes.append(f"{said} predicts differently under the installed libraries.")
        except Exception as error:  # Another version of a library can fail in any way.
            if same and isinstance(error, UntrustedError):
                raise
            notes.append(f"{said} did not load ({type(error).__name__}).")
        model = self._rebuild(trust)
        with publishing(rebuilt) as draft:
            save_model(model, draft)
        return model

    def _replays(self, model: Model) -> bool:
        probe = self.rows(PROBE)
        expected = probe[_OUTPUT].to_numpy()
        found = _everything(model, probe.drop(_OUTPUT))
        return found.shape == expected.shape and np.allclose(found, expected, rtol=1e-6, atol=1e-9)

    def _rebuild(self, trust: Trust) -> Model:
        manifest = self.manifest
        if foreign := set(Training.import_paths_in(manifest.training)) - set(trust.own_classes):
            raise UntrustedError(
                f"version {self.number} uses {listed(foreign)}, which this pipeline does not name."
            )
        data = read_dataset(
            self.folder / TRAIN, list(manifest.intake.features), manifest.target, manifest.sampling
        )
        with open_executor() as executor:
            return search(
                data, Training(**manifest.training), METRICS[manifest.metric], executor
            ).model


def write_probe(model: Model, features: pl.DataFrame, path: Path) -> None:
    rows = features[stride(features.height, _PROBE_ROWS)]
    rows.with_columns(pl.Series(_OUTPUT, _everything(model, rows))).write_parquet(path)


def _everything(model: Model, rows: pl.DataFrame) -> np.ndarray:
    output = model.predict(rows)
    return (
        np.column_stack([output, model.spread.half_width(rows, output)]) if model.spread else output
    )
