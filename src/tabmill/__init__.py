"""tabmill: a table in, a validated, tuned and honestly scored model out."""

from typing import TYPE_CHECKING, Any

from tabmill.collector import paused
from tabmill.errors import TabmillError

if TYPE_CHECKING:
    from tabmill.api import load, train

__all__ = ["TabmillError", "load", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `tabmill --help` does not pay for scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module 'tabmill' has no attribute '{name}'")
    with paused():
        from tabmill import api
    return getattr(api, name)
