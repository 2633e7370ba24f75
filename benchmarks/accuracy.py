"""Test error and time of the default `tabmill train`, beside AutoGluon and FLAML given 60 s.

The folder holds the tables and a tables.json: a list of {name, file, target, task, drop}.
A peer's results are kept and reused, because a full set takes an hour; --fresh discards them.
"""

import argparse
import csv
import gzip
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import HERE, TABMILL, WORK, peer_python, print_table, timed
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

Table = dict[str, Any]
PEER_SECONDS = 60
AUC_TIE = 0.003


def write_split(folder: Path, table: Table, seed: int, out: Path) -> None:
    """Split the rows into train.csv and test.csv, leaving each cell as its publisher wrote it."""
    opener = gzip.open if table["file"].endswith(".gz") else open
    with opener(folder / table["file"], "rt", newline="", encoding="utf-8") as file:
        separator = max(",;", key=file.readline().count)
        file.seek(0)
        header, *rows = filter(None, csv.reader(file, delimiter=separator))
    keep = [i for i, name in enumerate(header) if name not in table["drop"]]
    order = np.random.default_rng(seed).permutation(len(rows))
    for name, chosen in [("test", order[: len(rows) // 4]), ("train", order[len(rows) // 4 :])]:
        with (out / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            lines = [header, *(rows[i] for i in chosen)]
            csv.writer(file).writerows([line[i] for i in keep] for line in lines)


def error(table: Table, out: Path) -> float:
    """1 - ROC AUC, log loss or RMSE, computed by scikit-learn from the written predictions."""
    truth = pl.read_csv(out / "test.csv", infer_schema=False)[table["target"]].str.strip_chars()
    predicted = pl.read_csv(out / "out.csv", infer_schema_length=None)
    # A row that a tool declines to score counts as its mean prediction.
    predicted = predicted.with_columns(pl.col(pl.Float64).fill_null(strategy="mean"))
    if table["task"] == "regression":
        return float(root_mean_squared_error(truth.cast(pl.Float64), predicted["prediction"]))
    labels = sorted(truth.unique())
    scores = predicted.select(f"probability_{label}" for label in labels).to_numpy()
    if table["task"] == "binary":
        return 1 - float(roc_auc_score(truth == labels[1], scores[:, 1]))
    return float(log_loss(truth, scores / scores.sum(axis=1, keepdims=True), labels=labels))


def measure(tool: str, folder: Path, table: Table, seed: int) -> dict[str, float]:
    kept = WORK / "accuracy" / f"{tool}-{table['name']}-{seed}.json"
    if tool != "tabmill" and kept.exists():
        return json.loads(kept.read_text())
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        write_split(folder, table, seed, out)
        target, task = table["target"], table["task"]
        if tool == "tabmill":
            train = ["train", "train.csv", "--target", target, "--test", "test.csv"]
            run = timed(TABMILL, *train, cwd=out)
            timed(TABMILL, "predict", "train", "test.csv", "-o", "out.csv", cwd=out)
        else:
            script = HERE / "peers" / "automl.py"
            run = timed(peer_python(tool), script, tool, out, target, task, PEER_SECONDS, cwd=out)
        result = {"error": error(table, out), "seconds": run.seconds}
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps(result))
    return result


def ratio(table: Table, ours: float, theirs: float) -> float:
    return 1.0 if table["task"] == "binary" and abs(ours - theirs) < AUC_TIE else ours / theirs


def overall(ratios: np.ndarray) -> float:
    """The geometric mean, clipped so that one table cannot decide it."""
    return float(np.exp(np.log(np.clip(ratios, 0.8, 1.25)).mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--flaml-seeds", type=int, default=1, help="how many seeds FLAML runs")
    parser.add_argument("--fresh", action="store_true")
    args = parser.parse_args()
    if args.fresh:
        shutil.rmtree(WORK / "accuracy", ignore_errors=True)
    tables = [t for t in json.loads((args.folder / "tables.json").read_text()) if t["target"]]
    rows, versus_gluon, versus_flaml, seconds = [], [], [], []
    for table in tables:
        runs = [measure("tabmill", args.folder, table, seed) for seed in args.seeds]
        ours = np.array([run["error"] for run in runs])
        gluon, flaml = (
            np.array([measure(peer, args.folder, table, seed)["error"] for seed in seeds])
            for peer, seeds in [
                ("autogluon", args.seeds),
                ("flaml", args.seeds[: args.flaml_seeds]),
            ]
        )
        versus_gluon.append(ours / gluon)
        versus_flaml.append(ours[: len(flaml)] / flaml)
        seconds.append([run["seconds"] for run in runs])
        errors = [
            f"{e.mean():.4g}" if e.mean() < 1000 else f"{e.mean():,.0f}" for e in (ours, gluon)
        ]
        against = ratio(table, ours.mean(), gluon.mean())
        against_flaml = ratio(table, ours[: len(flaml)].mean(), flaml.mean())
        took = f"{np.mean(seconds[-1]):.1f}"
        rows.append([table["name"], *errors, f"{against:.3f}", f"{against_flaml:.3f}", took])
    print_table(["Table", "tabmill", "AutoGluon", "÷ AutoGluon", "÷ FLAML", "Seconds"], rows)
    for seed, ratios in zip(args.seeds, np.array(versus_gluon).T, strict=True):
        print(f"Error ratio to AutoGluon, seed {seed}: {overall(ratios):.3f}")
    print(f"Error ratio to AutoGluon, all seeds: {overall(np.array(versus_gluon)):.3f}")
    print(f"Error ratio to FLAML: {overall(np.array(versus_flaml)):.3f}")
    print(f"Seconds: mean {np.mean(seconds):.1f}, longest {np.max(seconds):.1f}")


if __name__ == "__main__":
    main()
