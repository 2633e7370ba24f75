"""The champion as a measure of rows: how far it errs on them, against how far it usually does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tabmill.model.file import ModelFile
from tabmill.promote.comparison import predict
from tabmill.promote.gate import skill
from tabmill.table.stride import stride

MOST_ROWS = 10_000
_DRAWS = 6


@dataclass(frozen=True)
class Rise:
    """How much larger some losses are than others."""

    share: float
    sureness: float
    """In standard errors."""

    @classmethod
    def paired(cls, before: np.ndarray, after: np.ndarray) -> "Rise":
        return cls._of(before, after, float((after - before).std()) / np.sqrt(len(before)))

    @classmethod
    def between(cls, before: np.ndarray, after: np.ndarray) -> "Rise":
        return cls._of(
            before, after, float(np.sqrt(before.var() / len(before) + after.var() / len(after)))
        )

    @classmethod
    def _of(cls, before: np.ndarray, after: np.ndarray, noise: float) -> "Rise":
        gap = float(after.mean() - before.mean())
        return cls(gap / max(float(before.mean()), 1e-12), gap / max(noise, 1e-12))

    def exceeds(self, share: float, sureness: float) -> bool:
        return self.share > share and self.sureness > sureness


@dataclass(frozen=True)
class Measured:
    """Rows with their encoded target, and a model's output for them."""

    rows: pl.DataFrame
    y: np.ndarray
    output: np.ndarray

    @property
    def losses(self) -> np.ndarray:
        """Each row's, in a form that no single wild row can swamp."""
        if self.output.ndim == 1:
            return np.asarray(np.abs(self.y - self.output))
        return np.asarray(-np.log(self.output[np.arange(len(self.y)), self.y].clip(1e-3)))

    @property
    def skill(self) -> float:
        return skill(self.y, self.output)


@dataclass(frozen=True)
class Yardstick:
    serving: ModelFile
    scored: ModelFile
    """The fit that never saw the champion's test rows."""
    train: pl.DataFrame
    test: pl.DataFrame

    @cached_property
    def rows(self) -> pl.DataFrame:
        return pl.concat([self.train, self.test], how="diagonal_relaxed")

    @cached_property
    def usual(self) -> Measured:
        return measure(self.scored, self.test)

    def fall_on(self, new: Measured) -> Rise:
        """Errors that only grew with the spread of the target, or with its trend, are no fall."""
        usual = self.usual
        if new.output.ndim == 2:
            return Rise.between(usual.losses, new.losses)
        before, after = usual.y - usual.output, new.y - new.output
        lag = before.mean()
        if self.serving.manifest.refitted and abs(lag) > 2 * before.std() / np.sqrt(len(before)):
            reach = 1.5 * max(1, len(after) / len(before))
            before, after = before - lag, after - lag * np.clip(after.mean() / lag, 0, reach)
        spreads = [np.abs(each.y - np.median(each.y)).mean() for each in (usual, new)]
        growth = np.clip(spreads[1] / (spreads[0] or 1), 1, 2)
        return Rise.between(np.abs(before), np.abs(after) / growth)

    def relies_on(self, column: str, margin: float) -> bool:
        usual = self.usual
        return (
            Rise.paired(usual.losses, self.without(self.scored, column, usual).losses).share
            > margin / 2
        )

    def without(self, stored: ModelFile, column: str, found: Measured) -> Measured:
        """The mean output with other rows' values in that column."""
        rng, values = np.random.default_rng(0), self.train[column]
        variants = [
            found.rows.with_columns(values[rng.integers(len(values), size=len(found.y))])
            for _ in range(_DRAWS)
        ]
        outputs = np.split(predict(stored, pl.concat(variants)).output, _DRAWS)
        return Measured(found.rows, found.y, np.mean(outputs, axis=0))


def measure(stored: ModelFile, rows: pl.DataFrame) -> Measured:
    """On some of the rows whose class the model knows."""
    target = stored.manifest.target
    y = target.encode(rows[target.column])
    known = np.flatnonzero(y >= 0 if target.classes else np.isfinite(y))
    some = known[stride(len(known), MOST_ROWS)]
    return Measured(rows[some], y[some], predict(stored, rows[some]).output)
