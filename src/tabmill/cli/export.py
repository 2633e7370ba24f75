"""`tabmill export`."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from tabmill.cli import console
from tabmill.project.exporting import export_version
from tabmill.project.project import Project
from tabmill.project.serving import chosen_version


def export(args: Namespace) -> None:
    project, path = Project.at(), Path(args.output)
    version = chosen_version(project, args.name, args.version)
    found = export_version(project, version, path)
    console.tell(found.notes)
    size, notes = path.stat().st_size, [note.message for note in found.notes]
    facts = {"output": args.output, "version": version.number, "bytes": size}
    said = (
        f"Wrote {args.name} version {version.number} to {args.output} ({size / 1e6:.2g} MB).\n"
        "Beside tabmill, installed with --no-deps, scoring it needs only:\n"
        f"  pip install {' '.join(found.libraries)}\n"
        f"Next: tabmill predict {args.output} NEW.csv -o predictions.csv"
    )
    console.say_result(args.json, facts | asdict(found) | {"notes": notes}, said)
