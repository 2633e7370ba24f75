"""Deals rows to the training and test sides."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import Field, field_validator, model_validator

from tabmill.errors import TabmillError, counted
from tabmill.options import Options
from tabmill.table.parts import Table

TEST, TRAIN = 1, 2


class Split(Options):
    test: Annotated[float | str, Field(union_mode="left_to_right")] = Field(
        0.2, description="The share of rows to test on, or a file that is the whole test set."
    )
    group: str | None = Field(None, description="Rows that share its value share a side and fold.")
    time: str | None = Field(None, description="Test on the latest rows by this column.")

    @field_validator("test")
    @classmethod
    def _is_a_share(cls, test: float | str) -> float | str:
        if isinstance(test, float) and not 0 < test < 1:
            raise ValueError(f"{test:g} is not between 0 and 1. Write 0.2 for 20%.")
        return test

    @model_validator(mode="after")
    def _columns_differ(self) -> Self:
        if self.group and self.group == self.time:
            raise ValueError("`group` and `time` name the same column.")
        return self


@dataclass(frozen=True)
class Assignment:
    sides: np.ndarray
    """TRAIN, TEST, or 0 for a row that is set aside."""
    notes: list[str]


def assign(
    table: Table, split: Split, units: np.ndarray, known: np.ndarray, strata: np.ndarray, seed: int
) -> Assignment:
    """Keep each row's `known` side, and deal out the new rows a unit at a time."""
    by_unit = np.zeros(len(units), np.int8)
    for side in (TEST, TRAIN):
        by_unit[units[known == side]] = side
    notes = []
    if copies := int(np.count_nonzero(units != np.arange(len(units), dtype=np.int32))):
        kin = "in a group with" if split.group else "repeating"
        notes.append(
            f"Found {counted(copies, 'row')} {kin} another; such rows are never split apart."
        )
    if isinstance(split.test, str):
        sides = np.full(len(units), TRAIN, np.int8)
    elif split.time:
        sides = _by_time(table.column(split.time), split.test, units, by_unit, notes)
    else:
        sides = _at_random(split.test, units, by_unit, strata, np.random.default_rng(seed))
    test = sides == TEST
    if isinstance(split.test, float):
        if not test.any():
            raise TabmillError(
                "no row is left to test on: each was trained on before, or shares a group with "
                "one that is. Is the export cut short, or are there too few groups?"
            )
        if known.any() and abs(test.mean() - split.test) > 0.25 * split.test:
            notes.append(
                f"The test set is {test.mean():.0%} of the rows, not {split.test:.0%}, because "
                "rows keep the side that they were first dealt."
            )
    return Assignment(sides, notes)


def _at_random(
    share: float,
    units: np.ndarray,
    by_unit: np.ndarray,
    strata: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fill each stratum's test quota with new units in random order."""
    sizes = np.zeros(len(units), np.int32)
    np.add.at(sizes, units, np.int32(1))
    leads = sizes > 0
    if np.count_nonzero(leads) * 3 < len(units):
        # Large groups mix classes, so one row cannot stand for them.
        strata = np.zeros_like(strata)
    for stratum in np.unique(strata):
        here = leads & (strata == stratum)
        new = np.flatnonzero(here & (by_unit == 0)).astype(np.int32)
        rng.shuffle(new)
        quota = share * sizes.sum(where=here) - sizes.sum(where=here & (by_unit == TEST))
        quota = min(quota, 2 * share * sizes[new].sum())  # New rows must reach training too.
        filled = np.cumsum(sizes[new], dtype=np.int32)
        taken = int(np.count_nonzero(filled - sizes[new] // 2 <= quota + 0.5))
        if np.count_nonzero(here) > 2 and not (by_unit[here] == TEST).any():
            taken = max(taken, 1)
        if not (by_unit[here] == TRAIN).any():
            taken = min(taken, len(new) - 1)
        by_unit[new] = TRAIN
        by_unit[new[:taken]] = TEST
    return np.asarray(by_unit[units])


def _by_time(
    times: pl.Series, share: float, units: np.ndarray, by_unit: np.ndarray, notes: list[str]
) -> np.ndarray:
    if times.dtype == pl.String:
        raise TabmillError(
            f'the time column "{times.name}" is text, not dates or numbers. `tabmill inspect` '
            "shows how it was read."
        )
    values = times.to_physical()
    cut: Any = values.quantile(1 - share, "higher")
    if cut == values.min():
        cut = values.filter(values > cut).min()
    if cut is None:
        raise TabmillError(
            f'the time column "{times.name}" has one value, so it cannot order rows.'
        )
    late = (values >= cut).fill_null(False).to_numpy()
    dated = values.is_not_null().to_numpy()
    by_unit[units[~late & dated]] = TRAIN
    sides = np.where(late, np.where(by_unit[units] == TRAIN, 0, TEST), TRAIN * dated).astype(
        np.int8
    )
    if undated := int(np.count_nonzero(~dated)):
        notes.append(f'Set aside for having no "{times.name}": {counted(undated, "row")}.')
    if stranded := int(np.count_nonzero(late & (sides == 0))):
        notes.append(
            f"Set aside: {counted(stranded, 'row')} from the test period that were trained on "
            "before or share a group with a training row."
        )
    return sides
