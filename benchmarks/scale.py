"""The default `train`, then `predict`, on made-up CSVs of 5 and 50 million rows."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import TABMILL, print_table, timed

BLOCK = 250_000


def write_table(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    plans, regions = (
        pl.Series(["basic", "plus", "premium"]),
        pl.Series([f"r{i}" for i in range(40)]),
    )
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK):
            x, plan = rng.normal(size=(5, BLOCK)).round(3), rng.integers(3, size=BLOCK)
            signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + plan - 2
            block = pl.DataFrame({"id": np.arange(start, start + BLOCK)}).with_columns(
                *(pl.Series(f"x{i}", values) for i, values in enumerate(x)),
                visits=rng.poisson(4, BLOCK),
                plan=plans.gather(plan),
                region=regions.gather(rng.integers(40, size=BLOCK)),
                churned=(signal + rng.logistic(size=BLOCK) > 0).astype(int),
            )
            block.write_csv(file, include_header=not start)


def measure(rows: int) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch)
        write_table(here / "t.csv", rows)
        train = timed(TABMILL, "train", "t.csv", "--target", "churned", "--json", cwd=here)
        predict = timed(TABMILL, "predict", "t", "t.csv", "-o", "out.csv", cwd=here)
        size = (here / "t.csv").stat().st_size / 1e9
    runs = (f"{run.seconds:.0f} s, {run.megabytes:,.0f} MB" for run in (train, predict))
    score = json.loads(train.output)["test_score"]
    return [
        f"{rows:,}",
        f"{size:.2f} GB",
        *runs,
        f"{train.seconds + predict.seconds:.0f} s",
        f"{score:.4f}",
    ]


if __name__ == "__main__":
    sizes = [int(rows) for rows in sys.argv[1:]] or [5_000_000, 50_000_000]
    print_table(
        ["Rows", "CSV", "`train`", "`predict`", "Both", "Test AUC"], list(map(measure, sizes))
    )
