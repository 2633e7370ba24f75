"""One function a command. Each imports what it needs, so that none pays for another's."""

import shlex
import sys
import tempfile
import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tabmill.cli import console
from tabmill.errors import TabmillError, counted

if TYPE_CHECKING:
    from tabmill.project.project import Project
    from tabmill.stages.summary import Summary


def _project() -> "Project":
    from tabmill.project.project import Project

    return Project.at()


def _names(project: "Project") -> list[str]:
    if not (names := project.names()):
        raise TabmillError(
            "this folder has no pipelines/*.yaml. Start with `tabmill train FILE --target COLUMN`, "
            "or `tabmill init --examples`."
        )
    return names


def _run_one(project: "Project", name: str, args: Namespace, budget: float | None) -> "Summary":
    project.pipeline(name)  # A mistake in it is reported without waiting for Dagster to import.
    from tabmill.dagster.launch import materialize
    from tabmill.engine.run import Overrides
    from tabmill.stages.summary import summarize

    found = summarize(materialize(project, name, Overrides(budget, args.cluster), args.started))
    args.started = time.time()
    if args.json:
        console.warn(found.notes)
        console.warn(found.warnings, "warning")
    else:
        console.summary(found, project.label(Path(found.report)))
    return found


def _look_first(args: Namespace) -> None:
    from tabmill.read.first_look import first_look
    from tabmill.read.source import Source

    source = Source.checked(path=args.file, encoding=args.encoding or "utf-8")
    # A project's own options, query or contract could make the file fit.
    files = ["pipelines/*.y*ml", "sql/*.sql", "schemas/*.py"]
    if source.is_local and not any(any(Path().glob(pattern)) for pattern in files):
        first_look(source, args.target, args.task)


def train(args: Namespace) -> None:
    _look_first(args)
    from tabmill.project.drafts import drafting_pipeline, name_for, settings_from

    project, name = _project(), args.name or name_for(args.file)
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
        console.warn(notes)
        found = _run_one(project, name, args, None)
    console.say_result(args.json, asdict(found), f"Next: {found.next_command}")


def run(args: Namespace) -> int:
    from tabmill.engine.checking import orphans

    project = _project()
    console.warn(orphans(project), "warning")
    names = args.names or _names(project)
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


def predict(args: Namespace) -> None:
    from tabmill.engine.run import require_champion
    from tabmill.score.predictor import Predictor

    project = _project()
    predictor = Predictor(project, args.name, require_champion(project, args.name))
    scoring = predictor.predict_file(
        args.file, Path(args.output), args.explain, args.cluster, args.encoding
    )
    console.warn(scoring.notes, "warning")
    version, rows = predictor.version, scoring.rows
    facts = {"rows": rows, "problems": scoring.problems, "version": version, "output": args.output}
    said = f"Wrote {counted(rows, 'row')} to {args.output}, by {args.name} version {version}."
    console.say_result(args.json, facts, said)


def inspect(args: Namespace) -> None:
    from tabmill.read.profile import profile
    from tabmill.read.reader import read
    from tabmill.read.source import Source

    options = {key: value for key in Source.model_fields if (value := getattr(args, key, None))}
    with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
        reading = read(Source.checked(path=args.file, **options), Path(), Path(folder, "table"))
        rows, columns = reading.table.height, profile(reading.table)
        notes = [*reading.notes, *reading.problem_notes()]
    columns = [
        column | {"read_as": reading.formats[column["name"]].describe()} for column in columns
    ]
    console.warn(notes)
    if args.json:
        console.say_json({"rows": rows, "columns": columns, "notes": notes})
        return
    console.say(f"{counted(rows, 'row')}, {counted(len(columns), 'column')}", "bold")
    keys = ["name", "read_as", "missing", "distinct", "summary"]
    console.table(
        ["column", "type", "missing", "distinct", "values"],
        [[c[key] for key in keys] for c in columns],
    )


def check(args: Namespace) -> int:
    from tabmill.engine.checking import orphans, problems

    project = _project()
    found = {name: problems(project, name) for name in args.names or project.names()}
    console.warn(orphans(project), "warning")
    console.warn([problem for each in found.values() for problem in each], "error")
    facts = [{"pipeline": name, "problems": each} for name, each in found.items()]
    said = "\n".join(f"{name}: {'failed' if each else 'ok'}" for name, each in found.items())
    console.say_result(args.json, facts, said or "There is no pipeline to check.")
    return int(any(found.values()))


def models(args: Namespace) -> None:
    project = _project()
    if not (rows := project.registry(args.name).history()):
        project.require(args.name)
    (console.say_json if args.json else console.versions)(rows)


def promote(args: Namespace) -> None:
    project = _project()
    project.require(args.name)
    project.registry(args.name).promote(args.version)
    console.say(f"Version {args.version} is the champion of {args.name}.")


def rollback(args: Namespace) -> None:
    project = _project()
    project.require(args.name)
    console.say(
        f"Version {project.registry(args.name).rollback()} is the champion of {args.name} again."
    )


def report(args: Namespace) -> None:
    import webbrowser

    project = _project()
    project.require(args.name)
    stored = [version.number for version in project.registry(args.name).versions()]
    wanted = [args.version] if args.version else stored
    pages = [page for n in wanted if (page := project.report_file(args.name, n)).exists()]
    if not pages:
        raise TabmillError(f"{args.name} has no such report. `tabmill run {args.name}` makes one.")
    console.say(str(pages[-1]))
    if sys.stdout.isatty():
        webbrowser.open(pages[-1].as_uri())


def ui(args: Namespace) -> None:
    from tabmill.dagster.launch import serve

    project = _project()
    for name in _names(project):
        project.pipeline(name)
    console.say(f"Starting the UI at http://127.0.0.1:{args.port}. Ctrl-C stops it.")
    serve(project, args.port)


def init(args: Namespace) -> None:
    from tabmill.project.scaffold import scaffold

    written, kept = scaffold(Path(args.folder), args.examples)
    console.warn([f"{path} exists, and is left as it is." for path in kept])
    console.say(f"Wrote {counted(len(written), 'file')} in {Path(args.folder).resolve()}.")
    for path in written[:3]:
        console.say(f"  {path}")
    move = "" if args.folder == "." else f"cd {shlex.quote(args.folder)} && "
    console.say(
        f"Next: {move}tabmill {'run titanic' if args.examples else 'train FILE --target COLUMN'}"
    )
