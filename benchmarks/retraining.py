"""A seeded simulation of 200 retrainings on real tables, with growth, drift and damage.

retraining.py FOLDER [SEED], where the folder has a tables.json. A third of each table is kept
apart as sound rows, on which a promoted model is compared with the one that it replaced.
"""

import json
import os
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table
from sklearn.metrics import roc_auc_score

import tabmill

MODELS = {"boosting": {"n_estimators": 100, "learning_rate": 0.07, "max_leaf_nodes": 12}}
TABLES = {
    "telco": "tenure",
    "adult": "age",
    "california": "median_income",
    "wine_white": "alcohol",
    "bike_hour": "hr",
}
"""Each with a number column that its models rely on."""
COURSES = ("growth", "window", "slow drift", "abrupt drift")
STEPS, MARGIN, MOST_ROWS = 10, 0.02, 15_000
CHANGE_AT = 4
Damage = Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
"""Takes the rows that earlier exports had and the new ones, with the target as y."""


def damages(column: str, classes: bool, rng: np.random.Generator) -> dict[str, Damage]:
    x, y = pl.col(column), pl.col("y")

    def of_new(*changes: pl.Expr) -> Damage:
        return lambda old, new: pl.concat([old, new.with_columns(changes)], how="vertical_relaxed")

    def of_all(*changes: pl.Expr) -> Damage:
        return lambda old, new: pl.concat([old, new]).with_columns(changes)

    def some(share: float) -> pl.Expr:
        return pl.int_range(pl.len()).shuffle(int(rng.integers(1000))) < share * pl.len()

    return {
        "a column stuck": of_all(x.median().alias(column)),
        "a column stuck in new rows": of_new(x.median().alias(column)),
        "a column blank in new rows": of_new(pl.when(some(0.05)).then(x).alias(column)),
        "a column in other units": of_all(x / 10),
        "a column misaligned": of_all(x.shuffle(1)),
        "a column gone": lambda old, new: pl.concat([old, new]).drop(column),
        "new labels shuffled": of_new(y.shuffle(2)),
        "new labels late, or in other units": of_new(y & some(0.3) if classes else y / 10),
        "cut short": lambda old, new: old.head(len(old) // 8),
        "a new column with the label": of_all(
            (y ^ some(0.05) if classes else y + y.shuffle(3) / 5).alias("late")
        ),
    }


@dataclass(frozen=True)
class Step:
    course: str
    damage: str | None
    outcome: str
    loss: float = 0.0
    """By what share a promoted model errs more than its forerunner on sound rows."""


def read(folder: Path, name: str, seed: int) -> pl.DataFrame:
    [table] = [t for t in json.loads((folder / "tables.json").read_text()) if t["name"] == name]
    separator = ";" if name == "wine_white" else ","
    rows = pl.read_csv(
        folder / table["file"], separator=separator, infer_schema_length=None, null_values=" "
    )
    rows = (
        rows.drop(table["drop"])
        .rename({table["target"]: "y"})
        .drop_nulls("y")
        .unique(maintain_order=True)
    )
    if table["task"] == "binary":
        rows = rows.with_columns(pl.col("y") != rows["y"].mode()[0])
    return (
        rows.cast({TABLES[name]: float}).sample(fraction=1, shuffle=True, seed=seed).head(MOST_ROWS)
    )


def drifted(
    rows: pl.DataFrame, column: str, share: float, ends: tuple[float, float]
) -> pl.DataFrame:
    """In this share of the rows, the column has come to mean its opposite."""
    changed = pl.int_range(pl.len()) < share * pl.len()
    return rows.with_columns(
        pl.when(changed).then(sum(ends) - pl.col(column)).otherwise(column).alias(column)
    )


def error(version: int, rows: pl.DataFrame) -> float:
    found = tabmill.load("m", version).predict(rows)
    if found["prediction"].has_nulls():
        return np.inf
    if "probability_true" in found:
        return 1 - roc_auc_score(rows["y"], found["probability_true"])
    return float(((found["prediction"] - rows["y"]) ** 2).mean() ** 0.5)


def simulate(folder: Path, name: str, course: str, seed: int) -> tuple[list[Step], int | None]:
    """Each retraining and, under abrupt drift, how many it took to follow the change."""
    warnings.simplefilter("ignore")
    number = list(TABLES).index(name) * len(COURSES) + COURSES.index(course)
    rng, rows, column = (
        np.random.default_rng([seed, number]),
        read(folder, name, seed),
        TABLES[name],
    )
    sound, rows = rows[: len(rows) // 3], rows[len(rows) // 3 :]
    size, ends = len(rows) // (STEPS + 4), (rows[column].min(), rows[column].max())
    kinds = damages(column, rows["y"].dtype == pl.Boolean, rng)
    damaged_at = {"abrupt drift": [1, 2, 9]}.get(course) or sorted(
        rng.choice(STEPS, 3, replace=False)
    )
    plan = {step: list(kinds)[(3 * number + n) % len(kinds)] for n, step in enumerate(damaged_at)}
    history, steps, followed = rows[: 4 * size], [], None
    with tempfile.TemporaryDirectory() as project:
        os.chdir(project)
        champion = tabmill.train(history, "y", name="m", models=MODELS, gate={"keep": 99}).champion
        for step in range(STEPS):
            share = {"slow drift": (step + 1) / 20, "abrupt drift": float(step >= CHANGE_AT)}.get(
                course, 0
            )
            new = drifted(rows[(4 + step) * size :][:size], column, share, ends)
            old = history if course == "growth" else history[-3 * size :]
            history, kind = pl.concat([old, new]), plan.get(step)
            try:
                run = tabmill.train(
                    kinds[kind](old, new) if kind else history,
                    "y",
                    name="m",
                    models=MODELS,
                    gate={"keep": 99},
                )
            except tabmill.TabmillError:
                steps.append(Step(course, kind, "held"))
                continue
            loss = 0.0
            if run.promoted:
                now = drifted(sound, column, share, ends).with_columns(late=None)
                loss, champion = error(run.version, now) / error(champion, now) - 1, run.version
                if course == "abrupt drift" and share and followed is None and loss < 0:
                    followed = step - CHANGE_AT + 1
            steps.append(
                Step(
                    course,
                    kind,
                    "promoted" if run.promoted else "held" if run.held else "refused",
                    loss,
                )
            )
            if "VERBOSE" in os.environ:
                print(
                    name,
                    course,
                    step,
                    kind,
                    steps[-1].outcome,
                    f"{loss:.3f}",
                    run.reason,
                    flush=True,
                )
    return steps, followed


def main(folder: Path, seed: int) -> None:
    cases = [(folder, name, course, seed) for name in TABLES for course in COURSES]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        found = list(pool.map(simulate, *zip(*cases, strict=True)))
    steps = [step for own, _ in found for step in own]
    groups: dict[str, list[Step]] = {}
    for step in sorted(steps, key=lambda step: bool(step.damage)):
        groups.setdefault(step.damage or f"sound: {step.course}", []).append(step)
    rows = []
    for name, own in groups.items():
        counts = Counter(step.outcome for step in own)
        worse = sum(step.loss > MARGIN for step in own)
        rows.append([name, len(own), counts["promoted"], counts["refused"], counts["held"], worse])
    print_table(
        ["Export", "Retrainings", "Promoted", "Refused", "Held or stopped", "Promoted and worse"],
        rows,
    )
    took = [
        taken for case, (_, taken) in zip(cases, found, strict=True) if case[2] == "abrupt drift"
    ]
    print(f"Retrainings until an abrupt change was followed: {took}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 0)
