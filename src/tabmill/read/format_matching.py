"""Matches the formats stored in training to a file that writes numbers or dates another way."""

from collections.abc import Mapping
from dataclasses import replace

from tabmill.notes import Note
from tabmill.read.inference import Decision, Evidence, date_readings, unsettled_dates
from tabmill.read.source import Source
from tabmill.read.survey import Survey
from tabmill.table.formats import ISO, MARKS, Format, Mark

Formats = Mapping[str, Format]
_NUMBERS = ("integer", "float")
_WRITE_ISO = "Write its dates like 2024-01-31."


def match_formats(
    stored: Formats, tried: Formats, surveys: dict[str, Survey], source: Source
) -> dict[str, Decision]:
    """Other formats for the stored columns, where they fit more cells than those tried."""
    columns = [name for name in surveys if name in stored]
    numbers = [name for name in columns if stored[name].type in _NUMBERS]
    usual: Mark = "," if any(stored[name].decimal == "," for name in numbers) else "."
    decisions = {}
    for name in columns:
        if surveys[name].misfits:
            evidence = Evidence(surveys[name].counts, stored[name].missing)
            if name in numbers:
                decisions[name] = _number(tried[name], evidence, source.decimal, usual)
            elif stored[name].type in ("date", "datetime"):
                decisions[name] = _moment(name, stored[name], tried[name], evidence, source)
    # 1,500 fits either mark, so it follows a column that has shown the file to use the other.
    shown = {decision.shows_decimal for decision in decisions.values()} - {None, usual}
    first_reading = all(tried[name] == stored[name] for name in numbers)
    for mark in MARKS:
        if mark in shown and first_reading and source.separator not in (None, mark):
            for name in numbers:
                decisions.setdefault(name, Decision(replace(stored[name], decimal=mark)))
    return decisions


def _number(tried: Format, evidence: Evidence, told: Mark | None, usual: Mark) -> Decision:
    marks = [told] if told else sorted(MARKS, key=lambda mark: mark != usual)
    others = [replace(tried, type=t, decimal=mark) for mark in marks for t in (tried.type, "float")]
    best = min([tried, *others], key=evidence.misfits)
    proven = best.decimal != tried.decimal and not evidence.misfits(best)
    return Decision(best, shows_decimal=best.decimal if proven else None)


def _moment(
    name: str, stored: Format, tried: Format, evidence: Evidence, source: Source
) -> Decision:
    readings = date_readings(evidence, source.dates)
    misfits = {order: evidence.misfits(reading) for order, reading in readings.items()}
    likeliest = min(misfits, key=misfits.__getitem__)
    order = source.dates or stored.day_order or likeliest
    notes = []
    if misfits[likeliest] < misfits.get(order, 0):
        doubt = f'Column "{name}" looks {likeliest}, but is read {order} as in training.'
        notes.append(Note("changed_date_order", f"{doubt} {_WRITE_ISO}", name))
    elif not stored.day_order and (example := unsettled_dates(readings, evidence)):
        doubt = f'Column "{name}": "{example}" could be day first or month first.'
        return Decision(tried, [Note("ambiguous_dates", f"{doubt} {_WRITE_ISO}", name)])
    found = readings[order].patterns if order in readings else []
    wider = replace(tried, patterns=list(dict.fromkeys([*(tried.patterns or ISO), *found])))
    return Decision(min(tried, wider, key=evidence.misfits), notes)
