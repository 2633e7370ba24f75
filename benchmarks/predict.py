"""`tabmill predict` on 1,000 rows with the default model, beside a plain script. Whole processes.

predict.py FOLDER [NAME ...], where the folder has a tables.json.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import HERE, TABMILL, peer_python, print_table, timed

REPEATS = 7


def measure(folder: Path, table: dict[str, str], here: Path) -> list[object]:
    rows = pl.read_csv(folder / table["file"], infer_schema=False, encoding="utf8-lossy")
    rows = rows.drop(table["drop"])
    rows.write_csv(here / "t.csv")
    rows.sample(1000, with_replacement=True, seed=0).drop(table["target"]).write_csv(
        here / "new.csv"
    )
    plain = [peer_python("sklearn"), HERE / "peers" / "plain_predict.py"]
    timed(*plain, "t.csv", table["target"], cwd=here)
    timed(TABMILL, "train", "t.csv", "--target", table["target"], "--task", table["task"], cwd=here)
    timed(TABMILL, "promote", "t", 1, cwd=here)
    timed(TABMILL, "export", "t", "-o", "t.tabmill", cwd=here)
    commands = [
        [*plain, "new.csv"],
        *([TABMILL, "predict", model, "new.csv", "-o", "ours.csv"] for model in ("t", "t.tabmill")),
    ]
    runs = [[timed(*command, cwd=here).seconds for command in commands] for _ in range(REPEATS)]
    theirs, *ours = map(statistics.median, zip(*runs, strict=True))
    size = (here / "t.tabmill").stat().st_size / 1e6
    return [
        table["name"],
        f"{size:.1f} MB",
        f"{theirs:.2f} s",
        *(f"{s:.2f} s ({theirs / s:.1f}x)" for s in ours),
    ]


def main(folder: Path, names: list[str]) -> None:
    rows = []
    for table in json.loads((folder / "tables.json").read_text()):
        if table["target"] and (not names or table["name"] in names):
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(measure(folder, table, Path(scratch)))
    print_table(["Table", "Model file", "Plain", "In its project", "Exported"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
