"""The pipeline file."""

import re
import zoneinfo
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from tabmill.errors import suggest
from tabmill.options import Names, Options, as_list
from tabmill.promote.gate import Gate
from tabmill.read.source import Source
from tabmill.registry.version import Trust
from tabmill.search.options import Training
from tabmill.split.assignment import Split
from tabmill.sql.query import MAIN

_CRON = re.compile(r"@(hourly|daily|weekly|monthly)|([\w*/,#-]+\s+){4}[\w*/,#-]+")


class Schedule(Options):
    cron: str = Field(description="Five fields, such as `0 3 * * *`.")
    timezone: str = Field("UTC", description="An IANA name, such as Europe/Paris.")

    @model_validator(mode="before")
    @classmethod
    def _from_cron(cls, value: Any) -> Any:
        return {"cron": value} if isinstance(value, str) else value

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, cron: str) -> str:
        highest = zip(cron.split(), (59, 23, 31, 12, 7), strict=False)
        in_range = all(
            int(n) <= most for part, most in highest for n in re.findall(r"(?<![/\d])\d+", part)
        )
        if not _CRON.fullmatch(cron) or not in_range:
            raise ValueError(f'"{cron}" is not a cron schedule. "0 3 * * 1" is 03:00 on Mondays.')
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            zoneinfo.ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'unknown time zone "{zone}". '
                f"{suggest(zone, sorted(zoneinfo.available_timezones()))}"
            ) from None
        return zone


class NestedCv(Options):
    outer: int = Field(5, ge=2, description="Folds that score the whole search.")
    inner: int = Field(2, ge=2, description="Folds of the search inside each.")


class ValidationCurve(Options):
    param: str = Field(description="A parameter of the best model, or `step.option`.")
    values: list[Any] = Field(min_length=2, max_length=50)


def _kind_of_source(value: Any) -> str:
    named = (
        isinstance(value, dict)
        and "path" not in value
        and not value.keys() <= Source.model_fields.keys()
    )
    return "[named]" if named else "[one]"


class Pipeline(Training):
    source: Annotated[
        Annotated[Source, Tag("[one]")] | Annotated[dict[str, Source], Tag("[named]")],
        Discriminator(_kind_of_source),
    ] = Field(description="One source, or several by name for the SQL. The first is the main one.")
    target: str = Field(description="The column to predict.")
    key: Names = Field([], description="Identifies a row; leads each prediction; never a feature.")
    drop: Names = Field([], description="Columns that are not features.")
    keep: Names = Field([], description="Columns that the leak screen may not exclude.")
    where: str | None = Field(
        None, description="An SQL condition on the rows to train and test on."
    )
    max_rejected: float = Field(
        0.05, ge=0, le=1, description="The share of rejected rows past which a run fails."
    )
    split: Split = Split()
    gate: Gate = Gate()
    nested_cv: NestedCv | None = Field(None, description="`{}` scores the search itself.")
    learning_curve: bool = Field(False, description="Score the best model on growing samples.")
    validation_curve: ValidationCurve | None = None
    schedule: Schedule | None = Field(None, description="When to retrain.")
    retrain_on: Annotated[list[Literal["change", "drift"]], BeforeValidator(as_list)] = Field(
        ["change"], description="What else starts retraining: a changed source file, or drift."
    )
    score: str | None = Field(None, description="A glob of files to score, each once.")
    cluster: str | None = Field(None, description="A Dask scheduler's address, or `local`.")
    trust: Names = Field([], description="Further types that a stored model may hold.")

    @field_validator("nested_cv", mode="before")
    @classmethod
    def _from_switch(cls, value: Any) -> Any:
        return {} if value is True else None if value is False else value

    @field_validator("learning_curve", mode="before")
    @classmethod
    def _from_empty(cls, value: Any) -> Any:
        return True if value == {} else value

    @model_validator(mode="after")
    def _target_has_one_role(self) -> Self:
        roles: dict[str, list[Any]] = {
            "key": self.key,
            "drop": self.drop,
            "split": [self.split.group, self.split.time],
        }
        for role, names in roles.items():
            if self.target in names:
                raise ValueError(f'the target "{self.target}" cannot also be under `{role}`.')
        return self

    @property
    def sources(self) -> dict[str, Source]:
        return self.source if isinstance(self.source, dict) else {MAIN: self.source}

    @property
    def main_source(self) -> Source:
        return next(iter(self.sources.values()))

    @property
    def inputs(self) -> list[Source]:
        """The sources, and the test file if there is one."""
        test = [Source(path=self.split.test)] if isinstance(self.split.test, str) else []
        return [*self.sources.values(), *test]

    @property
    def training(self) -> dict[str, Any]:
        """The options that decide what is learned."""
        return self.model_dump(include=set(Training.model_fields))

    @property
    def trusted(self) -> Trust:
        return Trust(Training.import_paths_in(self.training), self.trust)

    @property
    def lineage(self) -> str:
        """Another kind of split cannot keep the sides of this one, so each has its own ledger."""
        return repr((self.split.group, self.split.time, isinstance(self.split.test, str)))

    def shareable(self) -> dict[str, Any]:
        """The file's settings, without whatever may be secret in a URL."""
        sources = {
            name: s.model_dump(exclude_defaults=True) | {"path": s.label}
            for name, s in self.sources.items()
        }
        return self.model_dump(exclude_defaults=True) | {"source": sources}
