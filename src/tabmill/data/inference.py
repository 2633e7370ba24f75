"""Decides a column's format from evidence about all of its cells."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from tabmill.data.formats import MANY_LEVELS, MISSING, Format, fold
from tabmill.data.source import Source
from tabmill.errors import listed

STRAY_SHARE = 0.1
"""A column with more words than this among its numbers or dates is text."""
CODE = r"^\s*(?:0\d+|-?\d{19,})\s*$"
"""Digits that a number would not keep: leading zeros, or too many for 64 bits."""

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"]
_NAMED_MONTH = ["%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d %B %y", "%B %d, %Y", "%B %d %Y", "%d%B%Y"]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for year in ("%Y", "%y") for mark in "/.-"]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for year in ("%Y", "%y") for mark in "/.-"]
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M:%S%.f %#z", "%H:%M:%S%.f UTC"]
_CLOCKS += ["%I:%M:%S %p", "%I:%M %p"]
_DATE_LIKE = r"^\d{1,4}[-/.年]\d{1,2}[-/.月]\d|^\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d\d|^[A-Za-z]{3,9} \d\d?,? \d{4}"


@dataclass(frozen=True)
class Decision:
    format: Format
    notes: list[str] = field(default_factory=list)
    shows_decimal: Literal[".", ","] | None = None
    """The decimal mark that this column proves its file to use."""
    asks_decimal: bool = False
    """Whether another column's proof would change this decision."""


class Evidence:
    """Distinct cells, without padding or missing markers, and how many rows each stands for."""

    def __init__(self, counts: Counter[str], markers: list[str]) -> None:
        self.counts = counts
        kept = {
            cell: count
            for cell, count in counts.items()
            if cell.strip().lower() not in MISSING and cell.strip() not in markers
        }
        self.cells = pl.Series([cell.strip() for cell in kept], dtype=pl.String)
        self.weights = pl.Series(list(kept.values()), dtype=pl.Int64)
        self.total = sum(kept.values())

    def misfits(self, candidate: Format) -> int:
        _, unfit = candidate.read(self.cells)
        return 0 if unfit is None else int(self.weights.filter(unfit).sum())

    def share(self, pattern: str) -> float:
        return float(self.weights.filter(self.cells.str.contains(pattern)).sum()) / self.total

    def tolerates(self, misfits: int) -> bool:
        return misfits <= STRAY_SHARE * self.total or (misfits == 1 and self.total > 3)


def decide(name: str, counts: Counter[str], source: Source, decimal: str | None) -> Decision:
    """`decimal` is the mark that the file's other columns show, if they agree on one."""
    evidence = Evidence(counts, source.missing)
    decision = None
    if evidence.total and name not in source.text:
        if evidence.share(r"\d|\p{Sc}") > 0.5:
            decision = _number(name, evidence, source, decimal) or _moment(name, evidence, source)
        else:
            decision = _boolean(evidence)
    decision = decision or _text(name, counts, source)
    return replace(decision, format=replace(decision.format, missing=source.missing))


def _number(name: str, evidence: Evidence, source: Source, decimal: str | None) -> Decision | None:
    codes = evidence.cells.filter(evidence.cells.str.contains(CODE))
    if codes.str.starts_with("0").any() or codes.cast(pl.Int64, strict=False).has_nulls():
        return None
    if not evidence.cells.cast(pl.Int64, strict=False).has_nulls():
        return Decision(Format("integer"))
    readings = {mark: Format("float", mark) for mark in (".", ",")}  # type: ignore[arg-type]
    marks = [source.decimal] if source.decimal else list(readings)
    if not source.decimal and not evidence.cells.str.contains(r",|\.\d{3}\b").any():
        marks = ["."]
    misfits = {mark: evidence.misfits(readings[mark]) for mark in marks}
    mark = min(misfits, key=misfits.__getitem__)
    if not evidence.tolerates(misfits[mark]) or _holds_codes(evidence, readings[mark]):
        return None
    marked = evidence.cells.filter(evidence.cells.str.contains(r"[.,]\d"))
    unsure = len(marks) == 2 and misfits["."] == misfits[","] and not marked.is_empty()
    if unsure:
        mark = decimal or "."
        if decimal is None and "," in marked[0] and source.separator not in (None, ","):
            note = (
                f'Column "{name}" stays text: "{marked[0]}" could hold a decimal comma or a '
                'thousands comma. Settle it with `decimal: ","` or `decimal: "."` under `source`.'
            )
            return Decision(Format("text"), [note], asks_decimal=True)
    whole = replace(readings[mark], type="integer")
    money = evidence.cells.str.contains(r"\p{Sc}").any()
    chosen = whole if not money and evidence.misfits(whole) == misfits[mark] else readings[mark]
    proof = chosen.decimal if len(marked) and not unsure else None
    return Decision(replace(chosen, strays=misfits[mark] > 0), [], proof, unsure)


def _holds_codes(evidence: Evidence, candidate: Format) -> bool:
    """Whether the cells that are not numbers are codes like 0A, in a column of whole numbers."""
    _, unfit = candidate.read(evidence.cells)
    if unfit is None or evidence.cells.filter(~unfit).str.contains(r"\D").any():
        return False
    codes = unfit & evidence.cells.str.contains(r"^(?:\d+[A-Z_]|[A-Z]+-?\d)[A-Z\d_-]*$")
    return bool(codes.any()) and evidence.weights.filter(codes).sum() > 1


def _boolean(evidence: Evidence) -> Decision | None:
    if evidence.share(r"(?i)^(?:true|false)$") < 1:
        return None
    written = [cell.strip() for cell, _ in evidence.counts.most_common()]
    words = [next((w for w in written if w.lower() == word), word) for word in ("false", "true")]
    return Decision(Format("boolean", spellings=words))


def _moment(name: str, evidence: Evidence, source: Source) -> Decision | None:
    if evidence.share(_DATE_LIKE) < 0.5:
        return None
    orders = {"day_first": _DAY_FIRST, "month_first": _MONTH_FIRST}
    readings = [
        _fitting_patterns(evidence, [*_YEAR_FIRST, *days, *_NAMED_MONTH])
        for order, days in orders.items()
        if source.dates in (None, order)
    ]
    misfits = [evidence.misfits(r) if r.patterns else evidence.total for r in readings]
    best = readings[misfits.index(min(misfits))]
    if not evidence.tolerates(min(misfits)):
        return None
    if len(readings) == 2 and misfits[0] == misfits[1] and readings[0] != readings[1]:
        one, other = (reading.read(evidence.cells)[0] for reading in readings)
        example = next(iter(evidence.cells.filter(one != other)), evidence.cells[0])
        note = (
            f'Column "{name}" stays text: "{example}" could be day first or month first. '
            "Settle it with `dates: day_first` or `dates: month_first` under `source`."
        )
        return Decision(Format("text"), [note])
    clocked = evidence.share(r"[1-9]\d*:\d|:\d*[1-9]|\d:\d\d\s*(?i:pm)") > 0
    return Decision(replace(best, type="datetime" if clocked else "date", strays=min(misfits) > 0))


def _fitting_patterns(evidence: Evidence, days: list[str]) -> Format:
    """The patterns that read some cell, found on one cell of each shape."""
    shapes = evidence.cells.str.replace_all(r"\d", "0").str.replace_all(r"[A-Za-z]{3,}", "a")
    examples = evidence.cells.to_frame("cell").group_by(shapes.alias("shape"), maintain_order=True)
    left = examples.head(20)["cell"].head(1000)
    found = []
    for day in days:
        timed = [f"{day}{gap}{clock}" for gap in " T" for clock in _CLOCKS]
        dates = left.str.replace(r"[ T]\d\d?:.*", "").str.to_date(day, strict=False)
        for pattern in [day, *timed] if dates.null_count() < len(dates) else []:
            values, _ = Format("datetime", patterns=[pattern]).read(left)
            if values.null_count() < len(left):
                found.append(pattern)
                left = left.filter(values.is_null())
    return Format("datetime", patterns=found)


def _text(name: str, counts: Counter[str], source: Source) -> Decision:
    """Text, with one spelling for each word."""
    if len(counts) > MANY_LEVELS / 2:
        return Decision(Format("text"))
    plain = Format("text", missing=source.missing)
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in sorted(counts.items()):
        if level := plain.level(cell):
            groups[fold(level)][level] += count
    yes_or_no = "yes" in groups or groups.keys() <= {"y", "n"} or groups.keys() <= {"m", "f"}
    spellings, merges = [], []
    for folded, written in sorted(groups.items()):
        if yes_or_no or _is_word(folded, written):
            usual, *others = (spelling for spelling, _ in written.most_common())
            spellings.append(usual)
            merges += [f'"{other}" as "{usual}" ({written[other]:,})' for other in others]
    notes = [f'Column "{name}": read {", ".join(merges[:8])}.'] if merges else []
    padded = [cell for cell in counts if cell != cell.strip() and cell.strip() in counts]
    if padded:
        notes.append(f'Column "{name}": read {listed(padded)} without the padding.')
    return Decision(Format("text", spellings=spellings), notes)


def _is_word(folded: str, written: Counter[str]) -> bool:
    """Tells `Yes` and `YES` from codes such as `Aa` and `AA`, `Baa` and `BAA`, or `x7K`."""
    if len(folded) < 3 or len(folded) > 60:
        return folded in ("no", "ok")
    if re.fullmatch(r"(?:(.)\1+)+[-+\d]?|[a-c]a{1,2}\d?", folded):
        return False
    usual = all(w in (w.lower(), w.upper(), w.title(), w.capitalize()) for w in written)
    return bool(re.search(r"[^\W\d]{3}" if usual else r"^\D{5,}$", folded))
