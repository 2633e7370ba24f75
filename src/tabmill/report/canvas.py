"""A matplotlib figure as SVG whose text stays text, so the viewer's fonts show any script."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a8f98"
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, "#2e8b57", GREY]),
    "legend.frameon": False,
}
_WIDTH = 4.8


class Canvas:
    """One pair of axes with fixed margins, which is several times faster than a layout engine."""

    def __init__(self, title: str, height: float, left: float, bottom: float) -> None:
        self.figure = Figure(figsize=(_WIDTH, height))
        self.axes: Axes = self.figure.add_axes(
            (
                left / _WIDTH,
                bottom / height,
                1 - (left + 0.25) / _WIDTH,
                1 - (bottom + 0.4) / height,
            )
        )
        self.axes.locator_params(nbins=5)
        self.figure.text(0.02, 1 - 0.24 / height, clipped(title, 52), weight="bold", size=10)

    def svg(self) -> str:
        return as_svg(self.figure)


@contextmanager
def text_as_text() -> Iterator[None]:
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "tabmill"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@contextmanager
def styled() -> Iterator[None]:
    with text_as_text(), matplotlib.rc_context(_STYLE):
        yield


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def text_width(text: str) -> int:
    """In narrow characters; Japanese ones and capitals take more room."""
    return round(
        sum(
            1.7 if unicodedata.east_asian_width(c) in "WF" else 1.15 if c.isupper() else 1
            for c in text
        )
    )


def clipped(label: object, most: int = 24) -> str:
    text = re.sub(r"[\x00-\x1f]+", " ", str(label))[: 4 * most]
    if text_width(text) <= most:
        return text
    while text_width(text) >= most:
        text = text[:-1]
    return text + "…"


def room_for(labels: list[str]) -> float:
    """Inches of margin for these tick labels."""
    return 0.25 + 0.076 * max(map(text_width, labels), default=0)
