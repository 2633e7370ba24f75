"""Gathers evidence about each column as its blocks go by, and decides all formats from it."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from tabmill.read.inference import CODE, Decision, decide
from tabmill.read.source import Source
from tabmill.table.formats import MANY_LEVELS, Format, Mark, as_text, fold, type_of
from tabmill.table.stride import stride

_SAMPLE = 300
_MOST_CELLS = 50_000
_SETTLED_BY = {
    r"\s*\d\d?[-/.]\d\d?[-/.]\d\d": r"^\s*(?:\d\d?[-/.])?(?:1[3-9]|[23]\d)[-/.]",
    r"\s*-?\d{1,3},\d{3}\s*$": r",(?:\d\d?|\d{4,})\s*$|,\d{3}[.,]|^\s*-?(?:0|\d{4,}),",
}
"""Cells that can be read in two ways, and the cells that tell which is right."""


@dataclass
class Survey:
    """A sample of a column's cells, and every cell that the format being tried did not fit."""

    cells: Counter[str] = field(default_factory=Counter)
    misfits: Counter[str] = field(default_factory=Counter)
    dtypes: set[pl.DataType] = field(default_factory=set)
    free_text: bool = False
    """Whether there are too many different cells to count them all."""

    @classmethod
    def of(
        cls,
        cells: pl.Series,
        tried: Format | None = None,
        unfit: pl.Series | None = None,
        levels: set[str] | None = None,
    ) -> "Survey":
        survey = cls(dtypes={cells.dtype} if cells.null_count() < len(cells) else set())
        if unfit is not None:
            survey.misfits = _count(as_text(cells.filter(unfit)))
            cells = cells.filter(~unfit)
        if cells.dtype != pl.String:
            survey.cells = _sample(cells)
            return survey
        textual = tried is not None and tried.type == "text"
        if levels is None and (textual or tried is None):
            survey.free_text = cells.head(2 * MANY_LEVELS).n_unique() > MANY_LEVELS
        if tried and textual and not survey.free_text:
            survey.cells = _levels(cells, tried, levels)
        else:
            survey.cells = _sample(cells)
        if textual and survey.free_text:
            survey.cells.update(_settling(cells, next(iter(survey.cells), "")))
        if tried is not None and tried.type in ("integer", "float"):
            survey.cells.update(_codes(cells))
        if tried is not None and tried.type == "date" and ":" in "".join(tried.patterns):
            survey.cells.update(cells.filter(cells.str.contains(r"[1-9]\d*:|:\d*[1-9]")).head(1))
        return survey

    def add(self, other: "Survey") -> None:
        self.cells.update(other.cells if len(self.cells) < _MOST_CELLS else _thinned(other.cells))
        self.misfits.update(
            other.misfits if len(self.misfits) < _MOST_CELLS else _thinned(other.misfits)
        )
        self.dtypes |= other.dtypes
        self.free_text |= other.free_text

    @property
    def counts(self) -> Counter[str]:
        return self.cells + self.misfits

    @property
    def has_text(self) -> bool:
        return any(cell.strip() for cell in self.counts)

    def decide(self, name: str, source: Source, decimal: Mark | None) -> Decision:
        if self.dtypes and pl.String() not in self.dtypes and name not in source.text:
            types = {type_of(dtype) for dtype in self.dtypes}
            if len(types) == 1 or types == {"integer", "float"}:
                return Decision(Format(min(types), missing=source.missing))
        return decide(name, self.counts, source, decimal, self.free_text)


def decide_all(surveys: dict[str, Survey], source: Source) -> dict[str, Decision]:
    """A column that could use either decimal mark follows the columns that leave no doubt."""
    decisions = {name: survey.decide(name, source, None) for name, survey in surveys.items()}
    shown = {decision.shows_decimal for decision in decisions.values()} - {None}
    if len(shown) == 1:
        [mark] = shown
        for name, decision in decisions.items():
            if decision.asks_decimal:
                decisions[name] = surveys[name].decide(name, source, mark)
    return decisions


def reads_alike(one: Format, other: Format, survey: Survey) -> bool:
    """Whether a column already read with one format need not be read again with the other."""
    if one != other and one.type == other.type == "text":
        return all(one.level(cell) == other.level(cell) for cell in survey.cells)
    return replace(one, strays=False, spellings=[]) == replace(other, strays=False, spellings=[])


def _levels(cells: pl.Series, tried: Format, levels: set[str] | None) -> Counter[str]:
    """Every level. Counting is slow, and only matters where spellings may have to be merged."""
    if levels is None or len(cells) < _MOST_CELLS:
        return _count(cells)
    if len(set(map(fold, levels))) < len(levels) or any(tried.level(c) != c for c in levels):
        return _count(cells)
    return _sample(cells) | Counter(sorted(levels))


def _count(cells: pl.Series) -> Counter[str]:
    counts = cells.drop_nulls().alias("cell").value_counts().sort("cell")
    return Counter(dict(counts.iter_rows())) if len(counts) <= _MOST_CELLS else _sample(cells)


def _sample(cells: pl.Series) -> Counter[str]:
    cells = cells.drop_nulls()
    # A block this long is one of many, and each misfit is seen whatever the sample holds.
    some = stride(len(cells), _SAMPLE if len(cells) < _MOST_CELLS else _SAMPLE // 6)
    drawn = Counter(as_text(cells[some]).to_list())
    return Counter({cell: count * some.step for cell, count in drawn.items()})


def _thinned(counts: Counter[str]) -> Counter[str]:
    """A few cells that stand for as many rows as all of them did."""
    kept = list(counts)[stride(len(counts), 20)]
    return Counter(dict.fromkeys(kept, counts.total() // max(1, len(kept))))


def _settling(cells: pl.Series, example: str) -> list[str]:
    """One cell in a million may show which way the others are read, and a sample would miss it."""
    for unsettled, proof in _SETTLED_BY.items():
        if re.match(unsettled, example):
            return cells.filter(cells.str.contains(proof)).head(5).to_list()
    return []


def _codes(cells: pl.Series) -> list[str]:
    """A cast reads 007 as 7 without complaint, so such cells are looked for."""
    if len(cells) > _MOST_CELLS:  # Two cheap tests leave the pattern few cells to try.
        cells = cells.filter((cells < "1") | (cells.str.len_bytes() > 18))
    found = cells.str.contains(CODE)
    return cells.filter(found).head(5).to_list() if found.any() else []
