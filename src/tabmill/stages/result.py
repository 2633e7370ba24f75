"""What the results of all stages share. Each stage has a record of its own for the rest."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from tabmill.errors import TabmillError
from tabmill.notes import Note

Frame = Annotated[
    pl.DataFrame,
    PlainValidator(lambda table: pl.DataFrame(table, strict=False)),
    PlainSerializer(lambda table: table.to_dict(as_series=False)),
]
"""A small table for people, which is stored within its result."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str
    """What was found and, if it failed, what to do."""

    @classmethod
    def unless(cls, name: str, trouble: str, otherwise: str) -> "Check":
        """Passes unless there is trouble to tell of."""
        return cls(name, not trouble, trouble or otherwise)


class FailedChecks(TabmillError):
    """A blocking check failed, so the stage published nothing."""

    def __init__(self, checks: list[Check]) -> None:
        super().__init__(" ".join(check.message for check in checks if not check.passed))
        self.checks = checks


@dataclass(frozen=True)
class Display:
    """A result under the headings that people see. No stage reads another's."""

    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)
    schema: dict[str, str] = field(default_factory=dict)


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")

    fingerprint: str = ""
    """Equal for equal content. By default, the key under which it is cached."""
    checks: list[Check] = []
    notes: list[Note] = []
    folder: Path = Field(Path(), exclude=True)
    """Where its files are, once published."""

    def display(self) -> Display:
        raise NotImplementedError


def preview(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.head(5).select(frame.columns[:30])
