"""Whether a challenger from a sound export is no worse than the champion.

Where new rows follow other rules than the old, the two models each win on their own rows. One
export cannot tell such a change from a fault, so the next must bear it out.
"""

from dataclasses import replace

import numpy as np

from tabmill.errors import TabmillError, counted
from tabmill.evaluate.scores import Scored
from tabmill.model.manifest import Manifest
from tabmill.promote import comparison
from tabmill.promote.case import Case, same_recipe
from tabmill.promote.comparison import TestRows
from tabmill.promote.gate import Contest, compare, relative_loss
from tabmill.promote.inspection import Inspection
from tabmill.promote.linking import link
from tabmill.promote.yardstick import Rise, Yardstick, measure
from tabmill.registry.state import Verdict
from tabmill.registry.version import Version

_FEWEST_FAIR_ROWS = 30


def decide(
    case: Case,
    champion: Yardstick,
    test: TestRows,
    found: Inspection,
    forerunner: Version | None,
    debt: float,
) -> Verdict:
    """`forerunner` is the version before the challenger, if its export seemed to have changed."""
    old, new, margin = champion.serving.manifest, case.manifest, case.gate.margin
    contest = _fair_contest(case, champion, test)
    if contest is None:
        said = (
            "it is the champion's pipeline, scored on rows, groups and periods that it never "
            "learned."
        )
        verdict = Verdict(True, said, debt=debt)
    else:
        verdict = compare(contest, case.metric, case.gate, debt)
    if found.new is None:
        return verdict
    unharmed = verdict.promoted or bool(
        contest
        and len(contest.y)
        and same_recipe(old, new)
        and relative_loss(contest, case.metric)[0] <= margin
    )
    if unharmed and forerunner and _bears_out(case, forerunner, found):
        said = (
            f"the rows have changed, and those that came after version {forerunner.number} bear "
            "that out."
        )
        return replace(verdict, promoted=True, reason=said, debt=0.0, changing=True)
    if not verdict.promoted and unharmed and contest and not found.differs:
        verdict = _for_more_rows(case, old, contest, verdict, debt)
    if not verdict.promoted:
        return replace(verdict, changing=found.differs)
    if _holds_on_old_rows(case, champion, found.differs):
        return verdict
    doubt = (
        f"the {counted(len(found.new.y), 'new row')} differ from the champion's"
        if found.differs
        else "it scores below the champion on the champion's own test rows"
    )
    said = f"{doubt}. If the rows have changed and the next export bears that out, it is promoted."
    return replace(verdict, promoted=False, reason=said, debt=debt, changing=True)


def _for_more_rows(
    case: Case, old: Manifest, contest: Contest, refusal: Verdict, debt: float
) -> Verdict:
    """The same pipeline on more or later sound rows need not prove that its loss is small.

    After a time split, what serves knows later rows than the fits that were compared.
    """
    loss, new = relative_loss(contest, case.metric)[1], case.manifest
    if new.refitted:
        said = "it is the champion's pipeline on later rows, and no worse beyond chance."
        return replace(refusal, promoted=True, reason=said)
    if (
        new.rows > old.rows
        and 0 < loss <= case.gate.margin - debt
        and len(contest.y) >= _FEWEST_FAIR_ROWS
    ):
        said = "it is the champion's pipeline on more rows, and its loss is within the margin."
        return replace(refusal, promoted=True, reason=said, debt=debt + loss)
    return refusal


def _fair_contest(case: Case, champion: Yardstick, test: TestRows) -> Contest | None:
    """None if the two differ only in how they were scored.

    A champion that has learned most of the test rows, or their groups or their period, cannot be
    scored on them. Its pipeline is then trained again on the challenger's rows to stand for it.
    """
    old, new, rows = champion.scored.manifest, case.manifest, case.export.test
    fair = comparison.unlearned(old, champion.train, new, case.export, test)
    if fair.sum() >= min(_FEWEST_FAIR_ROWS, len(fair) / 2) or not test.as_exported:
        return comparison.contest(
            new, case.scored, old, comparison.predict(champion.scored, test.rows), rows, fair
        )
    if same_recipe(old, new):
        return None
    return comparison.contest(new, case.scored, new, case.refit(old), rows, np.ones_like(fair))


def _bears_out(case: Case, forerunner: Version, found: Inspection) -> bool:
    """Whether the version before beats the champion on rows that came after both.

    If it is the champion, having followed the change, the challenger must beat it on its new rows.
    """
    newest = found.newest
    if newest is None:
        return False
    try:
        stored = case.load(forerunner, False)
        if newest is found.new:
            stored = case.load(case.challenger, True)
            unseen = (
                link(newest.rows, case.export.train, list(stored.manifest.inputs.features), []) < 0
            )
            newest = replace(
                newest,
                rows=newest.rows.filter(unseen),
                y=newest.y[unseen],
                output=newest.output[unseen],
            )
        if len(newest.y) < 2 or not set(stored.manifest.inputs.features) <= set(
            newest.rows.columns
        ):
            return False
        theirs = measure(stored, newest.rows)
    except TabmillError:
        return False
    return len(theirs.y) == len(newest.y) and Rise.paired(theirs.losses, newest.losses).exceeds(
        case.gate.margin / 2, 2
    )


def _holds_on_old_rows(case: Case, champion: Yardstick, differs: bool) -> bool:
    """Whether it is no worse on the champion's own test rows, which no export can have touched.

    Where the new rows differ, that must be sure, and not only likely.
    """
    old, new, rows = champion.scored.manifest, case.manifest, champion.test
    if (
        new.refitted
        or old.inputs.sql != new.inputs.sql
        or not set(new.inputs.features) <= set(rows.columns)
    ):
        return not differs
    unseen = np.ones(rows.height, bool)
    if not case.export.natural_repeats:
        unseen = (
            link(
                rows, case.export.train, [*new.inputs.features, new.target.column], new.inputs.keys
            )
            < 0
        )
    ours: Scored = comparison.predict(case.load(case.challenger, True), rows)
    contest = comparison.contest(
        new, ours, old, comparison.predict(champion.scored, rows), rows, unseen
    )
    if len(contest.y) < _FEWEST_FAIR_ROWS:
        return not differs
    _, likely, most = relative_loss(contest, case.metric)
    return (most if differs else likely) <= case.gate.margin
