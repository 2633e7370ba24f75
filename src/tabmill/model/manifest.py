"""What a model version records. Every later release must open what this one writes."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict

from tabmill.families.boosting import lightgbm
from tabmill.table.formats import Format, Type
from tabmill.table.target import Target

FORMAT = 1
_LIBRARIES = ("tabmill", "scikit-learn", "lightgbm", "numpy", "scipy", "polars", "skops")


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


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    format: int = FORMAT
    created: str
    fingerprint: str
    data_fingerprint: str
    libraries: dict[str, str]
    pipeline: dict[str, Any]
    training: dict[str, Any]
    """The options that rebuild the model from its stored rows, the seed among them."""
    split: str
    """Versions with the same value here dealt their rows from one ledger."""
    intake: Inputs
    target: Target
    metric: str
    label: str
    cv_score: float
    baseline: list[float]
    sampling: list[float] | None


def installed_libraries() -> dict[str, str]:
    versions = {name: version(name) for name in _LIBRARIES}
    return versions if lightgbm() else versions | {"lightgbm": "cannot load"}
