"""`tabmill init`: the folders and first files of a project."""

from pathlib import Path

from tabmill.files import publishing

_PACKAGE = Path(__file__).parents[1]
_STARTER = Path(__file__).with_name("starter")
_FOLDERS = ("pipelines", "sql", "schemas", "assets")


def examples_root() -> Path:
    """The wheel carries a copy of the example project; a checkout is the original."""
    return _PACKAGE / "examples" if (_PACKAGE / "examples").exists() else _PACKAGE.parents[1]


def scaffold(root: Path, examples: bool) -> tuple[list[Path], list[Path]]:
    """The files written, and those left as they were because they exist."""
    example = examples_root()
    files = {
        Path("assets/definitions.py"): example / "assets/definitions.py",
        Path("tests/test_pipelines.py"): _STARTER / "test_pipelines.py.txt",
        Path(".github/workflows/tabmill.yml"): _STARTER / "workflow.yml",
    }
    for folder in (*_FOLDERS, "data") if examples else ():
        found = (
            path for path in (example / folder).rglob("*.*") if "__pycache__" not in path.parts
        )
        files |= {path.relative_to(example): path for path in sorted(found)}
    for folder in _FOLDERS:
        (root / folder).mkdir(parents=True, exist_ok=True)
    kept = [name for name in files if (root / name).exists()]
    written = [name for name in files if name not in kept]
    for name in written:
        with publishing(root / name) as draft:
            draft.write_bytes(files[name].read_bytes())
    return written, kept
