"""`tabmill train` and `tabmill run`."""

import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from tabmill.cli import console
from tabmill.dagster.launch import materialize
from tabmill.engine.checking import orphans
from tabmill.engine.run import Overrides
from tabmill.errors import TabmillError
from tabmill.metrics import shown
from tabmill.project.drafts import drafting_pipeline, name_for, settings_from
from tabmill.project.project import Project
from tabmill.stages.summary import Summary

_MOST_NOTES = 8
_MOST_EXCLUDED = 6


def train(args: Namespace) -> None:
    project, name = Project.at(), args.name or name_for(args.file)
    settings = settings_from(
        args.file,
        args.target,
        args.test,
        args.budget,
        args.encoding,
        drop=args.drop,
        key=args.key,
        task=args.task,
        metric=args.metric,
    )
    with drafting_pipeline(project, name, settings) as notes:
        console.tell(notes)
        found = _run_one(project, name, args, None)
    console.say_result(args.json, asdict(found), f"Next: {found.next_command}")


def run(args: Namespace) -> int:
    project = Project.at()
    console.warn(orphans(project), "warning")
    names = args.names or project.require_any()
    for name in names:
        project.require(name)
    summaries = []
    for name in names:
        try:
            summaries.append(_run_one(project, name, args, args.budget))
        except TabmillError as error:  # One broken pipeline does not hold up the others.
            console.warn([f"{name}: {error}" if len(names) > 1 else str(error)], "error")
        if len(names) > 1 and not args.json:
            console.say("")
    if args.json:
        console.say_json(list(map(asdict, summaries)))
    elif summaries:
        console.say(f"Next: {summaries[0].next_command if len(names) == 1 else 'tabmill ui'}")
    return int(len(summaries) < len(names))


def _run_one(project: Project, name: str, args: Namespace, budget: float | None) -> Summary:
    found = materialize(project, name, Overrides(budget, args.cluster), args.started).finish()
    args.started = time.time()
    if args.json:
        console.warn(found.notes)
        console.warn(found.warnings, "warning")
    else:
        _show(found, project.label(Path(found.report)))
    return found


def _show(found: Summary, report: str) -> None:
    console.warn(found.notes, most=_MOST_NOTES)
    console.warn(found.warnings, "warning")
    metric, (low, high) = found.metric, map(shown, found.test_interval)
    test, cv, baseline = map(shown, (found.test_score, found.cv_score, found.baseline_score))
    lines = [
        ("rows", ", ".join(f"{count:,} {kind}" for kind, count in found.rows.items())),
        ("excluded", _excluded(found.excluded)),
        ("model", found.model),
        (metric, f"{test} on the test rows (95% interval {low} to {high})"),
        ("", f"{cv} cross-validated, {baseline} for the baseline"),
        ("threshold", found.at_threshold),
        *(("diagnosis", text) for text in found.diagnoses),
        ("report", report),
    ]
    console.say(f"{found.pipeline}: {found.about}", "bold")
    for label, text in lines:
        if text:
            console.say(f"  {label:<9} {text}", "bold" if label == metric else "")
    console.say(found.reason, "green" if found.champion == found.version else "yellow")


def _excluded(reasons: dict[str, str]) -> str:
    if not reasons:
        return ""
    said = ", ".join(f"{name} ({why})" for name, why in list(reasons.items())[:_MOST_EXCLUDED])
    if len(reasons) > _MOST_EXCLUDED:
        said += f" and {len(reasons) - _MOST_EXCLUDED} more"
    said += "; `keep: [NAME]` keeps one"
    if any("identifier" in why for why in reasons.values()):
        said += ", and `key: NAME` shows it beside predictions"
    return said
