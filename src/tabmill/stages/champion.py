"""The `champion` stage."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tabmill.engine.run import Run
from tabmill.errors import counted, listed
from tabmill.evaluate.scores import Scored, dummy
from tabmill.files import fingerprint, remove, scratch
from tabmill.metrics import METRICS
from tabmill.promote.comparison import CannotScoreError, Rival
from tabmill.promote.gate import Contest, Verdict, compare, labels_in_doubt, qualifies
from tabmill.registry.store import State
from tabmill.registry.version import TEST, Version
from tabmill.stages.evaluation import OUTPUT
from tabmill.stages.model import version_of
from tabmill.stages.result import Check, Result
from tabmill.stages.split import dataset


def champion(run: Run, out: Path) -> Result:
    """The version in service. A new one takes over only if the gate finds it no worse."""
    run.result("evaluation")
    challenger, registry, gate = version_of(run), run.registry, run.pipeline.gate
    number, lineage = challenger.number, run.pipeline.lineage
    case = fingerprint(number, gate.margin, gate.floor)
    with registry.changing() as state:
        fresh = state.judged != case and number not in (*state.champions[-1:], *state.withdrawn)
        if fresh:
            state.verdicts[number] = verdict = _judge(run, challenger, state, out)
            state.test_uses[lineage] = state.test_uses.get(lineage, 0) + 1
            if verdict.promoted:
                state.champions.append(number)
                state.debt = verdict.debt
        state.judged = case
    for gone in registry.prune(gate.keep) if fresh else ():
        remove(run.project.report_file(run.name, gone))
    verdict = state.verdicts.get(number, Verdict(True, "a person promoted it."))
    serving = state.champions[-1] if state.champions else None
    said = _in_words(run.name, number, serving, verdict, fresh, number in state.withdrawn)
    facts = {
        "champion": serving,
        "challenger": number,
        "judged": fresh,
        "promoted": fresh and verdict.promoted,
        "verdict": said,
        "challenger_score": verdict.challenger_score,
        "champion_score": verdict.champion_score,
        "gate uses of the test rows": state.test_uses.get(lineage, 0),
    }
    return Result(fingerprint(serving), facts, checks=[Check("promoted", serving == number, said)])


def _in_words(
    name: str, number: int, serving: int | None, verdict: Verdict, fresh: bool, withdrawn: bool
) -> str:
    if serving == number:
        if fresh:
            return f"Version {number} is the new champion: {verdict.reason}"
        return f"Nothing has changed, and version {number} stays the champion."
    reason = "a person replaced it." if withdrawn else verdict.reason
    standing = f"Version {serving} stays the champion" if serving else "There is no champion"
    return (
        f"Version {number} is not promoted: {reason} {standing}; `tabmill promote {name} "
        f"{number}` overrules."
    )


def _judge(run: Run, challenger: Version, state: State, out: Path) -> Verdict:
    manifest, gate = challenger.manifest, run.pipeline.gate
    test, metric = dataset(run.result("split"), TEST), METRICS[manifest.metric]
    ours = Scored(
        np.load(run.result("evaluation").folder / OUTPUT), run.model(challenger).threshold
    )
    alone = Contest(test.y, test.units, ours, dummy(manifest.baseline, len(test.y)))
    if not state.champions:
        return qualifies(alone, metric, gate, first=True)
    for version in run.registry.versions():
        if version.number in state.withdrawn and version.same_model_as(challenger):
            return Verdict(
                False, f"it is the model of version {version.number}, which a person replaced."
            )
    holder = run.registry.version(state.champions[-1])
    try:
        with scratch(out / "rows") as folder:
            rival = Rival(run, holder, challenger, folder)
    except CannotScoreError as why:
        verdict = qualifies(alone, metric, gate, first=True)
        return replace(
            verdict, reason=f"it is judged as a first model, since {why}, and {verdict.reason}"
        )
    if not rival.shares_labels:
        return Verdict(False, "its labels are not the champion's, so a person must decide.")
    for y, output in rival.on_new_rows():
        if labels_in_doubt(y, output, holder.scores.get("skill") or 0):
            return Verdict(
                False,
                f"the labels are in doubt. On {counted(len(y), 'new row')} the champion does no "
                "better than the baseline, so a person must check the export and decide.",
            )
    if not (verdict := qualifies(alone, metric, gate, first=False)).promoted:
        return verdict
    verdict = compare(rival.contest(test, ours), metric, gate, state.debt)
    dropped = [name for name in run.pipeline.drop if name in holder.manifest.intake.features]
    if dropped and not verdict.promoted:
        doubt = f"The champion still uses {listed(dropped)}; if that is a leak, its score is false."
        return replace(verdict, reason=f"{verdict.reason} {doubt}")
    return verdict
