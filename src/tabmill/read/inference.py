"""Decides a column's format from evidence about all of its cells."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import polars as pl

from tabmill.errors import listed
from tabmill.notes import Note
from tabmill.read.source import Source
from tabmill.table.formats import MANY_LEVELS, MARKS, MISSING, PADDING, Format, Mark, fold

STRAY_SHARE = 0.1
"""A column with more words than this among its numbers or dates is text."""
CODE = r"^\s*(?:0\d+|-?\d{19,})\s*$"
"""Digits that a number would not keep: leading zeros, or too many for 64 bits."""

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"]
_NAMED_MONTH = ["%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d %B %y", "%B %d, %Y", "%B %d %Y", "%d%B%Y"]
_ORDERS = {
    "day_first": [f"%d{mark}%m{mark}{year}" for year in ("%Y", "%y") for mark in "/.-"],
    "month_first": [f"%m{mark}%d{mark}{year}" for year in ("%Y", "%y") for mark in "/.-"],
    "year_first": [f"%y{mark}%m{mark}%d" for mark in "/.-"],
}
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M:%S%.f %#z", "%H:%M:%S%.f UTC"]
_CLOCKS += ["%I:%M:%S %p", "%I:%M %p"]
_DATE_LIKE = (
    r"^\d{1,4}[-/.年]\d{1,2}[-/.月]\d"
    r"|^\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d\d"
    r"|^[A-Za-z]{3,9} \d\d?,? \d{4}"
)
_DECIMAL_POINT = r"\.(?:\d\d?|\d{4,})$|^-?0\.\d"
"""A point that cannot be one between thousands."""
_SETTLE_DECIMAL = 'Settle it with `decimal: ","` or `decimal: "."` under `source`.'


@dataclass(frozen=True)
class Decision:
    format: Format
    notes: list[Note] = field(default_factory=list)
    shows_decimal: Mark | None = None
    """The decimal mark that this column proves its file to use."""
    asks_decimal: bool = False
    """Whether another column's proof would change this decision."""


class Evidence:
    """Distinct cells, without padding or missing markers, and how many rows each stands for."""

    def __init__(self, counts: Counter[str], markers: list[str]) -> None:
        self.counts = counts
        kept: Counter[str] = Counter()
        for written, count in counts.items():
            cell = written.strip(PADDING)
            if cell.lower() not in MISSING and cell not in markers:
                kept[cell] += count
        self.cells = pl.Series(list(kept), dtype=pl.String)
        self.weights = pl.Series(list(kept.values()), dtype=pl.Int64)
        self.total = sum(kept.values())

    def misfits(self, candidate: Format) -> int:
        _, unfit = candidate.read(self.cells)
        return 0 if unfit is None else int(self.weights.filter(unfit).sum())

    def matching(self, pattern: str) -> pl.Series:
        return self.cells.filter(self.cells.str.contains(pattern))

    def share(self, pattern: str) -> float:
        return float(self.weights.filter(self.cells.str.contains(pattern)).sum()) / self.total

    def tolerates(self, misfits: int) -> bool:
        return misfits <= STRAY_SHARE * self.total or (misfits == 1 and self.total > 3)


def decide(
    name: str, counts: Counter[str], source: Source, decimal: Mark | None, free_text: bool
) -> Decision:
    """`decimal` is the mark that the file's other columns show, if they agree on one."""
    evidence = Evidence(counts, source.missing)
    decision = None
    if evidence.total and name not in source.text:
        if evidence.share(r"\d|\p{Sc}") > 0.5:
            decision = _number(name, evidence, source, decimal) or _moment(name, evidence, source)
        else:
            decision = _boolean(evidence)
    if decision is None:
        # Spellings are merged only where all of them have been counted, and so can be reported.
        many = free_text or len(counts) > MANY_LEVELS / 2
        decision = Decision(Format("text")) if many else _text(name, counts, source)
    return replace(decision, format=replace(decision.format, missing=source.missing))


def _number(name: str, evidence: Evidence, source: Source, decimal: Mark | None) -> Decision | None:
    codes = evidence.matching(CODE)
    if codes.str.starts_with("0").any() or codes.cast(pl.Int64, strict=False).has_nulls():
        return None
    if not evidence.cells.cast(pl.Int64, strict=False).has_nulls():
        return Decision(Format("integer"))
    floats = evidence.cells.cast(pl.Float64, strict=False)
    plain = not floats.has_nulls() and floats.is_finite().all()
    if plain and source.decimal != "," and evidence.cells.str.contains(_DECIMAL_POINT).any():
        return Decision(Format("float"), shows_decimal="." if source.separator else None)
    return _formatted_number(name, evidence, source, decimal)


def _formatted_number(
    name: str, evidence: Evidence, source: Source, decimal: Mark | None
) -> Decision | None:
    """Numbers with grouped digits, a decimal comma, signs of money or stray words among them."""
    misfits = {m: evidence.misfits(Format("float", m)) for m in _possible_marks(evidence, source)}
    mark = min(misfits, key=misfits.__getitem__)
    if not evidence.tolerates(misfits[mark]) or _holds_codes(evidence, Format("float", mark)):
        return None
    marked = evidence.matching(r"[.,]\d")
    unsure = len(misfits) == 2 and misfits["."] == misfits[","] and not marked.is_empty()
    notes = _mixed_units(name, evidence)
    if unsure and decimal:
        mark = decimal
    elif unsure and "," in marked[0] and source.separator not in (None, ","):
        doubt = f'"{marked[0]}" could hold a decimal comma or a thousands comma'
        note = Note(
            "ambiguous_decimal", f'Column "{name}" stays text: {doubt}. {_SETTLE_DECIMAL}', name
        )
        return Decision(Format("text"), [note], asks_decimal=True)
    elif unsure and source.separator == ";":
        doubt = f'"{marked[0]}" is read with a decimal point, but could be thousands'
        notes.append(Note("assumed_decimal", f'Column "{name}": {doubt}. {_SETTLE_DECIMAL}', name))
    money = len(evidence.matching(r"\p{Sc}"))
    whole = not money and evidence.misfits(Format("integer", mark)) == misfits[mark]
    chosen = Format("integer" if whole else "float", mark, strays=misfits[mark] > 0)
    proves = len(marked) and not unsure and (mark == "," or source.separator is not None)
    return Decision(chosen, notes, mark if proves else None, unsure)


def _possible_marks(evidence: Evidence, source: Source) -> tuple[Mark, ...]:
    # A workbook, a database or JSON holds true numbers, and none prints like 1,5 or 12.000.
    if source.separator is None and evidence.matching(r",|\..*\.|\.\d\d0\b").is_empty():
        return (".",)
    if source.decimal:
        return (source.decimal,)
    return MARKS if len(evidence.matching(r",|\.\d{3}\b")) else (".",)


def _mixed_units(name: str, evidence: Evidence) -> list[Note]:
    """Signs are dropped, which is harmless only while they are all the same."""
    cells = evidence.matching(r"[1-9]")
    signs = cells.str.extract(r"(\p{Sc}|%)").fill_null("")
    if "%" not in signs:
        cells, signs = cells.filter(signs != ""), signs.filter(signs != "")
    examples = cells.filter(signs.is_first_distinct())
    if len(examples) < 2:
        return []
    message = f'Column "{name}" mixes units, and none is converted: {listed(examples)}.'
    return [Note("mixed_units", message, name)]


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
    readings = date_readings(evidence, source.dates)
    best = min(readings.values(), key=evidence.misfits)
    misfits = evidence.misfits(best)
    if not evidence.tolerates(misfits):
        return None
    if example := unsettled_dates(readings, evidence):
        message = (
            f'Column "{name}" stays text: "{example}" could be day first or month first. '
            "Settle it with `dates: day_first` or `dates: month_first` under `source`."
        )
        return Decision(Format("text"), [Note("ambiguous_dates", message, name)])
    clocked = evidence.share(r"[1-9]\d*:\d|:\d*[1-9]|\d:\d\d\s*(?i:pm)") > 0
    chosen = replace(best, type="datetime" if clocked else "date", strays=misfits > 0)
    return Decision(chosen, [] if source.dates else _short_years(name, chosen, evidence))


def date_readings(evidence: Evidence, order: str | None) -> dict[str, Format]:
    """The best that each order of day and month can do, or the one that the user named."""
    return {
        each: _fitting_patterns(evidence, [*_YEAR_FIRST, *_ORDERS[each], *_NAMED_MONTH])
        for each in ([order] if order else ["day_first", "month_first"])
    }


def unsettled_dates(readings: dict[str, Format], evidence: Evidence) -> str | None:
    """A cell to show the user, if day first and month first fit equally well."""
    one, other = readings.get("day_first"), readings.get("month_first")
    if not one or not other or one == other or evidence.misfits(one) != evidence.misfits(other):
        return None
    differ = one.read(evidence.cells)[0] != other.read(evidence.cells)[0]
    return str(next(iter(evidence.cells.filter(differ)), evidence.cells[0]))


def _short_years(name: str, chosen: Format, evidence: Evidence) -> list[Note]:
    """24-01-15 may start with its year, and 1.2.10 may be a version."""
    cells = evidence.matching(r"^\d\d?[-/.]\d\d?[-/.]\d\d\b")
    values = chosen.read(cells)[0]
    if values.null_count() == len(values):
        return []
    message = (
        f'Column "{name}": "{cells.filter(values.is_not_null())[0]}" is read as '
        f"{values.drop_nulls()[0]}. If that is wrong, set `dates: year_first` or `text` under "
        "`source`."
    )
    return [Note("two_digit_years", message, name)]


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
    plain = Format("text", missing=source.missing)
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in sorted(counts.items()):
        if level := plain.level(cell):
            groups[fold(level)][level] += count
    yes_or_no = "yes" in groups or groups.keys() <= {"y", "n"} or groups.keys() <= {"m", "f"}
    spellings, merges = [], []
    for folded, written in sorted(groups.items()):
        if yes_or_no or _is_word(folded, written):
            usual, *others = sorted(written, key=lambda w: (-written[w], w.isupper()))
            spellings.append(usual)
            merges += [f'"{other}" as "{usual}" ({written[other]:,})' for other in others]
    notes = []
    if merges:
        message = f'Column "{name}": read {", ".join(merges[:8])}.'
        notes.append(Note("merged_spellings", message, name))
    padded = [cell for cell in counts if cell != cell.strip() and cell.strip() in counts]
    if padded:
        message = f'Column "{name}": read {listed(padded)} without the padding.'
        notes.append(Note("trimmed_padding", message, name))
    return Decision(Format("text", spellings=spellings), notes)


def _is_word(folded: str, written: Counter[str]) -> bool:
    """Tells `Yes` and `YES` from codes such as `Aa` and `AA`, `Baa` and `BAA`, or `x7K`."""
    if len(folded) < 3 or len(folded) > 60:
        return folded in ("no", "ok")
    if re.fullmatch(r"(?:(.)\1+)+[-+\d]?|[a-c]a{1,2}\d?", folded):
        return False
    usual = all(w in (w.lower(), w.upper(), w.title(), w.capitalize()) for w in written)
    return bool(re.search(r"[^\W\d]{3}" if usual else r"^\D{5,}$", folded))
