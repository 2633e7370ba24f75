"""The `report` stage."""

from pathlib import Path

from tabmill.files import fingerprint, publish_text
from tabmill.metrics import METRICS, shown
from tabmill.stages.result import Result
from tabmill.stages.run import Run
from tabmill.stages.summary import DIAGNOSES, summarize


def report(run: Run, out: Path) -> Result:
    """One HTML page about the new version, which needs no network."""
    from tabmill.report.page import Page, Section, render  # It brings matplotlib, which is slow.

    summary = summarize(run, scoring=False)
    raw, valid, split, features, search, evaluation, champion = map(
        run.result, ["raw", "validated", "split", "features", "search", "evaluation", "champion"]
    )
    diagnoses = [run.result(name) for name in DIAGNOSES if run.stages[name].wanted(run.pipeline)]
    metric, rows, facts = METRICS[summary.metric], summary.rows, evaluation.facts
    scores = [
        (
            f"Test {metric.name}",
            shown(summary.test_score),
            f"95% interval {shown(facts['test_score_low'])} to {shown(facts['test_score_high'])}; "
            f"{'higher' if metric.best else 'lower'} is better",
        ),
        ("Baseline", shown(summary.baseline_score), "ignores the features"),
        ("Cross-validation", shown(summary.cv_score), "on the training rows"),
    ]
    if champion.facts["champion_score"] is not None:
        scores.insert(
            2,
            (
                "Champion before",
                shown(champion.facts["champion_score"]),
                "on the test rows new to it",
            ),
        )
    explaining = [
        title
        for title in evaluation.figures
        if title == "Importance" or title.startswith("Effect of ")
    ]
    coverage = facts.get("interval_coverage")
    sections = [
        Section(
            "Data",
            [
                f"{rows['read']:,} rows read, {rows['rejected']:,} rejected, {rows['train']:,} to "
                f"train and {rows['test']:,} to test.",
                *summary.notes,
            ],
            tables=split.tables | valid.tables | {"Columns": raw.tables["Columns"]},
        ),
        Section(
            "Preparation",
            [
                "What each step learned from all training rows. In the search, each fold learns "
                "its own, in the form that suits each model."
            ],
            tables={title: table for title, table in features.tables.items() if title != "Preview"},
            folded=True,
        ),
        Section(
            "Search",
            [
                f"The model is {search.facts['model']}. The spread is the standard deviation over "
                "folds."
            ],
            tables=search.tables,
        ),
        Section(
            "On the test rows",
            [
                "Times that the promotion gate has used the test rows: "
                f"{champion.facts['gate uses of the test rows']}.",
                *(
                    [f"The 90% prediction intervals cover {coverage:.1%} of them."]
                    if coverage is not None
                    else []
                ),
            ],
            {title: svg for title, svg in evaluation.figures.items() if title not in explaining},
            {title: evaluation.tables[title] for title in ("Scores", "Where it errs most")},
        ),
        Section(
            "What drives it", figures={title: evaluation.figures[title] for title in explaining}
        ),
        *(
            Section(next(iter(d.tables)), [d.facts["summary"]], d.figures, d.tables)
            for d in diagnoses
        ),
    ]
    page = Page(
        f"{run.name}, version {summary.version}",
        summary.champion == summary.version,
        f"{summary.about} {summary.reason}"
        + (summary.at_threshold and f" It {summary.at_threshold}."),
        scores,
        summary.warnings,
        summary.next_command,
        sections,
    )
    path = Path(summary.report)
    if champion.facts["judged"] or not path.exists():
        publish_text(path, render(page))
    return Result(
        fingerprint(path), {"report": str(path), "kilobytes": path.stat().st_size // 1000}
    )
