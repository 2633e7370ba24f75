"""The `champion` stage."""

from pathlib import Path

from tabmill.evaluate.scores import Scored
from tabmill.files import fingerprint, remove, scratch
from tabmill.fit.dataset import as_dataset
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.model.manifest import Manifest
from tabmill.promote.case import Case
from tabmill.promote.comparison import Export
from tabmill.promote.judging import judge
from tabmill.registry.state import Verdict
from tabmill.registry.version import TEST_FILE, TRAIN_FILE, Version
from tabmill.search.options import Training
from tabmill.search.run import search
from tabmill.stages.evaluation import Evaluation
from tabmill.stages.job import Job
from tabmill.stages.model import Stored
from tabmill.stages.raw import Raw
from tabmill.stages.result import Check, Display, Result
from tabmill.stages.split import Split


class Champion(Result):
    serving: int | None
    challenger: int
    judged: bool
    """Whether the gate ran in this run."""
    verdict: Verdict
    reason: str
    test_uses: int
    """How often the gate has used these test rows."""

    @property
    def promoted(self) -> bool:
        return self.judged and self.verdict.promoted

    def display(self) -> Display:
        return Display(
            {
                "champion": self.serving,
                "challenger": self.challenger,
                "judged": self.judged,
                "promoted": self.promoted,
                "verdict": self.reason,
                "challenger_score": self.verdict.challenger_score,
                "champion_score": self.verdict.champion_score,
                "gate uses of the test rows": self.test_uses,
            }
        )


def champion(
    job: Job, out: Path, raw: Raw, split: Split, model: Stored, evaluation: Evaluation
) -> Champion:
    """The version in service. A new one takes over only if the gate finds it no worse."""
    registry, gate, lineage, number = (
        job.registry,
        job.pipeline.gate,
        split.lineage,
        model.version,
    )
    challenger, case = registry.version(number), fingerprint(number, gate.margin, gate.floor)
    challenger.record_scores(evaluation.scores)
    with registry.changing() as state, scratch(out / "rows") as folder:
        fresh = state.judged != case and number not in (*state.champions[-1:], *state.withdrawn)
        if fresh:
            found = _case(job, challenger, raw, split, evaluation)
            state.verdicts[number] = verdict = judge(found, registry, state, folder)
            state.test_uses[lineage] = state.test_uses.get(lineage, 0) + 1
            if verdict.promoted:
                state.champions.append(number)
                state.debt = verdict.debt
        state.judged = case
    for gone in registry.prune(gate.keep) if fresh else ():
        remove(job.project.report_file(job.name, gone))
    verdict = state.verdicts.get(number, Verdict(True, "a person promoted it."))
    serving = state.champions[-1] if state.champions else None
    said = _in_words(job.name, number, serving, verdict, fresh, number in state.withdrawn)
    return Champion(
        fingerprint=fingerprint(serving),
        checks=[Check("promoted", serving == number, said)],
        serving=serving,
        challenger=number,
        judged=fresh,
        verdict=verdict,
        reason=said,
        test_uses=state.test_uses.get(lineage, 0),
    )


def _case(job: Job, challenger: Version, raw: Raw, split: Split, evaluation: Evaluation) -> Case:
    train, test = split.rows(TRAIN_FILE), split.rows(TEST_FILE)
    export = Export(
        raw.test_sources, raw.main_formats, train, test, split.test_places, split.natural_repeats
    )

    def refit(other: Manifest) -> Scored:
        features = list(other.inputs.features)
        data = as_dataset(train, features, split.target, split.sampling)
        with open_executor(job.pipeline.cluster) as executor:
            found = search(data, Training(**other.training), METRICS[split.metric], executor).model
        return Scored(found.predict_on_all_cores(test[features]), found.threshold)

    scored = Scored(evaluation.output, job.load(challenger, scored=True).model.threshold)
    pipeline = job.pipeline
    return Case(
        challenger, export, scored, pipeline.gate, pipeline.drop, pipeline.keep, job.load, refit
    )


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
        f"{number}` {'accepts it' if verdict.held else 'overrules'}."
    )
