"""The command line. Results go to stdout; progress, warnings and errors go to stderr."""

import errno
import importlib
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from tabmill.cli.arguments import parser
from tabmill.errors import TabmillError

_INTERRUPTED = 130
_NO_ROOM = ("No space left", "disk is full", "disk I/O error")
"""How the system, and SQLite under Dagster, tell of a full disk."""


def launch() -> NoReturn:
    """The `tabmill` command."""
    code = main()
    with suppress(OSError):
        sys.stdout.flush()
    # Every file is closed. Python would now wait for abandoned fits, and take each module apart.
    os._exit(code)


def main(argv: Sequence[str] | None = None) -> int:
    started = time.time()
    args = parser().parse_args(argv)
    args.started = started
    try:
        # Only now, so that --help is instant and no command pays for another's libraries.
        console, command = (
            importlib.import_module(f"tabmill.cli.{name}") for name in ("console", args.module)
        )
        with console.showing_progress():
            return int(getattr(command, args.command)(args) or 0)
    except TabmillError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        return _fail(f"this needs {error.name}, which is not installed.")
    except KeyboardInterrupt:
        return _fail("interrupted. Nothing was left half-written.", _INTERRUPTED)
    except Exception as error:
        if any(words in str(error) for words in _NO_ROOM):
            return _fail(
                "the disk is full or failing. The champion is unharmed: free some space and run "
                "again."
            )
        if isinstance(error, OSError) and (error.filename or error.errno == errno.EPIPE):
            return _fail(f"{error.filename or 'output'}: {error.strerror}.")
        raise


def _fail(message: str, code: int = 1) -> int:
    print(f"error: {message}", file=sys.stderr)
    return code
