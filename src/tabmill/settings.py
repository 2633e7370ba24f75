"""What holds for any setting, checked or not."""

from typing import Any


def as_list(value: object) -> list[Any]:
    """One value may stand for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]
