"""Assigns rows to training and test. The order of the rows has no say in it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from tabmill.errors import TabmillError, counted
from tabmill.notes import Note
from tabmill.options import Options
from tabmill.table.digests import mixed, row_digests
from tabmill.table.hashes import occurrence_hashes
from tabmill.table.parts import Table, user_columns

TEST, TRAIN = 1, 2
Priorities = NDArray[np.uint32]


class Split(Options):
    test: Annotated[float | str, Field(union_mode="left_to_right")] = Field(
        0.2, description="The share of rows to test on, or a file that is the whole test set."
    )
    group: str | Literal[False] | None = Field(
        None,
        description=(
            "Rows that share its value stay together, in the split and the folds. By default it "
            "is found, as are near copies; `false` turns that off."
        ),
    )
    time: str | Literal[False] | None = Field(
        None,
        description=(
            "Test on the latest rows by this column. By default it is found; `false` turns that "
            "off."
        ),
    )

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

    @property
    def lineage(self) -> str:
        """Each kind of split has its own ledger, since it cannot keep the test rows of another."""
        return repr((self.group or None, self.time or None, isinstance(self.test, str)))


@dataclass(frozen=True)
class Assignment:
    subsets: np.ndarray
    """TRAIN, TEST, or 0 for a row that is set aside."""
    notes: list[Note]


def priorities(table: Table, seed: int, count_repeats: bool) -> Priorities:
    """A random number for each row that depends on its values, and not on its place.

    With `count_repeats`, equal rows get different ones.
    """
    if count_repeats:
        digests = np.concatenate([row_digests(user_columns(batch)) for batch in table.batches()])
        return mixed(occurrence_hashes(digests), seed).astype(np.uint32)
    drawn = (mixed(row_digests(user_columns(batch)), seed) for batch in table.batches())
    return np.concatenate([each.astype(np.uint32) for each in drawn])


def arrival_times(arrivals: np.ndarray, order: Priorities, share: float) -> np.ndarray:
    """Times that keep the latest exports whole as the test rows, unless that takes over half."""
    times = arrivals + order / 2.0**32
    cut = np.floor(np.quantile(times, 1 - share))
    return np.asarray(np.minimum(times, cut) if np.mean(times >= cut) <= 0.5 else times)


def assign(
    split: Split,
    times: pl.Series | None,
    groups: np.ndarray,
    known: np.ndarray,
    strata: np.ndarray,
    order: Priorities,
) -> Assignment:
    """Rows stay where they are `known` to be, and new ones are assigned a group at a time."""
    by_group = np.zeros(len(groups), np.int8)
    for subset in (TEST, TRAIN):
        by_group[groups[known == subset]] = subset
    notes = []
    if copies := int(np.count_nonzero(groups != np.arange(len(groups), dtype=np.int32))):
        kin = "in a group with" if split.group else "repeating, or nearly repeating,"
        said = f"Found {counted(copies, 'row')} {kin} another; such rows are never split apart."
        notes.append(Note("kept_together", said, split.group or None))
    if isinstance(split.test, str):
        return Assignment(np.full(len(groups), TRAIN, np.int8), notes)
    if times is not None:
        dated = _by_time(times, split.test, groups, by_group)
        subsets, notes = dated.subsets, notes + dated.notes
    else:
        subsets = _at_random(split.test, groups, by_group, strata, order)
    if not (test := subsets == TEST).any():
        raise TabmillError(
            "no row is left to test on: each was trained on before, or shares a group with "
            "one that is. Is the export cut short, or are there too few groups?"
        )
    if known.any() and abs(test.mean() - split.test) > 0.25 * split.test:
        said = (
            f"The test set is {test.mean():.0%} of the rows, not {split.test:.0%}, because "
            "a row that was trained on never becomes a test row."
        )
        notes.append(Note("test_share", said))
    return Assignment(subsets, notes)


def _at_random(
    share: float,
    groups: np.ndarray,
    by_group: np.ndarray,
    strata: np.ndarray,
    order: Priorities,
) -> np.ndarray:
    """Fill each stratum's test quota with new groups in random order."""
    sizes = np.zeros(len(groups), np.int32)
    np.add.at(sizes, groups, np.int32(1))
    leads = sizes > 0
    if np.count_nonzero(leads) * 3 < len(groups):
        # Large groups mix classes, so one row cannot stand for them.
        strata = np.zeros_like(strata)
    if not leads.all():
        own, strata, order = (strata, order), np.zeros_like(strata), np.zeros_like(order)
        np.maximum.at(strata, groups, own[0])
        np.add.at(order, groups, own[1])
    for stratum in np.unique(strata):
        here = leads & (strata == stratum)
        new = np.flatnonzero(here & (by_group == 0)).astype(np.int32)
        new = new[np.argsort(order[new], kind="stable")]
        quota = share * sizes.sum(where=here) - sizes.sum(where=here & (by_group == TEST))
        quota = min(quota, 2 * share * sizes[new].sum())  # New rows must reach training too.
        filled = np.cumsum(sizes[new], dtype=np.int32)
        taken = int(np.count_nonzero(filled - sizes[new] // 2 <= quota + 0.5))
        if np.count_nonzero(here) > 2 and not (by_group[here] == TEST).any():
            taken = max(taken, 1)
        if not (by_group[here] == TRAIN).any():
            taken = min(taken, len(new) - 1)
        by_group[new] = TRAIN
        by_group[new[:taken]] = TEST
    return np.asarray(by_group[groups])


def _by_time(
    times: pl.Series, share: float, groups: np.ndarray, by_group: np.ndarray
) -> Assignment:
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
    by_group[groups[~late & dated]] = TRAIN
    subsets = np.where(late, np.where(by_group[groups] == TRAIN, 0, TEST), TRAIN * dated).astype(
        np.int8
    )
    notes = []
    if undated := int(np.count_nonzero(~dated)):
        said = f'Set aside for having no "{times.name}": {counted(undated, "row")}.'
        notes.append(Note("no_time", said, times.name))
    if stranded := int(np.count_nonzero(late & (subsets == 0))):
        said = (
            f"Set aside: {counted(stranded, 'row')} from the test period that were trained on "
            "before or share a group with a training row."
        )
        notes.append(Note("set_aside", said))
    return Assignment(subsets, notes)
