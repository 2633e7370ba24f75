"""Takes a challenger through the gate's questions, in their order."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from tabmill.errors import DamagedError, counted, listed
from tabmill.evaluate.scores import Scored, dummy
from tabmill.fit.dataset import Dataset
from tabmill.metrics import METRICS
from tabmill.model.file import ModelFile
from tabmill.promote import comparison
from tabmill.promote.comparison import CannotScoreError, Export, TestRows
from tabmill.promote.gate import Contest, compare, labels_in_doubt, qualifies, skill
from tabmill.registry.policy import Gate
from tabmill.registry.state import State, Verdict
from tabmill.registry.store import Registry
from tabmill.registry.version import TEST_FILE, TRAIN_FILE, Version
from tabmill.search.options import chosen_options
from tabmill.table.stride import stride

Load = Callable[[Version], ModelFile]
_MOST_NEW_ROWS = 20_000


@dataclass(frozen=True)
class Case:
    challenger: Version
    export: Export
    test: Dataset
    output: np.ndarray
    """The challenger's, for the test rows."""
    gate: Gate
    dropped: list[str]


def judge(case: Case, registry: Registry, state: State, load: Load, scratch: Path) -> Verdict:
    new, test, gate = load(case.challenger).manifest, case.test, case.gate
    metric, ours = METRICS[new.metric], Scored(case.output, new.threshold or 0.5)
    alone = Contest(test.y, test.groups, ours, dummy(new.baseline, len(test.y)))
    if not state.champions:
        return qualifies(alone, metric, gate, first=True)
    for version in registry.versions():
        if version.number in state.withdrawn and _same_model(version, case.challenger):
            return Verdict(
                False, f"it is the model of version {version.number}, which a person replaced."
            )
    try:
        holder = _last_usable(registry, state, load)
        champion = load(holder)
        old = champion.manifest
        if old.target.column != new.target.column or bool(old.target.classes) != bool(
            new.target.classes
        ):
            raise CannotScoreError("the target has changed")
        rows = comparison.test_rows_for(old.inputs, new.inputs, case.export, scratch)
    except CannotScoreError as why:
        verdict = qualifies(alone, metric, gate, first=True)
        return replace(
            verdict, reason=f"it is judged as a first model, since {why}, and {verdict.reason}"
        )
    if new.target.classes and len(comparison.shared_labels(old, new)) < 2:
        return Verdict(False, "its labels are not the champion's, so a person must decide.")
    own = holder.rows(TEST_FILE)
    usual = np.nan_to_num(
        skill(old.target.encode(own[old.target.column]), comparison.predict(champion, own).output)
    )
    for y, output in _on_new_rows(
        champion, [holder, *_previous(registry, case)], case.export, rows
    ):
        if labels_in_doubt(y, output, usual):
            return Verdict(
                False,
                f"the labels are in doubt. On {counted(len(y), 'new row')} the champion does no "
                "better than the baseline, so a person must check the export and decide.",
            )
    if not (verdict := qualifies(alone, metric, gate, first=False)).promoted:
        return verdict
    contest = comparison.contest(champion, holder.rows(TRAIN_FILE), new, ours, case.export, rows)
    verdict = compare(contest, metric, gate, state.debt)
    if holder.number != state.champions[-1]:
        said = f"Version {state.champions[-1]} is damaged, so version {holder.number} stood in."
        verdict = replace(verdict, reason=f"{verdict.reason} {said}")
    dropped = [name for name in case.dropped if name in old.inputs.features]
    if dropped and not verdict.promoted:
        doubt = f"The champion still uses {listed(dropped)}; if that is a leak, its score is false."
        return replace(verdict, reason=f"{verdict.reason} {doubt}")
    return verdict


def _last_usable(registry: Registry, state: State, load: Load) -> Version:
    """The champion or, if that is damaged, the one that it would roll back to."""
    for version in map(registry.expected, reversed(state.champions[-2:])):
        with suppress(DamagedError):
            load(version)
            return version
    raise CannotScoreError(f"version {state.champions[-1]} is damaged")


def _same_model(one: Version, other: Version) -> bool:
    def origin(version: Version) -> object:
        manifest = version.manifest
        return chosen_options(manifest.training), manifest.code, list(manifest.inputs.features)

    try:
        return origin(one) == origin(other) and one.data_fingerprint == other.data_fingerprint
    except DamagedError:
        return False


def _previous(registry: Registry, case: Case) -> list[Version]:
    """The version before the challenger, if its rows can be read."""
    earlier = [v for v in registry.versions() if v.number < case.challenger.number][-1:]
    try:
        for version in earlier:
            version.check_files()
    except DamagedError:
        return []
    return earlier


def _on_new_rows(
    champion: ModelFile, since: list[Version], export: Export, test: TestRows
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The truth and the champion's output for the rows that each of these versions lacked."""
    target = champion.manifest.target
    if test.as_exported:
        rows = exported = pl.concat([export.train, export.test], how="diagonal_relaxed")
    else:
        rows, exported = test.rows.filter(test.found), export.test.filter(test.found)
    y = target.encode(exported[target.column])
    for version in dict.fromkeys(since):
        then = pl.concat(
            [version.rows(TRAIN_FILE), version.rows(TEST_FILE)], how="diagonal_relaxed"
        )
        is_new = ~comparison.among(
            exported, then, [*version.manifest.inputs.features, target.column]
        )
        new = np.flatnonzero(is_new & (y >= 0 if target.classes else True))
        new = new[stride(len(new), _MOST_NEW_ROWS)]
        yield y[new], comparison.predict(champion, rows[new]).output
