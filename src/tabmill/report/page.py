"""The report: one HTML file that needs no network and runs no script."""

import base64
from dataclasses import dataclass, field
from importlib import resources

import jinja2
import polars as pl

from tabmill.metrics import shown

_MOST_ROWS = 100


@dataclass(frozen=True)
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    folded: bool = False
    """Whether its tables start closed."""


@dataclass(frozen=True)
class Page:
    title: str
    good: bool
    verdict: str
    scores: list[tuple[str, str, str]]
    """A heading, a figure and a line below it."""
    attention: list[str]
    next_step: str
    sections: list[Section]


def render(page: Page) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(data_uri=data_uri, cell=cell)
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(page=page, most_rows=_MOST_ROWS)


def data_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return shown(value)
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)[:300]
