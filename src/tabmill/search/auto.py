"""`models: auto`: fits the portfolio on every fold, to be blended."""

import time
from dataclasses import replace

import numpy as np

from tabmill import limits
from tabmill.fit.candidate import Candidate
from tabmill.fit.trials import Evaluator, Shortlist, Trial
from tabmill.metrics import METRICS, Metric
from tabmill.prepare.recipe import Recipe
from tabmill.search.options import Training
from tabmill.search.portfolio import LARGE, Size, default_work, drawn_booster, portfolio
from tabmill.split.folds import Fold

_SUBSAMPLE_ROWS = 15_000
_FINALISTS = 3
_WORTH_A_BLEND = 1.002
_NEAR_ENOUGH = 1.0005
"""The fewest rounds within this factor of the best loss are kept, since they score faster."""
_TELLING_ROWS = 600
"""In one fold, enough to show which members the blend has no use for."""
_FOR_THE_FOLDS = 0.82
"""The share of a budget that the folds get. The rest refits the members on all rows."""


def fold_count(rows: int, columns: int) -> int:
    return 5 if rows <= LARGE and rows * columns <= 3_000_000 else 3 if rows <= 4 * LARGE else 10


def fit_portfolio(
    evaluator: Evaluator, training: Training, folds: list[Fold], deadline: float | None
) -> Shortlist:
    size = Size.of(evaluator.data, len(folds[-1].train))
    work = default_work(len(evaluator.data.y))
    if deadline is not None:
        deadline -= (1 - _FOR_THE_FOLDS) * (deadline - time.time()) * (size.rows <= LARGE)
        work = min(4 * work, max(0.3, 0.7 * (deadline - time.time()) * limits.cores()))
    members = portfolio(size, work / len(folds))
    if size.rows > LARGE:
        members = _finalists(evaluator, training, folds[-1], size, work / len(folds))
    if deadline is not None:
        return Shortlist(_fit_until(evaluator, training, members, size, folds, deadline))
    members = _as_asked(members, training)
    if size.rows > LARGE:
        return _alone_if_as_good(evaluator, _fit(evaluator, members, folds), folds)
    if len(folds) < 4 or len(folds[0].valid) < _TELLING_ROWS:
        return Shortlist(_fit(evaluator, members, folds))
    return _scouted(evaluator, members, folds)


def _scouted(evaluator: Evaluator, members: list[Candidate], folds: list[Fold]) -> Shortlist:
    """Only those that earn a weight on the first fold, or cost next to nothing, go on."""
    trials = _fit(evaluator, members, folds[:1])
    outputs = np.stack([trial.outputs[0] for trial in trials])
    weights = evaluator.blender.learn(members, outputs, evaluator.truth(folds)[0]).weights
    useful = [
        t
        for t, w in zip(trials, weights, strict=True)
        if w > 0 or t.candidate.cost < 0.1 * members[0].cost
    ]
    evaluator.run(useful, folds[1:], keep=True)
    _settle(evaluator, useful, folds)
    return Shortlist(useful, [trial for trial in trials if trial not in useful], choosing_folds=1)


def _alone_if_as_good(evaluator: Evaluator, trials: list[Trial], folds: list[Fold]) -> Shortlist:
    """A large table means many rows to score, and one model scores them several times faster."""
    y, loss = np.concatenate(evaluator.truth(folds)), _loss(evaluator)
    outputs = np.stack([np.concatenate(trial.outputs) for trial in trials])
    blend = evaluator.blender.learn([trial.candidate for trial in trials], outputs, y).apply(
        outputs
    )
    losses = [loss.score(y, found) for found in outputs]
    if min(losses) > _WORTH_A_BLEND * loss.score(y, blend):
        return Shortlist(trials)
    best = trials[int(np.argmin(losses))]
    return Shortlist([best], [trial for trial in trials if trial is not best])


def _loss(evaluator: Evaluator) -> Metric:
    return METRICS["log_loss" if evaluator.data.classes else "mse"]


def _as_asked(members: list[Candidate], training: Training) -> list[Candidate]:
    """Each member behind each variant of the user's own steps."""
    return [
        replace(
            member,
            recipe=Recipe(
                steps + member.recipe.steps,
                replace(member.recipe.view, impute=True)
                if training.imbalance == "smote"
                else member.recipe.view,
            ),
            label=member.label + "".join(f", {key}={value}" for key, value in varied.items()),
            imbalance=training.imbalance,
            log_target=member.log_target or training.log_target,
        )
        for member in members
        if training.search.hold_rows or member.family_name != "kernel"
        for steps, varied in training.step_grid()
    ]


def _fit(evaluator: Evaluator, members: list[Candidate], folds: list[Fold]) -> list[Trial]:
    trials = [Trial(member) for member in members]
    evaluator.run(trials, folds, keep=True)
    _settle(evaluator, trials, folds)
    return trials


def _settle(evaluator: Evaluator, trials: list[Trial], folds: list[Fold]) -> None:
    y = np.concatenate(evaluator.truth(folds))
    loss = _loss(evaluator)
    for trial in trials:
        # One round count for all folds: stopping each on its own rows would flatter the score.
        reached = min(len(fit.outputs) for fit in trial.fits)
        pooled = (
            np.concatenate([fit.outputs[checkpoint] for fit in trial.fits])
            for checkpoint in range(reached)
        )
        losses = np.array([loss.score(y, found) for found in pooled])
        trial.checkpoint = int(np.argmax(losses <= _NEAR_ENOUGH * losses.min()))
        evaluator.score(trial, folds)


def _finalists(
    evaluator: Evaluator, training: Training, fold: Fold, size: Size, work: float
) -> list[Candidate]:
    subsample = [evaluator.subsample(fold, _SUBSAMPLE_ROWS)]
    entrants = _fit(
        evaluator, _as_asked(portfolio(replace(size, rows=_SUBSAMPLE_ROWS), 3), training), subsample
    )
    ranked = [
        trial.candidate.label.partition(",")[0] for trial in sorted(entrants, key=evaluator.error)
    ]
    members = {member.label: member for member in portfolio(size, 1.5 * work)}
    finalists = ["boosting", *(label for label in ranked if label in members)]
    return [members[label] for label in dict.fromkeys(finalists)][:_FINALISTS]


def _fit_until(
    evaluator: Evaluator,
    training: Training,
    members: list[Candidate],
    size: Size,
    folds: list[Fold],
    deadline: float,
) -> list[Trial]:
    """Fit one member after another, learning from the clock how fast this machine is."""
    trials: list[Trial] = []
    slowest = 0.5 / limits.cores()  # Seconds for a group of estimated work.
    for member in members:
        if trials and time.time() + slowest * member.cost * len(folds) > deadline:
            continue
        start = time.time()
        trials += _fit(evaluator, _as_asked([member], training), folds)
        if member.checkpoints:
            slowest = max(slowest, (time.time() - start) / (member.cost * len(folds)))
    while (left := deadline - time.time() - 0.01 * len(trials)) > 0.3:
        work = min(left / slowest / len(folds), 2 * members[0].cost)
        member = drawn_booster(size, work, len(trials))
        if member.cost > 1.5 * work:
            break
        trials += _fit(evaluator, _as_asked([member], training), folds)
    return trials
