"""A project: a folder of pipelines, queries and contracts, and a home for what runs write."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabmill.errors import TabmillError, naming, suggest
from tabmill.files import publish_text
from tabmill.project.yaml_text import parse_yaml
from tabmill.registry.store import Registry

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")


@dataclass(frozen=True)
class Project:
    root: Path
    home: Path
    read_only: bool = False
    """Whether a missing contract is drafted in the home, leaving the project as it is."""
    stand_in: Path | None = None
    """A file to read in place of the pipeline's own, for asset tests."""

    @classmethod
    def at(cls, root: "str | os.PathLike[str] | Project" = ".") -> "Project":
        if isinstance(root, Project):
            return root
        folder = Path(root).resolve()
        return cls(
            folder,
            (folder / Path(os.environ.get("TABMILL_HOME") or ".tabmill").expanduser()).resolve(),
        )

    def names(self) -> list[str]:
        files = (self.root / "pipelines").glob("[!.]*")
        return sorted({file.stem for file in files if file.suffix in (".yaml", ".yml")})

    def require_any(self) -> list[str]:
        if not (names := self.names()):
            raise TabmillError(
                "this folder has no pipelines/*.yaml. Start with `tabmill train FILE --target "
                "COLUMN`, or `tabmill init --examples`."
            )
        return names

    def pipeline_file(self, name: str) -> Path:
        if not NAME.fullmatch(name):
            raise TabmillError(f'"{name}" cannot name a pipeline: use letters, digits, _ and -.')
        short = self.root / "pipelines" / f"{name}.yml"
        return short if short.exists() else short.with_suffix(".yaml")

    def sql_file(self, name: str) -> Path:
        return self.root / "sql" / f"{name}.sql"

    def contract_file(self, name: str) -> Path:
        path = self.root / "schemas" / f"{name}.py"
        return self.home / "schemas" / path.name if self.read_only and not path.exists() else path

    def registry(self, name: str) -> Registry:
        return Registry(name, self.folder(name) / "registry")

    def report_file(self, name: str, version: int) -> Path:
        return self.folder(name) / "reports" / f"v{version}.html"

    def folder(self, name: str) -> Path:
        """Everything that one pipeline's runs write."""
        return self.home / "pipelines" / name

    def make_home(self) -> None:
        if not (self.home / ".gitignore").exists():
            publish_text(self.home / ".gitignore", "*\n")

    def label(self, path: Path) -> str:
        """A path as the user would type it."""
        return (
            path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)
        )

    def require(self, name: str) -> Path:
        path = self.pipeline_file(name)
        if not path.exists():
            hint = suggest(name, self.names()) or "`tabmill train FILE --target COLUMN` makes one."
            raise TabmillError(
                f'there is no pipeline "{name}" in {self.root / "pipelines"}. {hint}'
            )
        return path

    def settings(self, name: str) -> dict[str, Any]:
        """The pipeline file's keys, as yet unchecked."""
        path = self.require(name)
        with naming(self.label(path)):
            settings = parse_yaml(_text(self.stand_in or path))
            if not isinstance(settings, dict):
                raise TabmillError(
                    "it needs at least the lines `source: FILE` and `target: COLUMN`."
                )
        return {str(key): value for key, value in settings.items()}

    def make_importable(self) -> None:
        """Lets a pipeline name the project's own modules. Installed packages come first."""
        if str(self.root) not in sys.path:
            sys.path.append(str(self.root))

    def sql(self, name: str) -> str | None:
        path = self.sql_file(name)
        with naming(self.label(path)):
            return _text(path) if path.exists() else None


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise TabmillError("it is not UTF-8 text. Save it as UTF-8.") from None
