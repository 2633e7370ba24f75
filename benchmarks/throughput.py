"""Preparing, scoring and reading many rows drawn from telco, beside pandas and bare Polars.

Each job runs in a process of its own, three times; the best time and its peak memory count.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from harness import TABMILL, Timed, print_table, scikit, telco, timed

PIPELINE = "source: small.parquet\ntarget: Churn\nmodels: {logistic: {C: 1}}\n"


def prepare() -> float:
    from tabmill.prepare.recipe import Recipe
    from tabmill.prepare.step import Context

    frame = pl.read_parquet("two_million.parquet").drop("Churn")
    start = time.perf_counter()
    y = np.zeros(frame.height, int)
    preparation = Recipe().fit(frame, Context(y, 2, y))[0]
    preparation.apply(frame)
    return time.perf_counter() - start


def one_row() -> float:
    import tabmill

    model, frame, times = tabmill.load("t"), pl.read_parquet("small.parquet").drop("Churn"), []
    for row in range(500):
        one, start = frame[row : row + 1], time.perf_counter()
        model.predict(one)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def score() -> float:
    import tabmill

    model, start = tabmill.load("t"), time.perf_counter()
    model.predict_file("million.csv", Path("ours.csv"))
    return time.perf_counter() - start


def read() -> float:
    from tabmill.read.reader import read
    from tabmill.read.source import Source

    start = time.perf_counter()
    read(Source(path="large.csv"), Path(), Path("read"))
    return time.perf_counter() - start


def bare_read() -> float:
    start = time.perf_counter()
    pl.scan_csv("large.csv").sink_parquet("bare.parquet")
    return time.perf_counter() - start


def write_large_csv(path: Path, source: Path) -> None:
    """300 MB: half of its columns are numbers and half are words."""
    rng, rows = np.random.default_rng(0), 3_150_000
    frame = telco(source, rows).select("gender", "Contract", "PaymentMethod", "InternetService")
    frame.with_columns(
        *(pl.Series(f"x{i}", rng.normal(100, 30, rows).round(3)) for i in range(3)),
        *(pl.Series(f"n{i}", rng.integers(10 ** (2 * i + 2), size=rows)) for i in range(2)),
        id=pl.format("C{}", pl.int_range(rows)),
        day=pl.Series(rng.integers(18_000, 20_000, rows)).cast(pl.Date),
    ).write_csv(path)


def best(run: Callable[[], Timed]) -> tuple[float, float, float]:
    """The job's own seconds, the whole process's, and its megabytes."""
    return min((json.loads(r.output), r.seconds, r.megabytes) for r in (run() for _ in range(3)))


def main(source: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch)
        timed(sys.executable, __file__, "files", source.resolve(), cwd=here)
        timed(TABMILL, "run", "t", cwd=here)

        def ours(job: str) -> tuple[float, float, float]:
            return best(lambda: timed(sys.executable, __file__, job, cwd=here))

        def theirs(*args: str) -> tuple[float, float, float]:
            return best(lambda: scikit(*args, cwd=here))

        size = (here / "large.csv").stat().st_size / 1e6
        pairs = {
            "Prepare 2 million rows": (theirs("prepare", "two_million.parquet"), ours("prepare")),
            "Score one row": (theirs("fit", "small.parquet"), ours("one_row")),
            "Score 1 million rows": (theirs("score", "million.csv"), ours("score")),
            f"Read a {size:.0f} MB CSV": (ours("bare_read"), ours("read")),
        }
    rows = [
        [
            name,
            f"{a[0]:.3g} s",
            f"{b[0]:.3g} s",
            f"{a[0] / b[0]:.2f}x",
            f"{a[1] / b[1]:.2f}x",
            f"{a[2]:,.0f} / {b[2]:,.0f} MB",
        ]
        for name, (a, b) in pairs.items()
    ]
    print_table(["Work", "Peer", "tabmill", "Speed", "With start-up", "Peak memory"], rows)


def files(source: str) -> None:
    """In a process of its own, because a child's peak memory starts from its parent's."""
    telco(Path(source)).write_parquet("small.parquet")
    telco(Path(source), 2_000_000).write_parquet("two_million.parquet")
    telco(Path(source), 1_000_000).drop("Churn").write_csv("million.csv")
    write_large_csv(Path("large.csv"), Path(source))
    Path("pipelines").mkdir()
    Path("pipelines/t.yaml").write_text(PIPELINE)


if __name__ == "__main__":
    JOBS = {job.__name__: job for job in (prepare, one_row, score, read, bare_read, files)}
    if sys.argv[1] in JOBS:
        print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
    else:
        main(Path(sys.argv[1]))
