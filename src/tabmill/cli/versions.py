"""The commands on a pipeline's stored versions."""

import sys
import webbrowser
from argparse import Namespace
from dataclasses import asdict

from tabmill.cli import console
from tabmill.errors import DamagedError, TabmillError
from tabmill.metrics import shown
from tabmill.project.project import Project
from tabmill.registry.state import State
from tabmill.registry.store import Listing


def models(args: Namespace) -> None:
    project = Project.at()
    registry = project.registry(args.name)
    try:
        state = registry.state
    except DamagedError as error:
        console.warn([str(error)], "warning")
        state = State([])
    if not (rows := registry.history(state)):
        project.require(args.name)
    console.warn([row.damage for row in rows if row.damage], "warning")
    if args.json:
        console.say_json(list(map(asdict, rows)))
        return
    header = ["version", "", "created (UTC)", "metric", "cv", "test", "the gate said"]
    console.table(header, list(map(_cells, rows)))


def _cells(row: Listing) -> list[object]:
    marks = ", ".join(["champion"] * row.champion + ["damaged"] * bool(row.damage))
    created = (row.created or "")[:16].replace("T", " ")
    return [
        row.version,
        marks,
        created,
        row.metric,
        shown(row.cv_score),
        shown(row.test_score),
        row.gate,
    ]


def promote(args: Namespace) -> None:
    project = Project.at()
    project.require(args.name)
    project.registry(args.name).promote(args.version)
    console.say(f"Version {args.version} is the champion of {args.name}.")


def rollback(args: Namespace) -> None:
    project = Project.at()
    project.require(args.name)
    console.say(
        f"Version {project.registry(args.name).rollback()} is the champion of {args.name} again."
    )


def report(args: Namespace) -> None:
    project = Project.at()
    project.require(args.name)
    stored = [version.number for version in project.registry(args.name).versions()]
    wanted = [args.version] if args.version else stored
    pages = [page for n in wanted if (page := project.report_file(args.name, n)).exists()]
    if not pages:
        raise TabmillError(f"{args.name} has no such report. `tabmill run {args.name}` makes one.")
    console.say(str(pages[-1]))
    if sys.stdout.isatty():
        webbrowser.open(pages[-1].as_uri())
