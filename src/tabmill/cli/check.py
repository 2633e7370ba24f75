"""`tabmill check`."""

from argparse import Namespace

from tabmill.cli import console
from tabmill.engine.checking import orphans, problems
from tabmill.project.project import Project


def check(args: Namespace) -> int:
    project = Project.at()
    found = {name: problems(project, name) for name in args.names or project.names()}
    console.warn(orphans(project), "warning")
    console.warn([problem for each in found.values() for problem in each], "error")
    facts = [{"pipeline": name, "problems": each} for name, each in found.items()]
    said = "\n".join(f"{name}: {'failed' if each else 'ok'}" for name, each in found.items())
    console.say_result(args.json, facts, said or "There is no pipeline to check.")
    return int(any(found.values()))
