"""What a model file says about itself. Every later release must open what this one writes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from tabmill.table.formats import Format, Type
from tabmill.table.target import Target

FORMAT = 2
_FEW_SPELLINGS = 30


@dataclass(frozen=True)
class Inputs:
    """How raw rows become the model's features."""

    formats: dict[str, dict[str, Format]]
    """By source, the main one first."""
    options: dict[str, Any]
    """The main source's reading options that also hold for a file to score."""
    sql: str | None
    tracked_sql: str | None
    needs: list[str]
    """The main source's columns that a file to score must have."""
    labels: list[str]
    """The main source's columns that give the target."""
    keys: list[str]
    features: dict[str, Type]
    levels: dict[str, list[str]] = field(default_factory=dict)
    complete: list[str] = field(default_factory=list)
    """Features that training never saw missing."""
    magnitudes: dict[str, list[float]] = field(default_factory=dict)
    """A number feature's sizes when not zero: nearly the least, the median, nearly the most."""
    together: dict[str, str] = field(default_factory=dict)
    """Features that the SQL makes from several rows, and which rows those are."""

    @property
    def main_formats(self) -> dict[str, Format]:
        return next(iter(self.formats.values()))

    def discreet(self, rows: int | None = None) -> "Inputs":
        """Without the spellings of columns that are not read, or that are nearly all of `rows`.

        Those would be a copy of the column, such as the customers' names.
        """
        used = {*self.needs, *self.labels}
        kept = {
            name: format
            if name in used and len(format.spellings) <= max(_FEW_SPELLINGS, (rows or math.inf) / 2)
            else replace(format, spellings=[])
            for name, format in self.main_formats.items()
        }
        return replace(self, formats=self.formats | {next(iter(self.formats)): kept})


@dataclass(frozen=True)
class ValueTest:
    name: str
    """pandera's name for the check."""
    arguments: list[Any]
    wording: str


@dataclass(frozen=True)
class ColumnRules:
    dtype: str | None
    nullable: bool
    tests: list[ValueTest]


@dataclass(frozen=True)
class Rules:
    """The part of a contract that is plain data."""

    columns: dict[str, ColumnRules] = field(default_factory=dict)
    in_code: list[str] = field(default_factory=list)
    """The checks that only pandera can run."""
    source: str = ""
    """A digest of the contract's file, if that always gives these rules."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    name: str
    version: int
    created: str
    libraries: dict[str, str]
    pipeline: dict[str, Any]
    training: dict[str, Any]
    """The options that decided what was learned, the seed among them."""
    code: str = ""
    """A digest of the user's own classes, if the pipeline names any."""
    data_fingerprint: str
    row_files: dict[str, str] = field(default_factory=dict)
    """A digest of each file of rows that the registry keeps beside this one."""
    split: str
    """Versions with the same value here took their rows from one ledger."""
    ledger_entries: int = 0
    time: str | None = None
    group: str | None = None
    """The columns that the rows were split by, declared or found."""
    rows: int = 0
    """How many it had to train and test on, if that was recorded."""
    refitted: bool = False
    """Whether it went on to learn the test rows. Its scores are then of the fit that had not."""
    inputs: Inputs
    rules: Rules = field(default_factory=Rules)
    target: Target
    threshold: float | None = None
    metric: str
    label: str
    cv_score: float | None
    scores: dict[str, float | None] = field(default_factory=dict)
    """On the test rows. The registry keeps them beside the file, and `export` adds them."""
    baseline: list[float]
    sampling: list[float] | None
