"""A fitted model: prepared columns in, numbers or probabilities out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.errors import TabmillError
from tabmill.model.estimator import Estimator
from tabmill.model.matrix import Values, dense
from tabmill.model.preparation import Preparation
from tabmill.model.probabilities import from_margins, logarithms, with_priors
from tabmill.model.rows import Rows
from tabmill.table.parts import pipelined

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class TargetScale:
    """Undoes what was done to the target for fitting."""

    log: bool = False
    centre: float = 0.0
    spread: float = 1.0
    highest: float = np.inf
    priors: np.ndarray | None = None
    """The true class shares, if the model was fitted on even ones."""

    @classmethod
    def of_numbers(cls, y: np.ndarray, log: bool, standardize: bool) -> "TargetScale":
        if log and y.min() <= -1:
            raise TabmillError(f"`log_target` needs a target above -1, and it holds {y.min():g}.")
        values = np.log1p(y) if log else y
        # A small error in a logarithm far out would be an enormous one in the target.
        highest = float(values.max() + np.ptp(values) / 2) if log else np.inf
        if standardize:
            return cls(log, float(values.mean()), float(values.std()) or 1.0, highest)
        return cls(log, highest=highest)

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(((np.log1p(y) if self.log else y) - self.centre) / self.spread)

    def back(self, found: np.ndarray) -> np.ndarray:
        if found.ndim == 1:
            values = found * self.spread + self.centre
            return np.asarray(np.expm1(values.clip(max=self.highest))) if self.log else values
        return found if self.priors is None else with_priors(found, self.priors)


@dataclass(frozen=True)
class Member:
    estimator: Estimator
    scale: TargetScale

    def predict(self, x: Values) -> np.ndarray:
        found = self.estimator.predict(x)
        return self.scale.back(found[:, 0] if found.shape[1] == 1 else found)


@dataclass(frozen=True)
class Part:
    """The members that were fitted on one preparation, and the weight of each."""

    preparation: Preparation
    members: list[Member]
    weights: list[float]
    fold: int = 0


@dataclass(frozen=True)
class Calibration:
    """Sharpens or softens probabilities, and shifts each class."""

    slope: float
    shifts: np.ndarray

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        return from_margins(self.slope * logarithms(probabilities) + self.shifts)


@dataclass(frozen=True)
class ConformalInterval:
    """How far the truth is likely to be from a prediction: a model of the error's size."""

    preparation: Preparation
    estimator: Estimator
    least: float
    factor: float = 1.0

    def half_width(self, frame: pl.DataFrame, predicted: np.ndarray) -> np.ndarray:
        x = np.column_stack([dense(self.preparation.apply(frame)), predicted])
        return np.asarray(self.factor * self.estimator.predict(x)[:, 0].clip(self.least))


@dataclass(frozen=True)
class Model:
    parts: list[Part]
    classes: int
    calibration: Calibration | None = None
    threshold: float = 0.5
    interval: ConformalInterval | None = None
    sampling: np.ndarray | None = None
    """The share of each class that was sampled for training, if the shares differ."""
    lowest: float = -np.inf
    highest: float = np.inf
    """What a numeric target can be."""

    def within_range(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.lowest, self.highest)

    def predict(self, frame: pl.DataFrame) -> np.ndarray:
        """A number a row, or a probability for each class."""
        if frame.is_empty():
            return np.empty((0, self.classes) if self.classes else 0)
        step = max(500, _CELLS_AT_ONCE // (3 * frame.width))
        if frame.height > step:
            return np.concatenate([self.predict(chunk) for chunk in frame.iter_slices(step)])
        rows, total = Rows(frame), np.zeros(())
        for part in self.parts:
            x = part.preparation.apply(rows)
            for member, weight in zip(part.members, part.weights, strict=True):
                total = total + weight * member.predict(x)
        if not self.classes:
            return self.within_range(total)
        total = self.calibration.apply(total) if self.calibration else total
        return total if self.sampling is None else with_priors(total, 1 / self.sampling)

    def predict_on_all_cores(self, frame: pl.DataFrame) -> np.ndarray:
        shares = [*frame.iter_slices(max(200, -(-frame.height // limits.cores())))] or [frame]
        return np.concatenate(list(pipelined(self.predict, shares, limits.cores())))

    def predict_each(self, frames: list[pl.DataFrame]) -> list[np.ndarray]:
        """Frames of one height in one call, because each call has a fixed cost for every member."""
        return np.split(self.predict_on_all_cores(pl.concat(frames, rechunk=True)), len(frames))

    def one_fold(self) -> "Model":
        """The same blend from a single fold's fits: a quick likeness, for explanations."""
        folds = {part.fold for part in self.parts}
        last = [part for part in self.parts if part.fold == max(folds)]
        scale = sum(sum(p.weights) for p in self.parts) / sum(sum(p.weights) for p in last)
        return replace(
            self, parts=[replace(p, weights=[w * scale for w in p.weights]) for p in last]
        )
