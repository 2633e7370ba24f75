"""The `report` stage."""

from pathlib import Path

from tabmill.engine.run import Run
from tabmill.files import fingerprint, publish_text
from tabmill.metrics import METRICS, shown
from tabmill.report.page import Page, Section, render
from tabmill.stages.result import Result
from tabmill.stages.summary import Summary, diagnoses, summarize


def report(run: Run, out: Path) -> Result:
    """One HTML page about the new version, which needs no network."""
    summary = summarize(run, scoring=False)
    cost = summary.at_threshold and f" It {summary.at_threshold}."
    page = Page(
        title=f"{run.name}, version {summary.version}",
        good=summary.champion == summary.version,
        verdict=f"{summary.about} {summary.reason}{cost}",
        scores=_headlines(run, summary),
        attention=summary.warnings,
        next_step=summary.next_command,
        sections=[*_training(run, summary), *_testing(run), *map(_diagnosis, diagnoses(run))],
    )
    path = Path(summary.report)
    if run.result("champion").facts["judged"] or diagnoses(run) or not path.exists():
        publish_text(path, render(page))
    facts = {"report": str(path), "kilobytes": path.stat().st_size // 1000}
    return Result(fingerprint(path), facts)


def _headlines(run: Run, summary: Summary) -> list[tuple[str, str, str]]:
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
    if (before := run.result("champion").facts["champion_score"]) is not None:
        scores.insert(2, ("Champion before", before, "on the test rows new to it"))
    return [(heading, shown(score), detail) for heading, score, detail in scores]


def _training(run: Run, summary: Summary) -> list[Section]:
    raw, valid, split, features, search = (
        run.result(name).tables for name in ("raw", "validated", "split", "features", "search")
    )
    counts = "{read:,} rows read, {rejected:,} rejected, {train:,} to train and {test:,} to test."
    learned = (
        "What each step learned from all training rows. In the search, each fold learns its "
        "own, in the form that suits each model."
    )
    chosen = f"The model is {summary.model}. The spread is the standard deviation over folds."
    data = split | valid | {"Columns": raw["Columns"]}
    steps = {title: table for title, table in features.items() if title != "Preview"}
    return [
        Section("Data", [counts.format(**summary.rows), *summary.notes], tables=data),
        Section("Preparation", [learned], tables=steps, folded=True),
        Section("Search", [chosen], tables=search),
    ]


def _testing(run: Run) -> list[Section]:
    evaluation = run.result("evaluation")
    uses = run.result("champion").facts["gate uses of the test rows"]
    text = [f"Times that the promotion gate has used the test rows: {uses}."]
    if (coverage := evaluation.facts.get("interval_coverage")) is not None:
        text.append(f"The 90% prediction intervals cover {coverage:.1%} of them.")
    figures = evaluation.figures
    drivers = {t: svg for t, svg in figures.items() if t.startswith(("Importance", "Effect of "))}
    quality = {title: svg for title, svg in figures.items() if title not in drivers}
    tables = {title: evaluation.tables[title] for title in ("Scores", "Where it errs most")}
    return [
        Section("On the test rows", text, quality, tables),
        Section("What drives it", figures=drivers),
    ]


def _diagnosis(found: Result) -> Section:
    return Section(next(iter(found.tables)), [found.facts["summary"]], found.figures, found.tables)
