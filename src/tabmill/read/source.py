"""Where a table comes from, and what the user says about reading it."""

import glob
import os
import re
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from tabmill.errors import TabmillError, suggest

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD_VARIABLE = re.compile(r"(?<=:)\$\{(\w+)\}(?=@)|(?<=[?&]password=)\$\{(\w+)\}")
_URL_SECRETS = re.compile(r"://[^/@:]*:(.+)@|\?(.+)")
_PASSWORD = re.compile(r"://[^/@:]*:(?!\$\{\w+\}@)[^/]+@|[?&]password=(?!\$\{)")


def _option(default: Any, description: str, **bounds: float) -> Any:
    """A field with what pydantic needs to check it in a pipeline file."""
    about = {"description": description, **bounds}
    return (
        field(default_factory=list, metadata=about)
        if default == []
        else field(default=default, metadata=about)
    )


@dataclass(frozen=True)
class Source:
    """A plain dataclass, because importing pydantic would take a fifth of a small scoring."""

    path: str = _option(
        MISSING,
        "A file, a glob, an http(s) or postgresql URL, or `sklearn:NAME`. "
        "`${NAME}` takes a secret from the environment.",
    )
    encoding: str = _option("utf-8", "The text encoding, by Python's name for it.")
    separator: str | None = _option(
        None, "The character between fields.", min_length=1, max_length=1
    )
    header: int | None = _option(None, "The header's line; 0 if there is none.", ge=0)
    decimal: Literal[".", ","] | None = _option(None, "The decimal mark.")
    dates: Literal["day_first", "month_first", "year_first"] | None = _option(
        None, "How to read a date such as 01/02/2024."
    )
    missing: list[str] = _option([], "More values that mean missing, such as -200.")
    text: list[str] = _option([], "Columns to keep as text, whatever they look like.")
    sheet: str | None = _option(None, "A workbook's sheet; by default its first table.")
    table: str | None = _option(None, "A database's table.")
    query: str | None = _option(None, "A query to run in the database.")
    timeout: float = _option(30, "Seconds to wait for a silent server.", gt=0)

    def __post_init__(self) -> None:
        if _PASSWORD.search(self.path):
            raise ValueError(
                "the URL holds a password. Put it in an environment variable and write "
                "${NAME} in its place."
            )
        if self.separator in ('"', "\n", "\r"):
            raise ValueError("a quote or a line break cannot part fields.")
        try:
            "".encode(self.encoding)
        except LookupError:
            common = ["utf-8", "utf-16", "latin-1", "cp1252", "cp932"]
            raise ValueError(
                f'unknown encoding "{self.encoding}". {suggest(self.encoding, common)}'
            ) from None

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Built from a user's arguments, so that a mistake is the user's error."""
        try:
            return cls(**options)
        except ValueError as error:
            raise TabmillError(str(error)) from None

    @property
    def chosen(self) -> dict[str, Any]:
        """The path, and each option that is not at its default."""
        defaults = vars(Source(""))
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    @property
    def label(self) -> str:
        """The name for messages and metadata. A URL's query often holds a token, so it is cut."""
        return self.path.partition("?")[0] if "://" in self.path else self.path

    @property
    def carried_options(self) -> dict[str, Any]:
        """The reading options that also hold for a file to test on or to score."""
        return {
            name: value
            for name, value in self.chosen.items()
            if name in {"missing", "dates", "encoding"}
        }

    @property
    def is_local(self) -> bool:
        return "://" not in self.location and not self.path.startswith("sklearn:")

    @property
    def location(self) -> str:
        """The path with its secrets filled in. Never show or store it."""
        for name in _VARIABLE.findall(self.path):
            if name not in os.environ:
                raise TabmillError(f"{self.label} needs the environment variable {name}.")
        # A password may hold @ or /, which would end it early.
        path = _PASSWORD_VARIABLE.sub(lambda m: quote(os.environ[m[1] or m[2]], ""), self.path)
        return _VARIABLE.sub(lambda match: os.environ[match[1]], path)

    def scrub(self, message: object) -> str:
        """Another library's message, without the secrets that it may quote."""
        text = str(message)
        hidden = {"".join(found): "***" for found in _URL_SECRETS.findall(self.location)}
        for name in _VARIABLE.findall(self.path):
            value = os.environ[name]
            hidden |= dict.fromkeys([value, quote(value, ""), repr(value)[1:-1]], f"${{{name}}}")
        for secret in sorted(filter(None, hidden), key=len, reverse=True):
            text = text.replace(secret, hidden[secret])
        return text

    def matches(self, root: Path) -> list[Path]:
        """The local files that the path names, in order."""
        pattern = os.path.expanduser(self.location)
        if (root / pattern).is_file():
            return [root / pattern]
        found = sorted(root / name for name in glob.glob(pattern, root_dir=root, recursive=True))
        return [path for path in found if path.is_file()]

    def local_files(self, root: Path) -> list[Path]:
        """Its files on this machine, if it has any. This needs none of a server's secrets."""
        known = all(name in os.environ for name in _VARIABLE.findall(self.path))
        return self.matches(root) if known and self.is_local else []

    def files(self, root: Path) -> list[Path]:
        if found := self.matches(root):
            return found
        path = root / self.location
        if path.is_dir():
            raise TabmillError(f"{self.label} is a folder. Name a file, or a glob such as *.csv.")
        near = [p.name for p in path.parent.glob("*.*") if p.is_file() and p.name[0] != "."]
        raise TabmillError(f"{self.label}: no such file. {suggest(path.name, near)}".strip())
