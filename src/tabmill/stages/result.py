"""What a stage returns. The command line, the report and the Dagster UI all show this."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from tabmill.errors import TabmillError

_FILE = "result.json"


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
class Result:
    fingerprint: str = ""
    """Equal for equal content. By default, a digest of the stage's inputs."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Numbers and short texts for people."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was done to the data, or might need a look."""
    schema: dict[str, str] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    """What later stages need, as JSON."""
    folder: Path = Path()
    """Where its files are, once published."""

    def to_json(self) -> str:
        tables = {name: table.to_dict(as_series=False) for name, table in self.tables.items()}
        fields = {name: value for name, value in vars(self).items() if name != "folder"}
        return json.dumps(
            fields | {"tables": tables, "checks": list(map(asdict, self.checks))}, default=str
        )

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Result":
        stored = json.loads((folder / _FILE).read_bytes())
        tables = {
            name: pl.DataFrame(table, strict=False) for name, table in stored["tables"].items()
        }
        checks = [Check(**check) for check in stored["checks"]]
        return cls(**stored | {"tables": tables, "checks": checks, "folder": folder})


def preview(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.head(5).select(frame.columns[:30])
