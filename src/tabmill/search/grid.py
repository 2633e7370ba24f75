"""A user's grid: scored in full, or raced. The winner is refitted on all training rows."""

import numpy as np

from tabmill.families import family
from tabmill.fit.candidate import Candidate
from tabmill.fit.dataset import Dataset
from tabmill.fit.fitting import fit_group, prepare_fold
from tabmill.fit.trials import Evaluator, Shortlist, Trial
from tabmill.prepare.recipe import Recipe
from tabmill.search.options import Training
from tabmill.search.racing import race
from tabmill.split.folds import Fold


def find_winner(
    evaluator: Evaluator, training: Training, folds: list[Fold], deadline: float | None
) -> Shortlist:
    trials = [Trial(candidate) for candidate in grid_candidates(training)]
    if training.search.strategy == "race":
        survivors = race(evaluator, trials, folds, deadline)
    else:
        evaluator.complete(survivors := trials, folds)
    winner = min(survivors, key=evaluator.error)
    return Shortlist([winner], [trial for trial in trials if trial is not winner])


def grid_candidates(training: Training) -> list[Candidate]:
    candidates = [
        Candidate(
            name,
            params,
            Recipe(steps, family(name).view),
            describe(name, params | varied),
            training.imbalance,
            training.log_target,
            cost=family(name).cost(params),
        )
        for name, params in training.model_grid()
        for steps, varied in training.step_grid()
    ]
    if training.search.strategy == "random":
        drawn = np.random.default_rng(training.seed).permutation(len(candidates))
        return [candidates[i] for i in sorted(drawn[: training.search.candidates])]
    return candidates


def try_candidates(data: Dataset, training: Training) -> None:
    """Fit each value of the grid once on a few rows, since only a fit checks a parameter."""
    rows = np.union1d(np.arange(min(60, len(data.y))), np.unique(data.strata, return_index=True)[1])
    tried: set[str] = set()
    for candidate in [] if training.models == "auto" else grid_candidates(training):
        values = {f"{candidate.family_name} {item}" for item in [*candidate.params.items(), ""]}
        if values - tried:
            tried |= values
            recipe = Recipe(view=candidate.recipe.view)
            prepared = prepare_fold(data, Fold(rows, rows[:1]), recipe, training.seed)
            fit_group(prepared, [candidate], training.seed, keep=False)


def describe(name: str, params: dict[str, object]) -> str:
    return f"{name}({', '.join(f'{key}={value}' for key, value in params.items())})"
