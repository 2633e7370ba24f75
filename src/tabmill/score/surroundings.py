"""What a model needs from where it is used: side tables for its SQL, and the contract's checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tabmill.errors import TabmillError
from tabmill.model.file import ModelFile
from tabmill.model.manifest import Rules
from tabmill.read.openers import frame_piece
from tabmill.read.reader import read, read_pieces
from tabmill.read.source import Source
from tabmill.table.formats import Format
from tabmill.table.parts import Table


@dataclass(frozen=True)
class Surroundings:
    rules: Rules
    root: Path = Path()
    """Where paths start."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    """Side tables by name. They are read afresh for each scoring, so new keys find their rows."""
    advice: str = "which the pipeline no longer names"
    """Ends the message about a side table that is absent."""
    coded_checks: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    """Gives the failures of the checks that only pandera can run."""
    protected: Sequence[Source] = ()
    """Files that predictions must not replace."""
    sealed: bool = False
    """Whether the SQL is kept from files and the network."""

    def side_tables(self, stored: ModelFile, scratch: Path) -> dict[str, Table]:
        _, *sides = stored.manifest.inputs.formats.items()
        return {
            name: self._side_table(stored, name, formats, scratch / str(position))
            for position, (name, formats) in enumerate(sides)
        }

    def _side_table(
        self, stored: ModelFile, name: str, formats: dict[str, Format], folder: Path
    ) -> Table:
        if name in self.sources:
            return read(self.sources[name], self.root, folder, formats).table
        if name not in stored.tables:
            raise TabmillError(f'the model\'s SQL needs the source "{name}", {self.advice}.')
        cells = pl.DataFrame(stored.tables[name], dict.fromkeys(stored.tables[name], pl.String))
        plain = {column: Format(formats[column].type) for column in cells.columns}
        return read_pieces([frame_piece(cells, name)], Source(path=name), folder, plain).table
