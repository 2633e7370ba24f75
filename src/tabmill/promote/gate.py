"""Decides whether a challenger may replace the champion, and says why in words."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from tabmill.evaluate.scores import Scored, loss_bound
from tabmill.metrics import METRICS, Metric, shown
from tabmill.metrics.threshold import FLOORED
from tabmill.registry.policy import Gate
from tabmill.registry.state import Verdict

_ROWS_FOR_PROOF = 50
"""With fewer, a bootstrap is too sure of itself."""
_SHUFFLES = 400


@dataclass(frozen=True)
class Contest:
    """Two models' outputs for the same rows, which neither was trained on."""

    y: np.ndarray
    groups: np.ndarray
    challenger: Scored
    rival: Scored

    def fit_metric(self, metric: Metric) -> Metric:
        """The metric itself, unless these rows leave it undefined, as one class does an AUC."""
        if not np.isnan(self.challenger.score(metric, self.y)):
            return metric
        return METRICS["rmse" if metric.regression else "log_loss"]


def qualifies(against_baseline: Contest, metric: Metric, gate: Gate, first: bool) -> Verdict:
    """Every model must reach the floor and beat the baseline; a first one, beyond chance."""
    contest = against_baseline
    score = contest.challenger.score(metric, contest.y)
    if gate.floor is not None and not metric.error(score) <= metric.error(gate.floor):
        return Verdict(
            False, f"its {metric.name} of {shown(score)} misses the floor of {gate.floor:g}."
        )
    if metric.name in FLOORED and not contest.challenger.score(METRICS["mcc"], contest.y) > 0:
        said = "at its threshold it does no better than flagging every row or none."
        return Verdict(False, f"{said} Is `threshold_floor` within reach?")
    # Flagging every row wins recall, so there the baseline is met on ranking.
    metric = contest.fit_metric(METRICS["roc_auc"] if metric.name in FLOORED else metric)
    ours, theirs = (side.score(metric, contest.y) for side in (contest.challenger, contest.rival))
    scores = f"{metric.name} {shown(ours)} against {shown(theirs)}"
    if metric.error(ours) >= metric.error(theirs):
        return Verdict(False, f"it does not beat a baseline that ignores the features ({scores}).")
    if first and _could_be_chance(contest, metric):
        return Verdict(False, f"its lead over the baseline could be chance ({scores}).")
    return Verdict(True, f"it beats the baseline ({scores}).")


def _could_be_chance(contest: Contest, metric: Metric) -> bool:
    if len(contest.y) >= _ROWS_FOR_PROOF:
        return _bound(contest, metric) >= 0
    rng, own = np.random.default_rng(0), metric.error(contest.challenger.score(metric, contest.y))
    shuffled = [
        metric.error(contest.challenger.score(metric, rng.permutation(contest.y)))
        for _ in range(_SHUFFLES)
    ]
    return bool(np.mean(np.array(shuffled) <= own) > 0.05)


def relative_loss(contest: Contest, metric: Metric) -> tuple[float, float, float]:
    """By what share the challenger's error exceeds the rival's: at least, probably and at most."""
    metric = contest.fit_metric(METRICS["roc_auc"] if metric.name in FLOORED else metric)
    ours, theirs = (
        metric.error(side.score(metric, contest.y)) for side in (contest.challenger, contest.rival)
    )
    least = -loss_bound(metric, contest.y, contest.rival, contest.challenger, contest.groups)
    scale = max(theirs, 1e-12)
    return least / scale, (ours - theirs) / scale, _bound(contest, metric) / scale


def compare(contest: Contest, metric: Metric, gate: Gate, debt: float) -> Verdict:
    verdict = _compare_on(contest, metric, gate, debt)
    if not verdict.promoted or metric.name not in FLOORED:
        return verdict
    # A looser threshold buys recall for any model, so the ranking must hold up too.
    ranking = _compare_on(contest, METRICS["roc_auc"], gate, debt)
    if ranking.promoted:
        return replace(verdict, debt=max(verdict.debt, ranking.debt))
    return replace(verdict, promoted=False, reason=ranking.reason, debt=debt)


def _compare_on(contest: Contest, metric: Metric, gate: Gate, debt: float) -> Verdict:
    if not len(contest.y):
        return Verdict(
            False, "no test row is new to the champion, so a person must decide.", held=True
        )
    metric = contest.fit_metric(metric)
    ours, theirs = (side.score(metric, contest.y) for side in (contest.challenger, contest.rival))
    scale = max(metric.error(theirs), 1e-12)
    loss = (metric.error(ours) - metric.error(theirs)) / scale
    scores = (
        f"{metric.name} {shown(ours)} against {shown(theirs)} on the same {len(contest.y):,} rows"
    )
    kept = Verdict(False, f"it scores below the champion ({scores}).", ours, theirs, debt)
    if len(contest.y) < _ROWS_FOR_PROOF and loss >= 0:
        return (
            kept
            if loss
            else replace(
                kept, reason=f"the test rows are too few to tell it from the champion ({scores})."
            )
        )
    if loss <= 0:
        return Verdict(
            True,
            f"it scores at least as well as the champion ({scores}).",
            ours,
            theirs,
            max(0, debt + loss),
        )
    bound = max(loss, _bound(contest, metric) / scale)
    if bound + debt <= gate.margin:
        return Verdict(
            True,
            f"any loss is within the margin of {gate.margin:.0%} ({scores}).",
            ours,
            theirs,
            debt + loss,
        )
    if bound <= gate.margin:
        return replace(
            kept, reason=f"its small loss and earlier ones add up past the margin ({scores})."
        )
    return kept


def _bound(contest: Contest, metric: Metric) -> float:
    return loss_bound(metric, contest.y, contest.challenger, contest.rival, contest.groups)


def skill(y: np.ndarray, output: np.ndarray) -> float:
    """How well an output goes with the truth: 0 for a baseline or shuffled labels, at most 1."""
    if output.ndim == 1:
        truth, output = stats.rankdata(y), stats.rankdata(output)
    else:
        truth = np.eye(output.shape[1])[y]
    truth, output = truth - truth.mean(axis=0), output - output.mean(axis=0)
    spread = np.sqrt((truth**2).sum() * (output**2).sum())
    return float((truth * output).sum() / spread) if spread > 1e-12 else float("nan")


def labels_in_doubt(y: np.ndarray, output: np.ndarray, usual_skill: float) -> bool:
    """Whether the champion's skill on new rows is gone, and has fallen by more than chance."""
    if len(y) < 20:
        return False
    now, noise = skill(y, output), 1 / np.sqrt(len(y))
    if np.isnan(now):  # Every new label is the same. Was that to be expected?
        expected = output[np.arange(len(y)), y].mean() if output.ndim == 2 else np.ptp(output) == 0
        return bool(expected < 0.5 and usual_skill > 0.3)
    return bool(now < max(2.5 * noise, 0.2 * usual_skill) and now < usual_skill - 3 * noise)
