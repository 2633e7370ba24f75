"""Five grids on telco: tabmill's search beside GridSearchCV(n_jobs=2), on the same folds.

Both times cover preparing, fitting, scoring and refitting the winner, and not start-up.
The two take turns three times, and the medians count.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import print_table, scikit, telco

from tabmill.fit.dataset import Dataset
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.search.options import Training
from tabmill.search.run import Outcome, search
from tabmill.split.folds import make_folds

GRIDS = {
    "logistic": {"C": [0.001, 0.01, 0.1, 1, 10, 100]},
    "knn": {"n_neighbors": [1, 3, 5, 7, 11, 15, 21, 31]},
    "forest": {"n_estimators": [25, 50, 100, 200]},
    "adaboost": {"n_estimators": [25, 50, 100, 200]},
    "svm": {"C": [0.1, 1, 10], "gamma": [0.001, 0.01, 0.1]},
}


def ours(data: Dataset, name: str, strategy: str) -> tuple[float, Outcome]:
    training = Training.checked(models={name: GRIDS[name]}, search={"strategy": strategy})
    start = time.perf_counter()
    with open_executor() as executor:
        found = search(data, training, METRICS["roc_auc"], executor)
    return time.perf_counter() - start, found


def main(path: Path) -> None:
    frame = telco(path)
    y = (frame["Churn"] == "Yes").to_numpy().astype(int)
    data = Dataset(frame.drop("Churn"), y, 2, y, np.arange(len(y)))
    fold_of = np.empty(len(y), int)
    for number, fold in enumerate(make_folds(5, y, data.groups, None, 0)):
        fold_of[fold.valid] = number
    ours(data, "logistic", "grid")
    with tempfile.TemporaryDirectory() as scratch:
        frame.write_parquet(Path(scratch, "t.parquet"))
        np.save(Path(scratch, "folds.npy"), fold_of)
        rounds = [one_round(data, Path(scratch)) for _ in range(3)]
    medians = np.median(rounds, axis=0)
    rows = [
        [name, *cells(row[:3]), f"{row[3]:.0e}", f"{row[4]:.2f}"]
        for name, row in zip(GRIDS, medians, strict=True)
    ]
    header = ["Grid", "GridSearchCV", "`grid`", "`race`", "Largest score gap", "Race's loss, in SE"]
    print_table(header, [*rows, ["all five", *cells(medians[:, :3].sum(axis=0)), "", ""]])


def one_round(data: Dataset, scratch: Path) -> list[list[float]]:
    """For each grid: the three times, the largest gap in scores, and what the race lost."""
    run, rows = scikit("grids", "t.parquet", "folds.npy", json.dumps(GRIDS), cwd=scratch), []
    for name, theirs in json.loads(run.output).items():
        (full, exact), (raced, picked) = ours(data, name, "grid"), ours(data, name, "race")
        gap = np.abs(np.sort(exact.leaderboard["score"]) - np.sort(theirs["scores"])).max()
        noise = np.std(exact.fold_scores, ddof=1) / 5**0.5
        rows.append(
            [theirs["seconds"], full, raced, gap, (exact.cv_score - picked.cv_score) / noise]
        )
    return rows


def cells(times: np.ndarray) -> list[str]:
    return [f"{times[0]:.2f} s", *(f"{t:.2f} s ({times[0] / t:.2f}x)" for t in times[1:])]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
