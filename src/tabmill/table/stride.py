"""Thins rows evenly, where a statistic does not need them all."""


def stride(rows: int, about: int) -> slice:
    """Every nth of `rows`: all if they are few, else from `about` to twice as many.

    >>> list(range(10))[stride(10, 3)], list(range(3))[stride(3, 100)]
    ([0, 3, 6, 9], [0, 1, 2])
    """
    return slice(None, None, max(1, rows // about))
