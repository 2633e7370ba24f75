"""Small seeded tables with known drivers, and the shortest ways to run the product on them."""

import contextlib
import io
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from tabmill.cli import main
from tabmill.engine.run import Run
from tabmill.fit.dataset import Dataset
from tabmill.project.project import Project
from tabmill.table.target import Target

ROOT = Path(__file__).parents[1]
QUICK = {"models": {"linear": {}}}


def customers(rows=400, seed=0, first_id=0):
    """`age` and `plan` drive `churned`, `spend` and `tier`; `noise` and `region` drive nothing."""
    rng = np.random.default_rng(seed)
    age = rng.normal(40, 10, rows).round(2)
    plan = rng.choice(["basic", "plus", "premium"], rows)
    signal = (age - 40) / 6 + 1.5 * (plan == "basic") - 0.5
    return pl.DataFrame(
        {
            "id": [f"C{first_id + i:06}" for i in range(rows)],
            "age": age,
            "plan": plan,
            "noise": rng.normal(size=rows).round(3),
            "region": rng.choice(["north", "south"], rows),
            "churned": np.where(signal + rng.logistic(size=rows) > 0, "Yes", "No"),
            "spend": (100 + 20 * signal + rng.normal(0, 12, rows)).round(2),
            "tier": np.array(["low", "mid", "top"])[
                np.digitize(signal + rng.normal(size=rows), [-1, 1])
            ],
        }
    )


def churn(rows=400, seed=0, first_id=0, target="churned"):
    return customers(rows, seed, first_id).drop({"churned", "spend", "tier"} - {target})


def days(rows, start=0):
    return pl.Series("day", [date(2024, 1, 1) + timedelta(start + i // 10) for i in range(rows)])


def dataset(frame, target="churned", task=None):
    counts = frame[target].alias("value").value_counts().sort("value")
    found = Target.of(counts, target, task, None, None)
    y = found.encode(frame[target])
    features = frame.drop(target, "id", strict=False)
    return Dataset(features, y, found.classes, found.strata(y), np.arange(len(y)))


def write(frame=None, name="t", sql=None, **keys):
    """A pipeline in the current folder, with a quick model unless `models` says otherwise."""
    if frame is not None:
        frame.write_csv(f"{name}.csv")
    settings = {"source": f"{name}.csv", "target": "churned"} | QUICK | keys
    for file, text in {
        f"pipelines/{name}.yaml": yaml.safe_dump(settings, sort_keys=False),
        f"sql/{name}.sql": sql,
    }.items():
        if text:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(text)


def stage(name, pipeline="t"):
    return Run(Project.at(), pipeline).result(name)


def run(name="t"):
    return Run(Project.at(), name).finish()


def trained(frame, **keys):
    write(frame, **keys)
    return run()


def cli(*args):
    """The exit code, stdout (parsed, if it was asked for as JSON) and stderr."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(list(map(str, args)))
    text = out.getvalue()
    return code, json.loads(text) if "--json" in args and text else text, err.getvalue()
