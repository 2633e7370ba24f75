"""The keys of a pipeline file that scoring needs. Checking the others takes scikit-learn."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from tabmill.model.scikit import Trust
from tabmill.options import Names, Options, as_list
from tabmill.read.source import Source
from tabmill.table.parts import MAIN


def _kind_of_source(value: Any) -> str:
    named = (
        isinstance(value, dict)
        and "path" not in value
        and not value.keys() <= Source.model_fields.keys()
    )
    return "[named]" if named else "[one]"


class Sources(Options):
    source: Annotated[
        Annotated[Source, Tag("[one]")] | Annotated[dict[str, Source], Tag("[named]")],
        Discriminator(_kind_of_source),
    ] = Field(description="One source, or several by name for the SQL. The first is the main one.")
    trust: Names = Field([], description="Further types that a stored model may hold.")

    @property
    def sources(self) -> dict[str, Source]:
        return self.source if isinstance(self.source, dict) else {MAIN: self.source}

    @property
    def main_source(self) -> Source:
        return next(iter(self.sources.values()))

    def trusted(self, settings: dict[str, Any]) -> Trust:
        return Trust(own_classes(settings), self.trust)


def own_classes(settings: dict[str, Any]) -> list[str]:
    """The import paths that a pipeline's steps and models name, found without importing any."""
    steps = (
        step.get("transformer")
        for step in as_list(settings.get("prepare"))
        if isinstance(step, dict)
    )
    paths = [path for step in steps if isinstance(step, dict) for path in as_list(step.get("path"))]
    for entry in as_list(settings.get("models")):
        paths += entry if isinstance(entry, dict) else [entry]
    return [path for path in paths if isinstance(path, str) and "." in path]
