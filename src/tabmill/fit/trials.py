"""Runs candidates over folds, preparing each fold once for all that share a recipe."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabmill import progress
from tabmill.fit.blending import Blender
from tabmill.fit.candidate import Candidate
from tabmill.fit.dataset import Dataset
from tabmill.fit.executors import Executor, Pending
from tabmill.fit.fitting import Fit, PreparedFold, fit_group, prepare_fold
from tabmill.model.preparation import Preparation
from tabmill.split.folds import Fold

_RECIPES_AT_ONCE = 8
"""Each is a matrix in memory until its fits are done."""
_Job = tuple[list["Trial"], Pending, Pending | None]
"""Trials that share work, their fits on one fold, and that fold's preparation if it is kept."""


@dataclass(eq=False)
class Trial:
    """One candidate's record so far, fold by fold."""

    candidate: Candidate
    fits: list[Fit] = field(default_factory=list)
    preparations: list[Preparation] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    checkpoint: int = 0

    @property
    def outputs(self) -> list[np.ndarray]:
        return [fit.outputs[min(self.checkpoint, len(fit.outputs) - 1)] for fit in self.fits]

    @property
    def rounds(self) -> int | None:
        """The round count that its folds agreed on, if it is scored at checkpoints."""
        checkpoints = self.candidate.checkpoints
        return checkpoints[self.checkpoint] if checkpoints else None

    @property
    def score(self) -> float:
        return mean_score(self.scores)


@dataclass(frozen=True)
class Shortlist:
    chosen: list[Trial]
    """The trials that the model is made from: a grid's winner, or the members of a blend."""
    others: list[Trial] = field(default_factory=list)
    choosing_folds: int = 0
    """Folds that chose the members, and so cannot fairly score them."""


def sharing_work(trials: list[Trial]) -> list[list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.candidate.shares_with, []).append(trial)
    return list(groups.values())


def mean_score(scores: Iterable[float]) -> float:
    """A fold of one class has no AUC, and is left out."""
    known = [score for score in scores if not np.isnan(score)]
    return float(np.mean(known)) if known else float("nan")


@dataclass
class Evaluator:
    """The training rows, where they are fitted, and how the fits are scored."""

    data: Dataset
    executor: Executor
    blender: Blender
    seed: int

    def __post_init__(self) -> None:
        self._shared: Any = self.executor.share(self.data)
        self._refits: dict[str, list[_Job]] = {}

    def run(self, trials: list[Trial], folds: list[Fold], keep: bool = False) -> None:
        """Add each fold's fit to each trial."""
        # The longest first, so that no core waits for one straggler at the end.
        ordered = sorted(
            sharing_work(trials), key=lambda group: -max(t.candidate.cost for t in group)
        )
        self._collect([job for fold in folds for job in self._start(ordered, fold, keep)])

    def extend(self, trials: list[Trial], folds: list[Fold]) -> None:
        """Fit the trials on those of these folds that they lack, and score them on all."""
        self.run(trials, folds[len(trials[0].fits) :])
        for trial in trials:
            self.score(trial, folds)

    def complete(self, trials: list[Trial], folds: list[Fold]) -> None:
        """Fit every fold that is left, with the likely winner's refit beside the last."""
        if len(trials) > 1 and len(trials[0].fits) < len(folds) - 1:
            self.extend(trials, folds[:-1])
        self._start_refit(min(trials, key=self.error).candidate)
        self.extend(trials, folds)

    def _start_refit(self, candidate: Candidate) -> None:
        if candidate.label not in self._refits:
            rows = np.arange(len(self.data.y))
            jobs = self._start([[Trial(candidate)]], Fold(rows, rows[:1]), keep=True)
            self._refits[candidate.label] = list(jobs)

    def refitted(self, candidates: list[Candidate]) -> list[Trial]:
        for candidate in candidates:
            self._start_refit(candidate)
        jobs = [job for candidate in candidates for job in self._refits.pop(candidate.label)]
        self._collect(jobs)
        return [trial for (trial,), _, _ in jobs]

    def _collect(self, started: list[_Job]) -> None:
        for done, (group, fits, preparation) in enumerate(started):
            progress.advance("fitting models", done, len(started))
            for trial, fit in zip(group, fits.result(), strict=True):
                trial.fits.append(fit)
                trial.preparations += [preparation.result()] if preparation else []

    def _start(self, groups: list[list[Trial]], fold: Fold, keep: bool) -> Iterator[_Job]:
        submit, seed = self.executor.submit, self.seed
        recipes = [*{g[0].candidate.recipe.key: g[0].candidate.recipe for g in groups}.values()]
        for start in range(0, len(recipes), _RECIPES_AT_ONCE):
            prepared = {
                recipe.key: submit(prepare_fold, self._shared, fold, recipe, seed)
                for recipe in recipes[start : start + _RECIPES_AT_ONCE]
            }
            fits = [
                (group, key, submit(fit_group, ready, [t.candidate for t in group], seed, keep))
                for group in groups
                if (ready := prepared.get(key := group[0].candidate.recipe.key))
            ]
            kept = {key: submit(_preparation_of, prepared[key]) for key in prepared if keep}
            yield from ((group, pending, kept.get(key)) for group, key, pending in fits)

    def score(self, trial: Trial, folds: list[Fold]) -> None:
        outputs = [found[None] for found in trial.outputs]
        trial.scores = self.blender.cross_score([trial.candidate], outputs, self.truth(folds))

    def truth(self, folds: list[Fold]) -> list[np.ndarray]:
        return [self.data.y[fold.valid] for fold in folds]

    def error(self, trial: Trial) -> float:
        return float(np.nan_to_num(self.blender.metric.error(trial.score), nan=np.inf))

    def subsample(self, fold: Fold, rows: int) -> Fold:
        """The fold with at most `rows` to train on, each stratum still among them."""

        def draw(of: np.ndarray, count: int) -> np.ndarray:
            shuffled = np.random.default_rng(self.seed).permutation(of)
            _, firsts = np.unique(self.data.strata[shuffled], return_index=True)
            return np.union1d(shuffled[:count], shuffled[firsts])

        return Fold(draw(fold.train, rows), draw(fold.valid, max(rows, 20_000)))


def _preparation_of(prepared: PreparedFold) -> Preparation:
    return prepared.preparation
