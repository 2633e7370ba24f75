"""Keeps what steps learned quick to store and load."""

import json
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Packed:
    """Stores its lists and dicts of plain values as JSON, since skops is slow item by item."""

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        packed = {}
        for name, value in state.items():
            with suppress(TypeError):  # Arrays and fitted objects are skops' to store.
                packed[name] = json.loads(json.dumps(value))
        return {name: state[name] for name in state if name not in packed} | {
            "": json.dumps(packed)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(json.loads(state.pop("")) | state)
