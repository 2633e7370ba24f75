"""The members of `models: auto`: a few unlike models, each sized to the table.

Work is estimated in seconds of one ordinary core, from the table's shape alone, so the same
table gets the same members on any machine.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import stats

from tabmill.families.family import Params
from tabmill.families.view import RAW, View
from tabmill.fit.candidate import Candidate
from tabmill.fit.dataset import Dataset
from tabmill.prepare.automatic import FEW_INTEGERS, is_text
from tabmill.prepare.basis import Splines
from tabmill.prepare.made import MadeFeatures
from tabmill.prepare.recipe import Recipe

_FEW_LEVELS = 30
_TREES = Recipe(view=RAW)
_FILLED = Recipe(view=replace(RAW, impute=True))
_SMOOTH = Recipe(view=View(clip_outliers=True, one_hot_levels=_FEW_LEVELS))
_CODED = Recipe(view=View(clip_outliers=True, one_hot_levels=_FEW_LEVELS, integer_levels=True))
_SPARSE = Recipe(view=View(clip_outliers=True, sparse=True))
_CURVED = Recipe((("splines", Splines(n_knots=4)),), _SMOOTH.view)
_MADE = Recipe((("made_features", MadeFeatures()),), RAW)
_FOREST_BYTES = 40e6
_HEAVY = 0.002
"""The toll of a member whose size grows with the training rows."""
_MOST_BINS = 6_500
_MOST_CURVES = 1_000
_MADE_CLASSES = 6
_KERNEL_ROWS = 3_300
_KERNEL_COLUMNS = 300
LARGE = 60_000
"""Past this many rows, members race on a sample, and boosters stay short to score fast."""


@dataclass(frozen=True)
class Size:
    """One fold's training rows."""

    rows: int
    columns: int
    """Roughly, after encoding."""
    classes: int
    many_levels: bool
    skewed: bool
    codes: int
    """Levels of the columns of few integers."""
    max_bins: int
    """Into how many ranges a booster may cut a column."""
    bins: int
    """How many that makes over all columns. A booster's leaf costs time and memory for each."""

    @classmethod
    def of(cls, data: Dataset, rows: int) -> "Size":
        head = data.frame.gather_every(max(1, data.frame.height // 5000))
        words = [column for column in head if column.dtype == pl.String]
        levels = [column.n_unique() for column in words]
        expanded = sum(dtype.is_temporal() for dtype in head.dtypes) + sum(map(is_text, words))
        encoded = sum(count if count <= _FEW_LEVELS else max(2, data.classes) for count in levels)
        integers = [column.n_unique() for column in head if column.dtype == pl.Int64]
        distinct = np.array([column.n_unique() for column in head])
        bins = {most: int(distinct.clip(max=most).sum()) for most in (31, 63, 127, 255)}
        max_bins = max(most for most in bins if bins[most] <= _MOST_BINS or most == 31)
        return cls(
            rows,
            columns=head.width - len(words) + encoded + 5 * expanded,
            classes=data.classes,
            many_levels=max(levels, default=0) > _FEW_LEVELS,
            skewed=bool(not data.classes and data.y.min() >= 0 and stats.skew(data.y) > 0.8),
            codes=sum(count for count in integers if 2 < count <= FEW_INTEGERS),
            max_bins=max_bins,
            bins=bins[max_bins],
        )

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1


def default_work(rows: int) -> float:
    """Core-seconds for all folds. It grows slowly with the table."""
    return float(np.clip(22 * (rows / 20_000) ** 0.5, 22, 150))


def portfolio(size: Size, work: float) -> list[Candidate]:
    """`work` is what all members may spend on one fold."""
    log = size.skewed
    boosters = [
        _booster(
            "boosting",
            size,
            0.25 * work,
            0.04,
            50,
            min_samples_leaf=10,
            max_features=0.5,
            subsample=0.85,
        ),
        _booster(
            "random boosting",
            size,
            0.25 * work,
            0.04,
            39,
            min_samples_leaf=3,
            max_features=0.6,
            extra_trees=True,
        ),
        _booster(
            "shallow boosting",
            size,
            0.15 * work,
            0.05,
            6,
            min_samples_leaf=10,
            max_features=0.4,
            subsample=0.7,
        ),
    ]
    boosters[1] = replace(boosters[1], log_target=log)
    if size.rows <= LARGE and size.classes <= _MADE_CLASSES:
        boosters.append(_on_made_features(size, 0.3 * work))
    others = [
        _linear("linear", size, _SMOOTH, 0.1, log),
        *([_linear("splines", size, _CURVED, 0.5, log)] if size.columns <= _MOST_CURVES else []),
        _forest(size, 0.15 * work),
        _network(size, 0.2 * work, log),
        _kernel(size, log),
    ]
    if size.many_levels:
        others.append(_linear("sparse linear", size, _SPARSE, 10, log))
    affordable = [member for member in [*boosters[1:], *others] if member.cost <= 0.4 * work]
    return [boosters[0], *affordable]


def drawn_booster(size: Size, work: float, number: int) -> Candidate:
    """A further booster with drawn settings, for a budget that has time to spare."""
    rng = np.random.default_rng(number)
    member = _booster(
        f"boosting {number}",
        size,
        work,
        float(rng.choice([0.015, 0.025, 0.04])),
        int(rng.choice([4, 8, 16, 32, 64, 128])),
        min_samples_leaf=int(rng.choice([2, 5, 10, 20, 40])),
        max_features=float(rng.choice([0.25, 0.4, 0.6, 0.9])),
        subsample=float(rng.choice([0.6, 0.8, 1.0])),
        l2_regularization=float(rng.choice([0, 1, 10])),
        extra_trees=bool(rng.random() < 0.4),
        random_state=number,
    )
    return replace(member, log_target=size.skewed and number % 2 == 0)


def _booster(
    label: str, size: Size, work: float, rate: float, leaves: int, **params: object
) -> Candidate:
    leaves = int(np.clip(size.rows // 40, 4, leaves if size.rows <= LARGE else 2 * leaves))
    share = float(params["max_features"])  # type: ignore[arg-type]
    columns = max(1.0, size.columns * share)
    one_row = 1.6e-8 + 4e-10 * columns * math.log2(leaves)
    one_leaf = max(3e-7 * columns, 8e-9 * size.bins * share)
    one_round = size.outputs * (2e-5 + size.rows * one_row + leaves * one_leaf)
    rounds = int(np.clip(work / one_round, 20, 1500 if size.rows <= LARGE else 250))
    rate = float(np.clip(25 / rounds, rate, 0.25))  # Fewer rounds take longer steps.
    checkpoints = _checkpoints(rounds, 6)
    settings: Params = {
        "n_estimators": rounds,
        "learning_rate": rate,
        "max_leaf_nodes": leaves,
        "l2_regularization": 1.0,
        "max_bins": size.max_bins,
    }
    return Candidate(
        "boosting",
        settings | params,
        _TREES,
        label,
        checkpoints=checkpoints,
        cost=rounds * one_round,
    )


def _on_made_features(size: Size, work: float) -> Candidate:
    wider = replace(
        size, columns=size.columns + 40, bins=size.bins + 40 * 127, max_bins=min(127, size.max_bins)
    )
    member = _booster(
        "boosting on made features",
        wider,
        work,
        0.04,
        20,
        min_samples_leaf=10,
        max_features=0.3,
        subsample=0.85,
    )
    return replace(member, recipe=_MADE)


def _linear(label: str, size: Size, recipe: Recipe, c: float, log: bool) -> Candidate:
    columns = size.columns * (4 if recipe.steps else 1)
    cost = 0.01 + size.rows * columns * (4e-8 * math.sqrt(size.outputs) if size.classes else 2e-8)
    cost += size.columns * 2e-4  # Each column is also prepared and stored.
    if size.classes:
        c *= 10 if size.classes > 2 else 1
        return Candidate(
            "logistic", {"C": c, "max_iter": 100, "tol": 3e-4}, recipe, label, cost=cost
        )
    return Candidate("ridge", {"alpha": max(0.5, 1 / c)}, recipe, label, log_target=log, cost=cost)


def _forest(size: Size, work: float) -> Candidate:
    share = 0.3 if size.classes else 0.5
    leaf = 1 if size.classes != 2 else 3
    one_tree = 5e-4 + size.rows * math.log2(size.rows) * (1.2e-8 + 3e-9 * share * size.columns)
    tree_bytes = size.rows / leaf * (0.5 if size.classes else 1.5) * (64 + 8 * max(1, size.classes))
    trees = int(min(60, work / one_tree, _FOREST_BYTES / 4 / tree_bytes))
    params = {"n_estimators": max(1, trees), "max_features": share, "min_samples_leaf": leaf}
    return Candidate(
        "extra_trees",
        params,
        _FILLED,
        "extra trees",
        cost=trees * one_tree if trees >= 15 else math.inf,
        toll=_HEAVY,
    )


def _network(size: Size, work: float, log: bool) -> Candidate:
    coded = size.codes <= 100
    batch = int(np.clip(size.rows // 12, 32, 256))
    weights = 128 * (size.columns + coded * size.codes + 64) + 64 * size.outputs
    one_batch = 1.2e-4 + 3e-9 * weights
    one_epoch = 1e-3 + size.rows * (6e-11 * weights + 7e-7) + size.rows / batch * one_batch
    epochs = int(min(work / one_epoch, 80))
    alpha = float(np.clip(3 * batch / size.rows, 0.001, 3)) * (0.1 if size.classes > 2 else 1)
    rate = 0.0055 if size.rows < 4_000 else 0.004  # A short epoch takes longer steps.
    params = {"max_iter": epochs, "batch_size": batch, "alpha": alpha, "learning_rate_init": rate}
    return Candidate(
        "network",
        params,
        _CODED if coded else _SMOOTH,
        "network",
        log_target=log,
        checkpoints=_checkpoints(epochs, 1),
        cost=epochs * one_epoch if epochs >= 5 else math.inf,
    )


def _checkpoints(most: int, fewest: int) -> list[int]:
    return sorted({round(most / 1.2**step) for step in range(40)} - set(range(fewest)))


def _kernel(size: Size, log: bool) -> Candidate:
    cost = 0.25 + size.rows**2 * 3e-8 + size.rows**3 * 1e-11
    suits = not size.classes and size.rows <= _KERNEL_ROWS and size.columns <= _KERNEL_COLUMNS
    params = {"max_rows": 2 * _KERNEL_ROWS}
    return Candidate(
        "kernel",
        params,
        _SMOOTH,
        "kernel",
        log_target=log,
        cost=cost if suits else math.inf,
        toll=_HEAVY,
    )
