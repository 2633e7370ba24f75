"""What tabmill tells the user about something that it did, or that needs a look."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    code: str
    """The kind of note, in snake case, such as `stray_cells`."""
    message: str
    """Whole sentences, which name the column themselves."""
    column: str | None = None

    def within(self, place: str) -> "Note":
        """The same note, with its message starting at a file's name."""
        return Note(self.code, f"{place}: {self.message}", self.column)
