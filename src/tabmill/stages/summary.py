"""The facts of a finished run, as the terminal, `--json`, the report and Python give them."""

from collections.abc import Iterator
from dataclasses import dataclass

from tabmill.engine.run import Run
from tabmill.stages.result import Result
from tabmill.stages.split import target_of

DIAGNOSES = ("nested_cv", "learning_curve", "validation_curve")
SCORING = ("predictions", "drift")
_TRAINING = ("raw", "validated", "split", "features", "search", "evaluation", "champion")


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
    champion: int | None
    reason: str
    report: str
    diagnoses: list[str]
    notes: list[str]
    """What was done to the data."""
    warnings: list[str]
    """What needs a person's look."""
    next_command: str


def diagnoses(run: Run) -> list[Result]:
    return [run.result(name) for name in DIAGNOSES if run.stages[name].wanted(run.pipeline)]


def summarize(run: Run, scoring: bool = True) -> Summary:
    """Without `scoring`, it tells only of training, as a version's report does."""
    names = [*_TRAINING, *(SCORING if scoring and run.pipeline.score else [])]
    results = [run.result(name) for name in names]
    raw, valid, split, _, search, evaluation, champion, *_ = results
    target, version, facts = target_of(split), champion.facts["challenger"], evaluation.facts
    positive = target.labels[1] if target.task == "binary" else None
    threshold = search.facts.get("threshold")
    about = {
        "binary": f'binary, positive class "{positive}" above {threshold or 0:.2g}',
        "multiclass": f"multiclass, {target.classes} classes",
        "regression": "regression",
    }[target.task]
    failed = [check for result in results for check in result.checks if not check.passed]
    notes = [note for result in results for note in result.notes]
    notes += _scoring_notes(run) if scoring else []
    serving = champion.facts["champion"] == version
    return Summary(
        pipeline=run.name,
        task=target.task,
        about=f'Predicts "{target.column}" ({about}).',
        positive=positive,
        threshold=threshold,
        metric=facts["metric"],
        cv_score=search.facts["cv_score"],
        test_score=facts["test_score"],
        test_interval=(facts["test_score_low"], facts["test_score_high"]),
        baseline_score=facts["baseline_score"],
        scores=dict(evaluation.tables["Scores"].select("metric", "model").iter_rows()),
        at_threshold=_at_threshold(facts) if threshold not in (None, 0.5) else "",
        model=search.facts["model"],
        rows={
            "read": raw.facts["rows read"],
            "rejected": valid.facts["rejected"] + valid.facts["without a target"],
            "train": split.facts["training rows"],
            "test": split.facts["test rows"],
        },
        excluded=split.state["excluded"],
        version=version,
        promoted=champion.facts["promoted"],
        champion=champion.facts["champion"],
        reason=champion.facts["verdict"],
        report=str(run.project.report_file(run.name, version)),
        diagnoses=[found.facts["summary"] for found in diagnoses(run)],
        notes=list(dict.fromkeys(notes)),
        warnings=[check.message for check in failed if check.name != "promoted"],
        next_command=f"tabmill predict {run.name} NEW.csv -o predictions.csv"
        if serving
        else f"tabmill report {run.name}",
    )


def _scoring_notes(run: Run) -> Iterator[str]:
    if run.pipeline.score and (scored := run.result("predictions").facts).get("files"):
        yield f"Scored {scored['rows']:,} new rows into {scored['folder']}."
    if schedule := run.pipeline.schedule:
        yield f"The schedule, {schedule.cron} {schedule.timezone}, fires while `tabmill ui` runs."


def _at_threshold(scores: dict[str, float]) -> str:
    return (
        f"finds {scores['recall']:.0%} of positives and flags {scores['fpr']:.0%} of the others; "
        f"{scores['precision']:.0%} of flagged rows are positive"
    )
