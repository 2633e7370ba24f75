"""Runs candidates over folds, preparing each fold once for all that share a recipe."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabmill import progress
from tabmill.data.folds import Fold
from tabmill.prepare.recipe import Preparation
from tabmill.search.executors import Executor, Pending
from tabmill.search.finishing import Finisher
from tabmill.search.fitting import Candidate, Fit, Prepared, fit_group, prepare_fold
from tabmill.search.rows import Dataset


@dataclass(eq=False)
class Trial:
    """One candidate's record so far, fold by fold."""

    candidate: Candidate
    fits: list[Fit] = field(default_factory=list)
    preparations: list[Preparation] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    rung: int = 0

    @property
    def outputs(self) -> list[np.ndarray]:
        return [fit.outputs[min(self.rung, len(fit.outputs) - 1)] for fit in self.fits]

    @property
    def score(self) -> float:
        return mean_score(self.scores)


def mean_score(scores: Iterable[float]) -> float:
    """A fold of one class has no AUC, and is left out."""
    known = [score for score in scores if not np.isnan(score)]
    return float(np.mean(known)) if known else float("nan")


@dataclass
class Bench:
    """The training rows, where they are fitted, and how the fits are scored."""

    data: Dataset
    executor: Executor
    finisher: Finisher
    seed: int
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._shared: Any = self.executor.share(self.data)

    def run(self, trials: list[Trial], folds: list[Fold], keep: bool = False) -> None:
        """Add each fold's fit to each trial."""
        groups: dict[str, list[Trial]] = {}
        for trial in trials:
            groups.setdefault(trial.candidate.shares_with, []).append(trial)
        # The longest first, so that no core waits for one straggler at the end.
        ordered = sorted(groups.values(), key=lambda group: -max(t.candidate.cost for t in group))
        started = [job for fold in folds for job in self._start(ordered, fold, keep)]
        for done, (group, fits, preparation) in enumerate(started):
            progress.advance("fitting models", done, len(started))
            for trial, fit in zip(group, fits.result(), strict=True):
                trial.fits.append(fit)
                trial.preparations += [preparation.result()] if preparation else []
                self.notes += [note for note in dict.fromkeys(fit.notes) if note not in self.notes]

    def _start(
        self, groups: list[list[Trial]], fold: Fold, keep: bool
    ) -> list[tuple[list[Trial], Pending, Pending | None]]:
        submit = self.executor.submit
        recipes = {group[0].candidate.recipe.key: group[0].candidate.recipe for group in groups}
        prepared: dict[str, Pending] = {}
        kept: dict[str, Pending] = {}
        jobs = []
        for key, recipe in recipes.items() if len(recipes) <= 8 else ():
            prepared[key] = submit(prepare_fold, self._shared, fold, recipe, self.seed)
        for group in (
            groups if prepared else sorted(groups, key=lambda g: g[0].candidate.recipe.key)
        ):
            key = group[0].candidate.recipe.key
            if key not in prepared:  # With many recipes, only a few matrices are held at a time.
                prepared[key] = submit(prepare_fold, self._shared, fold, recipes[key], self.seed)
            fits = submit(fit_group, prepared[key], [t.candidate for t in group], self.seed, keep)
            jobs.append((group, fits, key))
        for key in prepared if keep else ():
            kept[key] = submit(_preparation_of, prepared[key])
        return [(group, fits, kept.get(key)) for group, fits, key in jobs]

    def score(self, trial: Trial, folds: list[Fold]) -> None:
        outputs = [found[None] for found in trial.outputs]
        trial.scores = self.finisher.cross_score([trial.candidate], outputs, self.truth(folds))

    def truth(self, folds: list[Fold]) -> list[np.ndarray]:
        return [self.data.y[fold.valid] for fold in folds]

    def error(self, trial: Trial) -> float:
        return float(np.nan_to_num(self.finisher.metric.error(trial.score), nan=np.inf))

    def subsample(self, fold: Fold, rows: int) -> Fold:
        """The fold with at most `rows` to train on, each stratum still among them."""

        def draw(of: np.ndarray, count: int) -> np.ndarray:
            shuffled = np.random.default_rng(self.seed).permutation(of)
            _, firsts = np.unique(self.data.strata[shuffled], return_index=True)
            return np.union1d(shuffled[:count], shuffled[firsts])

        return Fold(draw(fold.train, rows), draw(fold.valid, max(rows, 20_000)))


def _preparation_of(prepared: Prepared) -> Preparation:
    return prepared.preparation
