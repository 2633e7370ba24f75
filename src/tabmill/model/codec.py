"""A model as JSON and arrays, and back. OPERATIONS is all that a model file can ask for.

These names and their classes' fields are the stored format. Move or rename a class freely; give
a new field a default; change no name here, and no field's name or meaning.
"""

import json
import math
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from tabmill.model import (
    amounts,
    columns,
    crosses,
    dates,
    estimator,
    fitted,
    formulas,
    levels,
    numbers,
    preparation,
    scikit,
    text,
    transforms,
)
from tabmill.model.walking import fields_of

OPERATIONS: dict[str, type[Any]] = {
    "model": fitted.Model,
    "part": fitted.Part,
    "member": fitted.Member,
    "target_scale": fitted.TargetScale,
    "calibration": fitted.Calibration,
    "conformal_interval": fitted.ConformalInterval,
    "estimator": estimator.Estimator,
    "feed": estimator.Feed,
    "scikit": scikit.Scikit,
    "preparation": preparation.Preparation,
    "phase": preparation.Phase,
    "encoding": preparation.Encoding,
    "fill": columns.Filled,
    "drop": columns.Dropped,
    "flag_missing": columns.Flagged,
    "rescale": columns.Rescaled,
    "log": columns.Logged,
    "rank": columns.Ranked,
    "date_parts": dates.Dated,
    "amounts": amounts.Measured,
    "numbers": numbers.Numbers,
    "levels": levels.Levels,
    "indicators": levels.Indicators,
    "lookup": levels.Lookup,
    "formula": formulas.Formula,
    "formulas": formulas.Formulas,
    "cross": crosses.Cross,
    "crosses": crosses.Crosses,
    "ngrams": text.Ngrams,
    "text_scores": text.TextScores,
    "select": transforms.Selected,
    "transform": transforms.Transformed,
    "products": transforms.Products,
    "bumps": transforms.Bumps,
    "splines": transforms.EvenSplines,
    "projection": transforms.Projection,
    "kernel_projection": transforms.KernelProjection,
}
MODEL, ARRAYS = "model.json", "arrays.bin"
_NAMES = {kind: name for name, kind in OPERATIONS.items()}


def encode(model: fitted.Model) -> dict[str, bytes]:
    """The model's entries in its archive, by name."""
    entries: dict[str, bytes] = {}
    arrays = bytearray()

    def plain(value: Any, field: str = "") -> Any:
        if isinstance(value, scikit.Scikit) and not value.skops:
            value = value.stored()
        if is_dataclass(value):
            return {"op": _NAMES[type(value)]} | {
                n: plain(v, n) for n, v in fields_of(value).items()
            }
        if isinstance(value, np.ndarray):
            stored = value.astype(value.dtype.newbyteorder("<"))
            arrays.extend(bytes(-len(arrays) % 8) + stored.tobytes())
            return {"array": [stored.dtype.str, stored.shape, len(arrays) - stored.nbytes]}
        if isinstance(value, bytes):
            entries[name := f"estimators/{len(entries)}.{field}"] = value
            return {"entry": name}
        if isinstance(value, dict):
            return {"pairs": [[key, plain(each)] for key, each in value.items()]}
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        return value.item() if isinstance(value, np.generic) else value

    described = json.dumps(plain(model), separators=(",", ":"))
    return {MODEL: described.encode(), ARRAYS: bytes(arrays), **entries}


def decode(read: Callable[[str], bytes]) -> fitted.Model:
    """`read` gives an entry's bytes. Members that skops stored are not loaded yet."""
    arrays, seen = read(ARRAYS), set()

    def build(stored: dict[str, Any]) -> Any:
        match stored:
            case {"op": name, **given}:
                return OPERATIONS[name](**given)
            case {"array": [dtype, shape, start]}:
                return np.frombuffer(arrays, dtype, math.prod(shape), start).reshape(shape)
            case {"entry": name} if name not in seen:  # Or a small file could fill the memory.
                seen.add(name)
                return read(name)
            case {"pairs": pairs}:
                return dict(pairs)
            case {"float": name}:
                return float(name)
        raise ValueError(f"{MODEL} holds an object of no known kind")

    model: fitted.Model = json.loads(read(MODEL), object_hook=build)
    return model
