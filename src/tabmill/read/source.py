"""Where a table comes from, and what the user says about reading it."""

import glob
import os
import re
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field, field_validator, model_validator

from tabmill.errors import TabmillError, suggest
from tabmill.options import Names, Options

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD_VARIABLE = re.compile(r"(?<=:)\$\{(\w+)\}(?=@)|(?<=[?&]password=)\$\{(\w+)\}")
_URL_SECRETS = re.compile(r"://[^/@:]*:(.+)@|\?(.+)")
_PASSWORD = re.compile(r"://[^/@:]*:(?!\$\{\w+\}@)[^/]+@|[?&]password=(?!\$\{)")


class Source(Options):
    path: str = Field(
        description="A file, a glob, an http(s) or postgresql URL, or `sklearn:NAME`. "
        "`${NAME}` takes a secret from the environment."
    )
    encoding: str = Field("utf-8", description="The text encoding, by Python's name for it.")
    separator: str | None = Field(
        None, min_length=1, max_length=1, description="The character between fields."
    )
    header: int | None = Field(None, ge=0, description="The header's line; 0 if there is none.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    dates: Literal["day_first", "month_first", "year_first"] | None = Field(
        None, description="How to read a date such as 01/02/2024."
    )
    missing: Names = Field([], description="More values that mean missing, such as -200.")
    text: Names = Field([], description="Columns to keep as text, whatever they look like.")
    sheet: str | None = Field(None, description="A workbook's sheet; by default its first table.")
    table: str | None = Field(None, description="A database's table.")
    query: str | None = Field(None, description="A query to run in the database.")
    timeout: float = Field(30, gt=0, description="Seconds to wait for a silent server.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("path")
    @classmethod
    def _no_written_password(cls, path: str) -> str:
        if _PASSWORD.search(path):
            raise ValueError(
                "the URL holds a password. Put it in an environment variable and write "
                "${NAME} in its place."
            )
        return path

    @field_validator("separator")
    @classmethod
    def _usable_separator(cls, separator: str | None) -> str | None:
        if separator in ('"', "\n", "\r"):
            raise ValueError("a quote or a line break cannot part fields.")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            common = ["utf-8", "utf-16", "latin-1", "cp1252", "cp932"]
            raise ValueError(
                f'unknown encoding "{encoding}". {suggest(encoding, common)}'
            ) from None
        return encoding

    @property
    def label(self) -> str:
        """The name for messages and metadata. A URL's query often holds a token, so it is cut."""
        return self.path.partition("?")[0] if "://" in self.path else self.path

    @property
    def carried_options(self) -> dict[str, Any]:
        """The reading options that also hold for a file to test on or to score."""
        return self.model_dump(include={"missing", "dates", "encoding"}, exclude_defaults=True)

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
