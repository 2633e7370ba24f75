"""tabmill: a table in, a validated, tuned and honestly scored model out."""

import gc
from typing import TYPE_CHECKING, Any

from tabmill.errors import TabmillError

if TYPE_CHECKING:
    from tabmill.api import load, train

__all__ = ["TabmillError", "load", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `tabmill --help` does not pay for scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module 'tabmill' has no attribute '{name}'")
    collecting = gc.isenabled()
    gc.disable()  # Imports make no garbage, and looking for it adds a fifth to their time.
    try:
        from tabmill import api
    finally:
        if collecting:
            gc.enable()
    return getattr(api, name)
