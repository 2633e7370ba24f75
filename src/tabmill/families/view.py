"""How a kind of model likes its columns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class View:
    impute: bool = True
    """Fill missing numbers with the median, and add an indicator."""
    scale: bool = True
    clip_outliers: bool = False
    """Compress long tails and clip outliers before scaling."""
    one_hot_levels: int = 50
    """A category with more levels is encoded by its target mean and its frequency."""
    integer_levels: bool = False
    """Also one-hot a column of few integers, which may be codes."""
    sparse: bool = False
    """Text becomes n-grams, and a category of any size becomes indicators."""


SCALED = View()
UNSCALED = View(scale=False)
RAW = View(impute=False, scale=False, one_hot_levels=12)
