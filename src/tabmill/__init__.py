"""tabmill: a table in, a validated, tuned and honestly scored model out."""

import importlib
from typing import TYPE_CHECKING, Any

from tabmill.errors import TabmillError

if TYPE_CHECKING:
    from tabmill.api.loading import load
    from tabmill.api.training import train

__all__ = ["TabmillError", "load", "train"]
_HOMES = {"load": "tabmill.api.loading", "train": "tabmill.api.training"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `tabmill --help` and scoring do not pay for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'tabmill' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
