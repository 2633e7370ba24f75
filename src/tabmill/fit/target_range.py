"""What a numeric target can be, as far as its training values show."""

import numpy as np


def target_range(y: np.ndarray) -> tuple[float, float]:
    """Zero bounds a target of one sign, 1 a share, and an extreme that many rows have bounds any.

    >>> target_range(np.linspace(5, 900, 200)), target_range(np.tile([1.0, 3, 5], 50))
    ((0.0, inf), (1.0, 5.0))
    """

    def piles_up(end: float) -> bool:
        return bool(np.count_nonzero(y == end) >= max(5, 0.02 * len(y)))

    low, high = float(y.min()), float(y.max())
    is_share = low >= 0 and 0.9 <= high <= 1
    return (
        low if piles_up(low) else 0.0 if low >= 0 else -np.inf,
        1.0 if is_share else high if piles_up(high) else 0.0 if high <= 0 else np.inf,
    )
