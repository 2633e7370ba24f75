"""The facts of a finished run, as the terminal, `--json`, the report and Python give them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tabmill.stages.champion import Champion
from tabmill.stages.diagnosis import Diagnosis
from tabmill.stages.drift import Drift
from tabmill.stages.evaluation import Evaluation
from tabmill.stages.features import Features
from tabmill.stages.job import Job
from tabmill.stages.model import Stored
from tabmill.stages.predictions import Predictions
from tabmill.stages.raw import Raw
from tabmill.stages.search import Search
from tabmill.stages.split import Split
from tabmill.stages.validated import Validated


@dataclass(frozen=True)
class Results:
    """Each field is the result of the stage of that name, or None if that was not wanted."""

    raw: Raw
    validated: Validated
    split: Split
    features: Features
    search: Search
    model: Stored
    evaluation: Evaluation
    champion: Champion
    nested_cv: Diagnosis | None
    learning_curve: Diagnosis | None
    validation_curve: Diagnosis | None

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return [*filter(None, [self.nested_cv, self.learning_curve, self.validation_curve])]


@dataclass(frozen=True)
class Summary:
    pipeline: str
    task: str
    about: str
    positive: str | None
    threshold: float | None
    metric: str
    cv_score: float | None
    test_score: float | None
    test_interval: tuple[float | None, float | None]
    baseline_score: float | None
    scores: dict[str, float | None]
    """Every metric of the task, on the test rows."""
    at_threshold: str
    """What the threshold costs and buys, where it is not the plain 0.5."""
    model: str
    rows: dict[str, int]
    excluded: dict[str, str]
    version: int
    promoted: bool
    held: bool
    """Whether the champion stays until a person has looked at the export."""
    champion: int | None
    reason: str
    report: str
    diagnoses: list[str]
    notes: list[str]
    """What was done to the data."""
    warnings: list[str]
    """What needs a person's look."""
    next_command: str


def summarize(
    job: Job, results: Results, scoring: tuple[Predictions, Drift] | None = None
) -> Summary:
    """Without `scoring`, it tells only of training, as a version's report does."""
    split, evaluation, champion = results.split, results.evaluation, results.champion
    target, version, threshold = split.target, champion.challenger, results.model.threshold
    positive = target.labels[1] if target.task == "binary" else None
    about = {
        "binary": f'binary, positive class "{positive}" above {threshold or 0:.2g}',
        "multiclass": f"multiclass, {target.classes} classes",
        "regression": "regression",
    }[target.task]
    every = [
        *filter(None, vars(results).values()),
        *(scoring if scoring and job.pipeline.score else ()),
    ]
    failed = [check for result in every for check in result.checks if not check.passed]
    notes = [note.message for result in every for note in result.notes]
    notes += _scoring_notes(job, scoring[0]) if scoring else []
    return Summary(
        pipeline=job.name,
        task=target.task,
        about=f'Predicts "{target.column}" ({about}).',
        positive=positive,
        threshold=threshold,
        metric=split.metric,
        cv_score=results.model.cv_score,
        test_score=evaluation.scores[split.metric],
        test_interval=evaluation.interval,
        baseline_score=evaluation.baseline_scores[split.metric],
        scores=evaluation.scores,
        at_threshold=_at_threshold(evaluation.scores) if threshold not in (None, 0.5) else "",
        model=results.model.label,
        rows={
            "read": results.raw.rows_read,
            "rejected": results.validated.rejected + results.validated.unlabelled,
            "train": split.training_rows,
            "test": split.test_rows,
        },
        excluded=split.excluded,
        version=version,
        promoted=champion.promoted,
        held=champion.verdict.held and champion.serving != version,
        champion=champion.serving,
        reason=champion.reason,
        report=str(job.project.report_file(job.name, version)),
        diagnoses=[found.summary for found in results.diagnoses],
        notes=list(dict.fromkeys(notes)),
        warnings=[check.message for check in failed if check.name != "promoted"],
        next_command=f"tabmill predict {job.name} NEW.csv -o predictions.csv"
        if champion.serving == version
        else f"tabmill report {job.name}",
    )


def _scoring_notes(job: Job, predictions: Predictions) -> Iterator[str]:
    if predictions.files:
        yield f"Scored {predictions.rows:,} new rows into {predictions.output_folder}."
    if schedule := job.pipeline.schedule:
        yield f"The schedule, {schedule.cron} {schedule.timezone}, fires while `tabmill ui` runs."


def _at_threshold(scores: dict[str, Any]) -> str:
    return (
        f"finds {scores['recall']:.0%} of positives and flags {scores['fpr']:.0%} of the others; "
        f"{scores['precision']:.0%} of flagged rows are positive"
    )
