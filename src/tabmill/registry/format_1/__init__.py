"""Opens what tabmill 0.1 and 0.2 stored, by reading it. Its files are never changed."""

import json
import math
from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl

from tabmill.errors import DamagedError
from tabmill.model.file import ModelFile
from tabmill.model.manifest import FORMAT, Manifest
from tabmill.model.probe import Probe, alike, outputs_of
from tabmill.model.scikit import Trust
from tabmill.model.walking import without_texts

MANIFEST, MODEL, PROBE = FILES = ("manifest.json", "model.skops", "probe.parquet")
_OUTPUT = "__output__"


def read_manifest(path: Path, name: str, number: int) -> Manifest:
    stored = json.loads(path.read_bytes())
    cv_score = None if math.isnan(stored["cv_score"]) else stored["cv_score"]
    changes = {"name": name, "version": number, "inputs": stored["intake"], "cv_score": cv_score}
    split = stored["pipeline"].get("split", {})
    changes |= {"time": split.get("time"), "group": split.get("group")}
    return msgspec.convert(stored | changes | {"format": FORMAT}, Manifest)


def convert(path: Path, manifest: Manifest, probe: pl.DataFrame, trust: Trust) -> ModelFile:
    """The model in today's form, if it gives the predictions that were stored with it."""
    from tabmill.registry.format_1.model import read_model  # It brings the slow ONNX writer.

    inputs, rows = manifest.inputs.discreet(), probe.drop(_OUTPUT)
    model = without_texts(read_model(path, rows, trust), inputs.levels)
    if not alike(outputs_of(model, rows), probe[_OUTPUT].to_numpy()):
        raise DamagedError(f"it does not give the predictions in {PROBE}.")
    threshold = model.threshold if model.classes == 2 else None
    manifest = replace(manifest, inputs=inputs, threshold=threshold)
    return ModelFile(manifest, model, Probe.of(model, inputs, rows))
