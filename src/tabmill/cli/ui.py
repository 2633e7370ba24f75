"""`tabmill ui`."""

from argparse import Namespace

from tabmill.cli import console
from tabmill.dagster.launch import serve
from tabmill.project.pipeline import read_pipeline
from tabmill.project.project import Project


def ui(args: Namespace) -> None:
    project = Project.at()
    for name in project.require_any():
        read_pipeline(project, name)
    console.say(f"Starting the UI at http://127.0.0.1:{args.port}. Ctrl-C stops it.")
    serve(project, args.port)
