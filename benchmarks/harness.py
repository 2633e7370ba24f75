"""What every benchmark needs: peer environments, a timed process and a Markdown table."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

HERE = Path(__file__).parent
WORK = Path(os.environ.get("TABMILL_BENCH", HERE.parent / ".bench"))
TABMILL = Path(sys.executable).with_name("tabmill")
PEERS = {
    "autogluon": ["autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3"],
    "flaml": ["flaml[automl]==2.8.0", "pyarrow"],
    "sklearn": ["scikit-learn==1.9.1", "pandas", "pyarrow"],
}
NO_TELEMETRY = {
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
}


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    output: str


def peer_python(name: str) -> Path:
    """The interpreter of a peer's own environment, which is made on first use."""
    python = WORK / "peers" / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[name]], check=True)
    return python


def timed(*command: object, cwd: Path) -> Timed:
    """Run a whole process and measure its wall time and peak memory."""
    start = time.perf_counter()
    with (cwd / "stdout.log").open("w+") as out, (cwd / "stderr.log").open("w+") as err:
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, stdout=out, stderr=err, env=os.environ | NO_TELEMETRY
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{command} failed:\n{(cwd / 'stderr.log').read_text()[-3000:]}")
    return Timed(seconds, usage.ru_maxrss / 1024, (cwd / "stdout.log").read_text())


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def sizes_header(first: str, sizes: Sequence[int]) -> list[str]:
    return [first, *(title for rows in sizes for title in (f"Plain, {rows:,} rows", "tabmill"))]


def speeds(plain: float, ours: float) -> list[str]:
    """Two cells: the plain way's time, and tabmill's with how many times faster it is."""
    unit, scale = ("s", 1) if plain >= 1 else ("ms", 1000)
    return [
        f"{plain * scale:.3g} {unit}",
        f"{round(ours * scale, 2):.4g} {unit} ({plain / ours:.1f}x)",
    ]


def scikit(*args: object, cwd: Path) -> Timed:
    return timed(peer_python("sklearn"), HERE / "peers" / "scikit.py", *args, cwd=cwd)


def telco(path: Path, rows: int | None = None) -> pl.DataFrame:
    """The complete rows of the telco table or, given a count, that many drawn from them."""
    frame = pl.read_csv(path, null_values=" ", infer_schema_length=None).drop_nulls()
    frame = frame.drop("customerID")
    return frame if rows is None else frame.sample(rows, with_replacement=True, seed=0).rechunk()
