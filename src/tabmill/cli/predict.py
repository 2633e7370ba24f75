"""`tabmill predict`."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from tabmill.api.loading import open_model
from tabmill.cli import console
from tabmill.errors import counted


def predict(args: Namespace) -> None:
    if args.trust:
        sys.path.append(str(Path.cwd()))  # Where a class of the user's own is most likely to be.
    predictor, mapper = open_model(args.model, None, ".", dict(args.sources), args.trust), None
    if args.cluster:
        from tabmill.fit.executors import map_on  # An exported model runs without its libraries.

        mapper = partial(map_on, args.cluster)
    scoring = predictor.predict_file(
        args.file, Path(args.output), args.explain, args.encoding, mapper
    )
    console.tell(scoring.notes, "warning")
    version, rows = predictor.version, scoring.rows
    facts = {"rows": rows, "problems": scoring.problems, "version": version, "output": args.output}
    said = f"Wrote {counted(rows, 'row')} to {args.output}, by {predictor.name} version {version}."
    console.say_result(args.json, facts, said)
