"""A few rows as plain text, and what they show about which of them are data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tabmill.table.formats import MISSING, PADDING

EDGE_ROWS = 30
"""How far titles reach down from the top, and footers up from the end."""
_VALUE = re.compile(
    r"[-+(]?([A-Z]{0,3}[$€£¥₹])?\s*[-+]?[.,]?\d[\d.,:/' \u00a0\u202fTZ+-]*"
    r"([eE][-+]?\d+)?\s*[%$€£)]?"
)


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return bool(_VALUE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]

    @classmethod
    def of(cls, line: int, cells: Iterable[str | None]) -> "Record":
        return cls(line, [(cell or "").strip(PADDING) for cell in cells])

    @property
    def written(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def filled(self) -> int:
        return len(self.written)

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


class Body:
    """What ordinary rows look like, so that other rows can be told from them."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.width = max((len(record.cells) for record in records), default=0)
        later = records[len(records) // 3 :][:EDGE_ROWS]
        self.typed = [i for i in range(self.width) if _mostly_values(later, i)]
        """The columns of numbers or dates."""

    def values(self, record: Record) -> list[str]:
        return [cell for i in self.typed if is_value(cell := record.cell(i))]

    def misplaced_words(self, record: Record) -> set[str]:
        """The row's words in columns of numbers or dates."""
        return {cell for i in self.typed if is_word(cell := record.cell(i))}

    def is_wording(self, record: Record) -> bool:
        """Words, and no value, where the other rows have values: names, units or a note."""
        return bool(self.misplaced_words(record)) and not self.values(record)

    def recurs(self, record: Record) -> bool:
        """Whether one of the row's words also stands in its column in another row."""
        return any(
            other.line != record.line and other.cell(i) == cell
            for i, cell in enumerate(record.cells)
            if is_word(cell)
            for other in self.records
        )


def _mostly_values(records: Sequence[Record], position: int) -> bool:
    cells = [cell for r in records if (cell := r.cell(position)).lower() not in MISSING]
    return 2 * sum(map(is_value, cells)) > len(cells)
