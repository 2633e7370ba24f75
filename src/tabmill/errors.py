"""The exceptions that users see, and the wording that their messages share."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TabmillError(Exception):
    """A problem that the user can put right. It is shown without a traceback."""


class DamagedError(TabmillError):
    """A stored file is missing, or is not as it was written."""


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Start the message of any error in the block with the file at fault."""
    try:
        yield
    except DamagedError:
        raise  # It names its own file.
    except TabmillError as error:
        error.args = (f"{file}: {error}",)
        raise
    except PermissionError as error:
        raise TabmillError(f"{file}: no permission to open {error.filename}.") from None


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name.

    >>> suggest("Churned", ["Churn", "tenure"])
    'Did you mean "Churn"?'
    """
    known = list(dict.fromkeys(known))
    return near_miss(wrong, known) or (f"Choose from {listed(known, 20)}." if known else "")


def near_miss(wrong: str, known: Iterable[str]) -> str:
    """The name that was probably meant, as a question, or nothing if none is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(wrong.lower(), by_lower, n=1)
    return f'Did you mean "{by_lower[close[0]]}"?' if close else ""


def listed(values: Iterable[object], most: int = 5) -> str:
    """Values for a message, with text in quotes.

    >>> listed(["a", 2, "c"], most=2)
    '"a", 2 and 1 more'
    """
    shown = [f'"{v[:60]}"' if isinstance(v, str) else str(v) for v in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(number: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def require_columns(
    wanted: Iterable[str], present: Iterable[str], role: str, where: str = "the table"
) -> None:
    present = dict.fromkeys(present)
    for name in wanted:
        if name not in present:
            raise TabmillError(
                f'{role} "{name}" is not a column of {where}. {suggest(name, present)}'
            )
