"""How long work says where it is. The command line listens; by default nobody does."""

from collections.abc import Callable

Listener = Callable[[str, float, float], None]
listeners: list[Listener] = []


def advance(label: str, done: float = 0, total: float = 0) -> None:
    for listener in listeners:
        listener(label, done, total)
