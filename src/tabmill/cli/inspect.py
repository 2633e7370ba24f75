"""`tabmill inspect`."""

import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from tabmill.cli import console
from tabmill.errors import counted
from tabmill.read.profile import profile
from tabmill.read.reader import read
from tabmill.read.source import Source


def inspect(args: Namespace) -> None:
    options = {
        key: value for key in Source.__dataclass_fields__ if (value := getattr(args, key, None))
    }
    with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
        reading = read(Source.checked(path=args.file, **options), Path(), Path(folder, "table"))
        rows, profiles = reading.table.height, profile(reading.table)
        notes = [*reading.notes, *reading.problem_notes()]
    columns = [
        asdict(column) | {"read_as": reading.formats[column.name].describe()} for column in profiles
    ]
    console.tell(notes)
    if args.json:
        console.say_json(
            {"rows": rows, "columns": columns, "notes": [note.message for note in notes]}
        )
        return
    console.say(f"{counted(rows, 'row')}, {counted(len(columns), 'column')}", "bold")
    keys = ["name", "read_as", "missing", "distinct", "summary"]
    console.table(
        ["column", "type", "missing", "distinct", "values"],
        [[c[key] for key in keys] for c in columns],
    )
