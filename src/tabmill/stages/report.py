"""The `report` stage."""

from pathlib import Path
from typing import Any

from tabmill.files import fingerprint, publish_text
from tabmill.metrics import METRICS, shown
from tabmill.report.page import Page, Section, render
from tabmill.stages.champion import Champion
from tabmill.stages.diagnosis import Diagnosis
from tabmill.stages.job import Job
from tabmill.stages.result import Display, Result
from tabmill.stages.summary import Results, Summary, summarize


class Report(Result):
    file: Path
    kilobytes: int

    def display(self) -> Display:
        return Display({"report": str(self.file), "kilobytes": self.kilobytes})


def report(job: Job, out: Path, **inputs: Any) -> Report:
    """One HTML page about the new version, which needs no network."""
    results = Results(**inputs)
    summary = summarize(job, results)
    cost = summary.at_threshold and f" It {summary.at_threshold}."
    page = Page(
        title=f"{job.name}, version {summary.version}",
        good=summary.champion == summary.version,
        verdict=f"{summary.about} {summary.reason}{cost}",
        scores=_headlines(results.champion, summary),
        attention=summary.warnings,
        next_step=summary.next_command,
        sections=[
            *_training(results, summary),
            *_testing(results),
            *map(_diagnosis, results.diagnoses),
        ],
    )
    path = Path(summary.report)
    if results.champion.judged or results.diagnoses or not path.exists():
        publish_text(path, render(page))
    return Report(fingerprint=fingerprint(path), file=path, kilobytes=path.stat().st_size // 1000)


def _headlines(champion: Champion, summary: Summary) -> list[tuple[str, str, str]]:
    low, high = map(shown, summary.test_interval)
    better = "higher" if METRICS[summary.metric].best else "lower"
    scores = [
        (
            f"Test {summary.metric}",
            summary.test_score,
            f"95% interval {low} to {high}; {better} is better",
        ),
        ("Baseline", summary.baseline_score, "ignores the features"),
        ("Cross-validation", summary.cv_score, "on the training rows"),
    ]
    if (before := champion.verdict.champion_score) is not None:
        scores.insert(2, ("Champion before", before, "on the test rows new to it"))
    return [(heading, shown(score), detail) for heading, score, detail in scores]


def _training(results: Results, summary: Summary) -> list[Section]:
    counts = "{read:,} rows read, {rejected:,} rejected, {train:,} to train and {test:,} to test."
    learned = (
        "What each step learned from all training rows. In the search, each fold learns its "
        "own, in the form that suits each model."
    )
    chosen = f"The model is {summary.model}. The spread is the standard deviation over folds."
    data = (
        results.split.display().tables
        | results.validated.display().tables
        | {"Columns": results.raw.columns}
    )
    return [
        Section("Data", [counts.format(**summary.rows), *summary.notes], tables=data),
        Section("Preparation", [learned], tables=results.features.step_tables, folded=True),
        Section("Search", [chosen], tables=results.search.display().tables),
    ]


def _testing(results: Results) -> list[Section]:
    evaluation = results.evaluation
    text = [f"Times that the promotion gate has used the test rows: {results.champion.test_uses}."]
    if evaluation.coverage is not None:
        text.append(f"The 90% prediction intervals cover {evaluation.coverage:.1%} of them.")
    return [
        Section("On the test rows", text, evaluation.quality_figures, evaluation.score_tables),
        Section("What drives it", figures=evaluation.driver_figures),
    ]


def _diagnosis(found: Diagnosis) -> Section:
    display = found.display()
    return Section(found.title, [found.summary], display.figures, display.tables)
