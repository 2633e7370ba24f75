"""One job through each interface, as whole processes, beside a plain scikit-learn script.

The script reads the file, tunes a booster, scores it on test rows and stores it. tabmill also
checks the rows, keeps the split, screens for leaks, judges the model and writes a report.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import TABMILL, print_table, scikit, sizes_header, speeds, timed
from made_up import NUMBERS, table

ROWS = (2_000, 100_000)
MODELS = {"boosting": {"max_iter": [100, 200], "max_leaf_nodes": [6, 31]}}
PIPELINE = f"source: t.csv\ntarget: Churn\nmodels: {MODELS}\n"
PYTHON = [sys.executable, "-c"]
DAGSTER = [TABMILL.with_name("dagster"), "job", "execute", "-f", "assets/definitions.py", "-j"]
TRAIN = f"import tabmill; tabmill.train('t.csv', 'Churn', models={MODELS})"
PREDICT = (
    "import polars, tabmill; tabmill.load('t').predict(polars.read_csv('t.csv')).write_csv('o.csv')"
)
# Each command, and the plain job that it is compared with.
COMMANDS = {
    "Train: `tabmill run`": ([TABMILL, "run", "t"], "train"),
    "Train: Python": ([*PYTHON, TRAIN], "train"),
    "Train: `dagster job execute`": ([*DAGSTER, "t_train"], "train"),
    "`tabmill run`, nothing changed": ([TABMILL, "run", "t"], "train"),
    "Score: `tabmill predict`": ([TABMILL, "predict", "t", "t.csv", "-o", "o.csv"], "score"),
    "Score: Python": ([*PYTHON, PREDICT], "score"),
    "`tabmill inspect`": ([TABMILL, "inspect", "t.csv"], "describe"),
}


def measure(rows: int, here: Path) -> list[list[str]]:
    table(rows).select(*NUMBERS, "gappy", "size", "town", "Churn").write_csv(here / "t.csv")
    timed(TABMILL, "init", cwd=here)
    (here / "pipelines/t.yaml").write_text(PIPELINE)
    plain = {job: scikit(job, "t.csv", cwd=here).seconds for job in ("train", "score", "describe")}
    cells = []
    for name, (command, job) in COMMANDS.items():
        if name.startswith("Train"):
            shutil.rmtree(here / ".tabmill", ignore_errors=True)
        cells.append(speeds(plain[job], timed(*command, cwd=here).seconds))
    return cells


def main() -> None:
    rows = [[name] for name in COMMANDS]
    for size in ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            for row, cells in zip(rows, measure(size, Path(scratch)), strict=True):
                row += cells
    print_table(sizes_header("Command", ROWS), rows)


if __name__ == "__main__":
    main()
