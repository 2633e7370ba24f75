"""The default `tabmill train` beside the errors that TabArena publishes, and another tabmill.

arena.py FOLDER [--against TABMILL] [--budget SECONDS]. The folder has a tables.json, and in arena/
the tables with their `is_test` column and an arena.json of {name, target, task, published}.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import Table, error, overall, write_split
from harness import TABMILL, print_table, timed

PUBLISHED = {"CatBoost": "catboost_default", "AutoGluon, 4 h": "autogluon_1.4_best_4h"}
SCORING = """
import sys, time, timeit, polars, tabmill
model, rows = tabmill.load("train", 1), polars.read_csv("test.csv", infer_schema=False)
many = rows.sample(10_000, with_replacement=True, seed=0)
one = [min(timeit.repeat(lambda: model.predict(r), number=1, repeat=n)) for r, n in
       [(rows[:1], 30), (many, 2)]]
open("speed.txt", "w").write(f"{one[0] * 1e3} {10_000 / one[1]}")
"""


def measure(tabmill: Path, folder: Path, table: Table, options: list[str]) -> np.ndarray:
    """Error, seconds to train, megabytes, milliseconds for one row, and rows a second."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        if "published" in table:
            rows = pl.read_csv(folder / "arena" / f"{table['name']}.csv.gz", infer_schema=False)
            is_test = pl.col("is_test").str.to_lowercase().is_in(["1", "true"])
            rows.filter(~is_test).drop("is_test").write_csv(out / "train.csv")
            rows.filter(is_test).drop("is_test").write_csv(out / "test.csv")
        else:
            write_split(folder, table, 0, out)
        asked = ["--target", table["target"], "--task", table["task"], "--test", "test.csv"]
        run = timed(tabmill, "train", "train.csv", *asked, *options, cwd=out)
        timed(tabmill, "predict", "train", "test.csv", "-o", "out.csv", cwd=out)
        timed(tabmill.with_name("python"), "-c", SCORING, cwd=out)
        size = max(path.stat().st_size for path in out.glob(".tabmill/**/versions/*/model.*"))
        speeds = map(float, (out / "speed.txt").read_text().split())
        return np.array([error(table, out), run.seconds, size / 1e6, *speeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", type=Path, help="the `tabmill` of another environment")
    parser.add_argument("--budget")
    args = parser.parse_args()
    options = ["--budget", args.budget] if args.budget else []
    lists = [args.folder / "arena" / "arena.json", args.folder / "tables.json"]
    tables = [t for path in lists for t in json.loads(path.read_text()) if t["target"]]
    rows, published, factors = [], [], []
    for table in (t for t in tables if args.against or "published" in t):
        ours = measure(Path(TABMILL), args.folder, table, options)
        cells = [f"{ours[0]:.5g}", f"{ours[1]:.1f}", f"{ours[2]:.1f}", f"{ours[3]:.2f}"]
        cells.append(f"{ours[4]:,.0f}")
        if args.against:
            factors.append(ours / measure(args.against, args.folder, table, []))
            cells = [f"{cell} ({f:.2f})" for cell, f in zip(cells, factors[-1], strict=True)]
        ratios = [
            ours[0] / table["published"][k] for k in PUBLISHED.values() if "published" in table
        ]
        published += [ratios] if ratios else []
        rows.append([table["name"], *cells, *([f"{r:.3f}" for r in ratios] or ["", ""])])
        print(*rows[-1], flush=True)
    measures = ["Error", "Seconds", "MB", "One row, ms", "Rows a second"]
    print_table(["Table", *measures, *(f"÷ {peer}" for peer in PUBLISHED)], rows)
    for peer, each in zip(PUBLISHED, np.array(published).T, strict=True):
        print(f"Error ratio to {peer}: {overall(each):.3f}")
    if factors:
        print(
            "Error ratio on the other tables: "
            f"{overall(np.array(factors)[len(published) :, 0]):.3f}"
        )
        for name, each in zip(measures[1:], np.array(factors).T[1:], strict=True):
            print(f"{name}, as a factor: {np.exp(np.log(each).mean()):.2f}")


if __name__ == "__main__":
    main()
