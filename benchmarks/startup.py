"""Whole commands on small inputs, as multiples of the time to import scikit-learn."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HERE, TABMILL, print_table, timed

PREDICT = ["predict", "titanic", "data/titanic.csv", "-o", "o.csv"]
HUNDRED = """
from tabmill.dagster import build_definitions
build_definitions("many").get_repository_def().load_all_definitions()
"""


def install(folder: Path) -> tuple[Path, Path]:
    """Python and tabmill as users install them: compiled, and without the extras."""
    uv, python, root = TABMILL.with_name("uv"), folder / "bin" / "python", HERE.parent
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pinned = ["--constraints", root / "constraints.txt", "--compile-bytecode", root]
    subprocess.run([uv, "pip", "install", "-q", "--python", python, *pinned], check=True)
    return python, python.with_name("tabmill")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch)
        python, tabmill = install(here / "env")
        timed(tabmill, "init", "--examples", cwd=here)
        (here / "many/pipelines").mkdir(parents=True)
        for number in range(100):
            shutil.copy(here / "pipelines/boston.yaml", here / f"many/pipelines/p{number}.yaml")
        commands = {
            "`import sklearn.ensemble`": [python, "-c", "import sklearn.ensemble"],
            "`tabmill --help`": [tabmill, "--help"],
            "`tabmill run titanic`, first run": [tabmill, "run", "titanic"],
            "`tabmill predict`, 1,309 rows": [tabmill, *PREDICT],
            "Load the definitions of 100 pipelines": [python, "-c", HUNDRED],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(5):
            shutil.rmtree(here / ".tabmill", ignore_errors=True)
            for name, command in commands.items():
                times[name].append(timed(*command, cwd=here).seconds)
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    unit = next(iter(medians.values()))
    print_table(
        ["Command", "Median of 5", "Imports"],
        [[n, f"{s:.2f} s", f"{s / unit:.2f}x"] for n, s in medians.items()],
    )


if __name__ == "__main__":
    main()
