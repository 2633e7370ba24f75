import itertools

import pytest

from tabmill.project.sources import Sources
from tabmill.read.reader import read
from tabmill.table.parts import LINE, PROBLEM


class Result:
    """A reading as plain Python values."""

    def __init__(self, reading):
        self.frame = reading.table.scan().collect()
        self.formats = reading.formats
        self.columns = {name: self.frame[name].to_list() for name in reading.formats}
        self.types = {name: format.type for name, format in reading.formats.items()}
        self.lines = self.frame[LINE].to_list()
        self.problems = self.frame[PROBLEM].to_list()
        notes = [*reading.notes, *reading.problem_notes()]
        self.notes = "\n".join(note.message for note in notes)
        self.codes = [(note.code, note.column) for note in notes]
        self.table = reading.table
        self.parts = len(reading.table.parts)

    def __getitem__(self, name):
        return self.columns[name]


@pytest.fixture(scope="session")
def read_path(tmp_path_factory):
    """Reads a path or a URL, with the options of `source`."""
    root, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def reading(path, stored=None, **options):
        source = Sources.checked(source={"path": str(path), **options}).main_source
        return Result(read(source, root, root / str(next(numbers)), stored))

    return reading


@pytest.fixture(scope="session")
def read_text(read_path, tmp_path_factory):
    """Saves text or bytes in a file, and reads it."""
    root = tmp_path_factory.mktemp("files")

    def reading(content, /, name="t.csv", **options):
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(root / name, **options)

    return reading


@pytest.fixture(scope="session")
def read_cells(read_text):
    """Reads cells as the column "x", beside a column of row numbers."""

    def reading(cells, separator=",", **options):
        rows = [f'{n}{separator}"{cell}"\n' for n, cell in enumerate(cells)]
        return read_text(f"n{separator}x\n" + "".join(rows), **options)

    return reading
