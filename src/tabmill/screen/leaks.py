"""Finds the columns that give the target away, and those that are merely very strong."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy import stats

from tabmill.errors import listed
from tabmill.screen.spelled import holds_the_number, names_its_class, parts_of
from tabmill.table.formats import MISSING
from tabmill.table.identifiers import looks_like_identifier
from tabmill.table.stride import stride

_SAMPLE_CELLS = 5_000_000
_SPELLED_ROWS = 2_000
_ROWS_FOR_PROOF = 150
"""With fewer rows, a perfect separation by one number can be honest."""


@dataclass(frozen=True)
class Screening:
    excluded: dict[str, str] = field(default_factory=dict)
    strong: list[str] = field(default_factory=list)


def screen(features: pl.DataFrame, y: np.ndarray, labels: list[str], source_rows: int) -> Screening:
    """Regression has no `labels`. `source_rows` tells a row number from a measurement."""
    classes = len(labels)
    excluded = {c.name: reason for c in features if (reason := _empty(c, source_rows))}
    some = stride(features.height, min(50_000, max(2_000, _SAMPLE_CELLS // max(1, features.width))))
    sample, y = features.drop(excluded)[some], y[some]
    strong = []
    for column in sample:
        explained, exact = (_separation if classes else _fit)(column, y)
        if exact:
            excluded[column.name] = "it is the target in disguise"
        elif _presence_tells(column, y, classes):
            excluded[column.name] = "whether it is filled in gives the target away"
        elif column.dtype == pl.String and _spells_target(
            column.head(_SPELLED_ROWS), y[:_SPELLED_ROWS], labels
        ):
            excluded[column.name] = "it has the target spelled inside it"
        elif explained > 0.95:
            strong.append(column.name)
    if not classes:
        excluded |= _parts_of_target(sample.drop(excluded, strict=False), y)
    return Screening(excluded, [name for name in strong if name not in excluded])


def _spells_target(column: pl.Series, y: np.ndarray, labels: list[str]) -> bool:
    if column.n_unique() <= len(labels) + 1 or len(y) < 30:
        return False
    if not labels:
        return holds_the_number(column, y)
    few = (part for part in parts_of(column) if 1 < part.n_unique() <= len(labels) + 1)
    return names_its_class(column, y, labels) or any(_separation(part, y)[1] for part in few)


def _empty(column: pl.Series, source_rows: int) -> str | None:
    if column.null_count() == len(column):
        return "it is empty"
    if column.n_unique() == 1:
        return "it is constant"
    if looks_like_identifier(column[stride(len(column), 100_000)], source_rows):
        return "it is an identifier"
    return None


def _codes(column: pl.Series) -> np.ndarray:
    return column.rank("dense").fill_null(0).to_numpy().astype(np.intp)


def _separation(column: pl.Series, y: np.ndarray) -> tuple[float, bool]:
    """The share of the majority vote's errors that the column removes, and whether all are."""
    classes, rows = int(y.max()) + 1, len(y)
    baseline = rows - np.bincount(y).max()
    codes = _codes(column)
    levels = len(np.unique(codes))
    if baseline < 5:
        return 0, False
    if levels <= max(2 * classes, rows / 20 if column.dtype == pl.String else 0):
        table = np.zeros((codes.max() + 1, classes))
        np.add.at(table, (codes, y), 1)
        explained = 1 - (rows - table.max(axis=1).sum()) / baseline
        if levels <= classes + 1:  # The classes under other names, give or take a few rows.
            return explained, explained >= 0.97
        return explained, explained == 1 and rows >= _ROWS_FOR_PROOF
    if column.dtype == pl.String:
        return 0, False
    # Give each class the stretch of the sorted column that its size and middle suggest.
    order = np.lexsort((np.random.default_rng(0).random(rows), codes))
    present = np.unique(y)
    by_middle = present[np.argsort([np.median(codes[y == label]) for label in present])]
    errors = np.count_nonzero(y[order] != np.repeat(by_middle, np.bincount(y)[by_middle]))
    return 1 - errors / baseline, errors == 0 and rows >= _ROWS_FOR_PROOF and baseline >= 20


def _fit(column: pl.Series, y: np.ndarray) -> tuple[float, bool]:
    """The share of a numeric target's variation that the column explains, and whether exactly."""
    filled = column.is_not_null().to_numpy()
    column, y = column.drop_nulls(), y[filled]
    if filled.mean() < 0.5 or len(y) < 20 or np.ptp(y) == 0 or column.n_unique() < 2:
        return 0, False
    codes = _codes(column)
    levels = int(codes.max())
    if column.dtype == pl.String:
        if levels > len(y) / 5:
            return 0, False
        codes = np.argsort(np.argsort(np.bincount(codes, y) / np.bincount(codes).clip(1)))[codes]
    ranks = stats.rankdata(y)
    correlation = np.corrcoef(stats.rankdata(codes), ranks)[0, 1]
    in_order = y[np.lexsort((y, codes * np.sign(correlation)))]
    # A function of the target, such as its logarithm or its band, never steps back.
    monotone = bool((np.diff(in_order) >= 0).all()) and levels > 2
    if column.dtype.is_numeric() and correlation**2 > 0.999:  # A few huge values fit any line.
        monotone |= np.corrcoef(column.cast(pl.Float64).to_numpy(), y)[0, 1] ** 2 > 1 - 2e-5
    return correlation**2, monotone


def _presence_tells(column: pl.Series, y: np.ndarray, classes: int) -> bool:
    """A column that is filled in after the outcome, such as a lifeboat's number."""
    blank = column.is_null()
    if column.dtype == pl.String:
        blank |= column.str.to_lowercase().is_in(MISSING).fill_null(True)
    present = ~blank.to_numpy()
    if min(present.sum(), (~present).sum()) < 10:
        return False
    if not classes:  # Such as a claim's date, there exactly when its amount is not zero.
        usual = stats.mode(y).mode
        return bool(np.mean(present == (y != usual)) > 0.995 and np.mean(y == usual) > 0.05)
    sizes, inside = np.bincount(y, minlength=classes), np.bincount(y[present], minlength=classes)
    label = inside.argmax()
    if _marks_one_class(present, y) or _marks_one_class(~present, y):
        return True
    # Filled in for only some of one class, like a body's number. Chance would not do that.
    share = sizes[label] / len(y)
    one_sided = classes == 2 and inside[label] == present.sum() and present.mean() < 0.5
    return bool(one_sided and share < 0.8 and share ** present.sum() < 1e-9)


def _marks_one_class(marked: np.ndarray, y: np.ndarray) -> bool:
    members = y == np.bincount(y[marked]).argmax()
    return bool(np.count_nonzero(marked != members) <= 0.12 * min(members.sum(), (~members).sum()))


def _parts_of_target(features: pl.DataFrame, y: np.ndarray) -> dict[str, str]:
    """Columns that add up or multiply to the target exactly."""
    numeric = [c for c in features if c.dtype.is_numeric() and c.null_count() < 0.2 * len(c)]
    if len(numeric) < 2:
        return {}
    names = np.array([column.name for column in numeric])
    x = np.column_stack([column.cast(pl.Float64).to_numpy() for column in numeric])[:5000]
    y = y[:5000]
    attempts = [("sums", names, x, y)]
    if np.mean(some := y > 0) > 0.5:
        positive = np.nanmin(x[some], axis=0, initial=1) > 0
        logs = np.log(x[some][:, positive]), np.log(y[some])
        attempts.append(("multiplies", names[positive], *logs))
    for verb, candidates, matrix, total in attempts:
        if len(parts := candidates[_exact_terms(matrix, total)].tolist()) > 1:
            return {
                name: f"it {verb} to the target with {listed(p for p in parts if p != name)}"
                for name in parts
            }
    return {}


def _exact_terms(x: np.ndarray, y: np.ndarray) -> list[int]:
    """The columns that give `y` when added or subtracted, found by forward selection."""
    complete = ~np.isnan(x).any(axis=1)
    x, y = x[complete], y[complete]
    if len(y) < 30 or not x.shape[1] or np.ptp(y) == 0:
        return []
    x, y = x - x.mean(axis=0), y - y.mean()
    rest, residual, chosen = x.copy(), y.copy(), []
    floor = 1e-12 * (x**2).sum(axis=0) + 1e-300
    for _ in range(min(25, x.shape[1], len(y) // 4)):
        norms = (rest**2).sum(axis=0)
        best = int(np.where(norms > floor, (residual @ rest) ** 2 / norms.clip(floor), -1).argmax())
        chosen.append(best)
        direction = rest[:, best] / np.sqrt(max(norms[best], floor[best]))
        residual -= direction * (direction @ residual)
        rest -= np.outer(direction, direction @ rest)
        if residual @ residual < 0.05 * (y @ y):
            signs = np.linalg.lstsq(x[:, chosen], y)[0].round()
            misses = y - x[:, chosen] @ signs
            # A few totals were always corrected by hand.
            miss = np.quantile(np.abs(misses - np.median(misses)), 0.97)
            if np.abs(signs).max() == 1 and miss < 1e-3 * np.abs(y - np.median(y)).mean():
                return list(np.array(chosen)[signs != 0])
    return []
