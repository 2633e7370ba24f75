"""The `source` key of a pipeline file, which can be checked without the others."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, PlainSerializer, Tag

from tabmill.options import Options, with_known_keys
from tabmill.read.source import Source
from tabmill.settings import as_list
from tabmill.table.parts import MAIN


def _options(value: Any) -> Any:
    """A path may stand for a source, and one name for a list."""
    if not isinstance(value, dict):
        return {"path": value} if isinstance(value, str) else value
    lists = {key: as_list(value[key]) for key in ("missing", "text") if key in value}
    return with_known_keys(value, Source.__dataclass_fields__) | lists


_AsWritten = Annotated[
    Source, BeforeValidator(_options), PlainSerializer(lambda source: source.chosen)
]


def _kind_of_source(value: Any) -> str:
    named = (
        isinstance(value, dict)
        and "path" not in value
        and not value.keys() <= Source.__dataclass_fields__.keys()
    )
    return "[named]" if named else "[one]"


class Sources(Options):
    source: Annotated[
        Annotated[_AsWritten, Tag("[one]")] | Annotated[dict[str, _AsWritten], Tag("[named]")],
        Discriminator(_kind_of_source),
    ] = Field(description="One source, or several by name for the SQL. The first is the main one.")

    @property
    def sources(self) -> dict[str, Source]:
        return self.source if isinstance(self.source, dict) else {MAIN: self.source}

    @property
    def main_source(self) -> Source:
        return next(iter(self.sources.values()))
