"""A user's own scikit-learn class, named by import path."""

import pkgutil
from typing import Any

from tabmill.errors import TabmillError


def import_class(path: str) -> type[Any]:
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise TabmillError(f'"{path}" cannot be imported: {error}') from None
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise TabmillError(f'"{path}" is not a scikit-learn class: it needs fit and get_params.')
    return found
