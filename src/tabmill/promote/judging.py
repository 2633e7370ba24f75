"""Takes a challenger through the gate's questions, in their order."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from tabmill.errors import DamagedError, listed
from tabmill.evaluate.scores import dummy
from tabmill.promote import comparison
from tabmill.promote.case import Case, same_recipe
from tabmill.promote.comparison import CannotScoreError
from tabmill.promote.gate import Contest, qualifies
from tabmill.promote.inspection import inspect
from tabmill.promote.succession import decide
from tabmill.promote.yardstick import Yardstick
from tabmill.registry.state import State, Verdict
from tabmill.registry.store import Registry
from tabmill.registry.version import TEST_FILE, TRAIN_FILE, Version
from tabmill.table.parts import GROUP

_MOST_FINDINGS = 3


def judge(case: Case, registry: Registry, state: State, scratch: Path) -> Verdict:
    if not state.champions:
        return _alone(case, first=True)
    for version in registry.versions():
        if version.number in state.withdrawn and _same_model(version, case.challenger):
            return Verdict(
                False, f"it is the model of version {version.number}, which a person replaced."
            )
    holder, target = _last_usable(registry, state, case), case.manifest.target
    if holder is None:
        return _as_first(case, f"version {state.champions[-1]} is damaged")
    old = holder.manifest
    if old.target.column != target.column or (
        bool(old.target.classes) != bool(target.classes)
        and old.training["task"] != case.manifest.training["task"]
    ):
        return _as_first(case, "the target has changed")
    if bool(old.target.classes) != bool(target.classes) or (
        target.classes and len(comparison.shared_labels(old, case.manifest)) < 2
    ):
        return Verdict(
            False, "its labels are not the champion's, so a person must decide.", held=True
        )
    verdict = _against(case, holder, _previous(registry, case), state, scratch)
    if holder.number != state.champions[-1]:
        said = f"Version {state.champions[-1]} is damaged, so version {holder.number} stood in."
        return replace(verdict, reason=f"{verdict.reason} {said}")
    if not verdict.promoted and (dropped := [n for n in case.dropped if n in old.inputs.features]):
        doubt = f"The champion still uses {listed(dropped)}; if that is a leak, its score is false."
        return replace(verdict, reason=f"{verdict.reason} {doubt}")
    return verdict


def _against(
    case: Case, holder: Version, previous: Version | None, state: State, scratch: Path
) -> Verdict:
    try:
        test = comparison.test_rows_for(
            holder.manifest.inputs, case.manifest.inputs, case.export, scratch
        )
    except CannotScoreError as why:
        return _held([str(why)])
    champion = Yardstick(
        case.load(holder, False),
        case.load(holder, True),
        holder.rows(TRAIN_FILE),
        holder.rows(TEST_FILE),
    )
    between = _rows_of(previous) if previous and previous != holder else None
    found = inspect(case, champion, between, test)
    if found.findings:
        return _held(found.findings)
    if not (verdict := _alone(case, first=False)).promoted:
        return replace(verdict, changing=found.differs)
    before = state.verdicts.get(previous.number) if previous else None
    forerunner = previous if before and before.changing else None
    return decide(case, champion, test, found, forerunner, state.debt)


def _held(findings: list[str]) -> Verdict:
    said = "; and ".join(list(dict.fromkeys(findings))[:_MOST_FINDINGS])
    return Verdict(False, f"the export looks damaged: {said}. A person must check it.", held=True)


def _alone(case: Case, first: bool) -> Verdict:
    manifest, rows = case.manifest, case.export.test
    y = manifest.target.encode(rows[manifest.target.column])
    contest = Contest(y, rows[GROUP].to_numpy(), case.scored, dummy(manifest.baseline, len(y)))
    return qualifies(contest, case.metric, case.gate, first)


def _as_first(case: Case, why: str) -> Verdict:
    verdict = _alone(case, first=True)
    return replace(
        verdict, reason=f"it is judged as a first model, since {why}, and {verdict.reason}"
    )


def _last_usable(registry: Registry, state: State, case: Case) -> Version | None:
    """The champion or, if that is damaged, the one that it would roll back to."""
    for version in map(registry.expected, reversed(state.champions[-2:])):
        with suppress(DamagedError):
            case.load(version, False)
            return version
    return None


def _same_model(one: Version, other: Version) -> bool:
    try:
        return (
            same_recipe(one.manifest, other.manifest)
            and one.data_fingerprint == other.data_fingerprint
        )
    except DamagedError:
        return False


def _previous(registry: Registry, case: Case) -> Version | None:
    """The version before the challenger, if it is whole and about the same target."""
    for version in [v for v in registry.versions() if v.number < case.challenger.number][-1:]:
        with suppress(DamagedError):
            version.check_files()
            if version.manifest.target.column == case.manifest.target.column:
                return version
    return None


def _rows_of(version: Version) -> pl.DataFrame:
    return pl.concat([version.rows(TRAIN_FILE), version.rows(TEST_FILE)], how="diagonal_relaxed")
