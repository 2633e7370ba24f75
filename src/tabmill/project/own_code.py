"""The user's own code behind a pipeline, so that a change to it counts as a change."""

import ast
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType

from tabmill.files import fingerprint
from tabmill.model.scikit import UnavailableError, import_class

_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]
_as_imported: dict[str, str] = {}
"""The digest that each of the user's modules had when this process last ran it."""


def code_fingerprint(classes: Iterable[str]) -> str:
    """Of these classes' code, and of all the user's modules that it imports. Empty for none."""
    kinds = [import_class(path) for path in classes]
    methods = [
        _methods(base) for kind in kinds for base in kind.__mro__ if base.__module__ == "__main__"
    ]
    modules = _modules(kinds)
    packages = {kind.__module__.partition(".")[0] for kind in kinds} - {"sklearn", "__main__"}
    versions = [(name, getattr(sys.modules[name], "__version__", "")) for name in sorted(packages)]
    return fingerprint(methods, versions, *modules.values()) if methods or versions else ""


def imports_fingerprint(file: Path) -> str:
    """Of a file that has been run, and of all the user's modules that it imports."""
    found: dict[str, Path] = {}
    with suppress(SyntaxError, ValueError):  # For whatever runs the file to report.
        for module in _imported_by(file, None):
            _follow(module, found)
    return fingerprint(file, *found.values())


def refresh(classes: Iterable[str]) -> None:
    """Runs these classes' modules again if they were edited, as in a notebook that stays open."""
    importlib.invalidate_caches()
    with suppress(UnavailableError):  # Checking the pipeline says which, and where.
        modules = _modules([import_class(path) for path in classes])
        now = {name: fingerprint(file) for name, file in modules.items()}
        if any(_as_imported.get(name, digest) != digest for name, digest in now.items()):
            for name, file in modules.items():
                # Python trusts its bytecode of a file saved twice in a second at one size.
                Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
                importlib.reload(sys.modules[name])
        _as_imported.update(now)


def _modules(kinds: list[type]) -> dict[str, Path]:
    """The user's modules behind these classes, each after those that it imports."""
    found: dict[str, Path] = {}
    for base in (base for kind in kinds for base in reversed(kind.__mro__)):
        if base.__module__ != "__main__" and (module := sys.modules.get(base.__module__)):
            _follow(module, found)
    return found


def _follow(module: ModuleType, found: dict[str, Path]) -> None:
    name, file = module.__name__, Path(getattr(module, "__file__", None) or "")
    if name in found or not _is_users(name, file):
        return
    found[name] = file
    with suppress(SyntaxError, ValueError):
        for other in _imported_by(file, module.__package__):
            _follow(other, found)
    found[name] = found.pop(name)


def _is_users(name: str, file: Path) -> bool:
    installed = any(map(file.is_relative_to, _INSTALLED)) or "site-packages" in file.parts
    return (
        file.suffix == ".py"
        and file.exists()
        and not installed
        and name.partition(".")[0] != "tabmill"
    )


def _imported_by(file: Path, package: str | None) -> Iterator[ModuleType]:
    """Also those that it imports only within a function."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            names = [
                base,
                *(f"{base}{'.' if node.module else ''}{alias.name}" for alias in node.names),
            ]
        for name in names:
            with suppress(ImportError, AttributeError, TypeError, ValueError):
                spec = importlib.util.find_spec(name, package)
                if spec and _is_users(spec.name, Path(spec.origin or "")):
                    yield importlib.import_module(spec.name)


def _methods(kind: type) -> list[object]:
    """The code of a class that was defined in a notebook or a script."""

    def described(code: CodeType) -> list[object]:
        constants = [described(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
        return [code.co_code.hex(), code.co_names, constants]

    functions = (each for each in vars(kind).values() if hasattr(each, "__code__"))
    return [(described(each.__code__), repr(each.__defaults__)) for each in functions]
