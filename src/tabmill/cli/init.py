"""`tabmill init`."""

import shlex
from argparse import Namespace
from pathlib import Path

from tabmill.cli import console
from tabmill.errors import counted
from tabmill.project.scaffold import scaffold


def init(args: Namespace) -> None:
    written, kept = scaffold(Path(args.folder), args.examples)
    console.warn([f"{path} exists, and is left as it is." for path in kept])
    console.say(f"Wrote {counted(len(written), 'file')} in {Path(args.folder).resolve()}.")
    for path in written[:3]:
        console.say(f"  {path}")
    move = "" if args.folder == "." else f"cd {shlex.quote(args.folder)} && "
    console.say(
        f"Next: {move}tabmill {'run titanic' if args.examples else 'train FILE --target COLUMN'}"
    )
