"""A user's grid: scored in full, or raced. The winner is refitted on all training rows."""

import time
from itertools import groupby

import numpy as np

from tabmill.data.folds import Fold
from tabmill.models import family
from tabmill.prepare.recipe import Recipe
from tabmill.search.fitting import Candidate, fit_group, prepare_fold
from tabmill.search.options import Training
from tabmill.search.rows import Dataset
from tabmill.search.trials import Bench, Selection, Trial

_FAMILY_HEAT_ROWS = 1_250
_OPEN_HEAT_ROWS = 10_000
_TELLING_ROWS = 800
"""Validation rows from which a difference between two candidates means something."""
_SLICES = 10


def find_winner(
    bench: Bench, training: Training, folds: list[Fold], deadline: float | None
) -> Selection:
    trials = [Trial(candidate) for candidate in grid_candidates(training)]
    raced = training.search.strategy == "race"
    finishers = _run_folds(
        bench, _heats(bench, trials, folds[-1]) if raced else trials, folds, raced, deadline
    )
    winner = min(finishers, key=bench.error)
    return Selection([winner], [trial for trial in trials if trial is not winner])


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


def _heats(bench: Bench, trials: list[Trial], fold: Fold) -> list[Trial]:
    """The trials that come through heats on samples. A heat drops only the worse half."""

    def better_half(entrants: list[Trial], rows: int) -> list[Trial]:
        heat, scouts = [bench.subsample(fold, rows)], [Trial(t.candidate) for t in entrants]
        bench.run(scouts, heat)
        for scout in scouts:
            bench.score(scout, heat)
        ranks = np.argsort([bench.error(scout) for scout in scouts], kind="stable")
        return [entrants[i] for i in sorted(ranks[: max(2, len(ranks) // 2)])]

    if len(fold.train) > 4 * _FAMILY_HEAT_ROWS:
        # A flexible family gains most from more rows, so on few it races only against itself.
        families = [list(g) for _, g in groupby(trials, lambda trial: trial.candidate.family_name)]
        halved = (better_half(own, _FAMILY_HEAT_ROWS) if len(own) > 4 else own for own in families)
        trials = [trial for own in halved for trial in own]
    rows = _OPEN_HEAT_ROWS
    while len(trials) > 2 and len(fold.train) > 4 * rows:
        trials, rows = better_half(trials, rows), 4 * rows
    return trials


def _run_folds(
    bench: Bench, trials: list[Trial], folds: list[Fold], raced: bool, deadline: float | None
) -> list[Trial]:
    """The trials that lasted every fold."""
    done, start = 0, time.time()
    while done < len(folds):
        several = len({trial.candidate.shares_with for trial in trials}) > 1
        step = 1 if several and len(folds[0].valid) >= _TELLING_ROWS else 2
        if not raced or len(trials) == 1:
            step = max(1, len(folds) - done - 1)
        if done + step >= len(folds) and (done or len(trials) == 1):
            bench.start_refit(min(trials, key=bench.error).candidate)
        bench.run(trials, folds[done : done + step])
        done = min(len(folds), done + step)
        for trial in trials:
            bench.score(trial, folds[:done])
        if raced and done < len(folds) and len(trials) > 1:
            next_ends = time.time() + 2 * (time.time() - start) / done
            late = deadline is not None and next_ends > deadline
            leader = min(trials, key=bench.error)
            trials = [leader] if late else _contenders(bench, trials, folds, done)
    return trials


def _contenders(bench: Bench, trials: list[Trial], folds: list[Fold], done: int) -> list[Trial]:
    """Drops those clearly behind the leader, and those no better than a much cheaper one."""
    y, metric = np.concatenate(bench.truth(folds[:done])), bench.finisher.metric
    order = np.argsort(y, kind="stable")
    slices = [order[i::_SLICES] for i in range(min(_SLICES, len(y)))]

    def sliced_errors(trial: Trial) -> np.ndarray:
        outputs = np.concatenate(trial.outputs)[None]
        finish = None if metric.ranks_only else bench.finisher.learn([trial.candidate], outputs, y)
        found, threshold = (
            (finish.apply(outputs), finish.threshold) if finish else (outputs[0], 0.5)
        )
        return np.array([metric.error(metric.score(y[s], found[s], threshold)) for s in slices])

    errors = {trial: sliced_errors(trial) for trial in trials}
    leader = min(trials, key=bench.error)
    if np.isnan(errors[leader]).any():
        return trials
    telling = len(y) >= _TELLING_ROWS
    final_noise = errors[leader].std(ddof=1) / np.sqrt(len(slices)) * np.sqrt(done / len(folds))

    def behind(trial: Trial) -> bool:
        noise = (errors[trial] - errors[leader]).std(ddof=1) / np.sqrt(len(slices))
        return bool(bench.error(trial) - bench.error(leader) > (1 if telling else 2.5) * noise)

    def outdone(trial: Trial) -> bool:
        return telling and any(
            2 * other.candidate.cost <= trial.candidate.cost
            and bench.error(other) - bench.error(leader) < 0.5 * final_noise
            for other in trials
        )

    worthwhile = [trial for trial in trials if not outdone(trial)]
    best = min(worthwhile, key=bench.error)
    return [trial for trial in worthwhile if trial is best or not behind(trial)]
