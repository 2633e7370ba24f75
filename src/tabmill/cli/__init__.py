"""The command line. Results go to stdout; progress, warnings and errors go to stderr."""

import errno
import sys
import time
from collections.abc import Sequence

from tabmill.cli.arguments import parser
from tabmill.errors import TabmillError


def main(argv: Sequence[str] | None = None) -> int:
    started = time.time()
    args = parser().parse_args(argv)
    args.started = started
    try:
        from tabmill.cli import commands, console  # After parsing, so that --help is instant.

        with console.showing_progress():
            return int(getattr(commands, args.command)(args) or 0)
    except TabmillError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return _fail("interrupted. Nothing was left half-written.", 130)
    except Exception as error:
        if "No space left" in str(error) or "disk is full" in str(error):
            return _fail(
                "the disk is full. The champion is unharmed: free some space and run again."
            )
        if isinstance(error, OSError) and (error.filename or error.errno == errno.EPIPE):
            return _fail(f"{error.filename or 'output'}: {error.strerror}.")
        raise


def _fail(message: str, code: int = 1) -> int:
    print(f"error: {message}", file=sys.stderr)
    return code
