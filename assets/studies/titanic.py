"""Survival from age and sex alone."""

from pathlib import Path

import dagster as dg
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

from assets.studies.drawing import BLUE, ORANGE, panels
from tabmill.dagster import figure_metadata, stage_rows

PROJECT_ROOT = Path(__file__).resolve().parents[2]


@dg.asset(key_prefix="studies", group_name="studies", deps=[dg.AssetKey(["titanic", "validated"])])
def titanic() -> dg.MaterializeResult:
    """Logistic regression on age and sex: would a 30-year-old man have survived?"""
    return dg.MaterializeResult(metadata=survival(stage_rows(PROJECT_ROOT, "titanic")))


def survival(rows: pl.DataFrame) -> dict[str, object]:
    """The study's numbers and figure, for any table with `age`, `sex` and `survived`."""
    usual_age = int(rows["age"].mean())
    male = (pl.col("sex") == "male").cast(pl.Int8)
    x = rows.select(pl.col("age").fill_null(usual_age), male).to_numpy()
    y = rows["survived"].to_numpy()
    model = LogisticRegression().fit(x, y)
    # The columns follow `classes_`, so the first is the chance of dying.
    dies, survives = model.predict_proba([[30, 1]])[0]
    predicted = model.predict(x)
    matrix = confusion_matrix(y, predicted)
    return {
        "passengers": rows.height,
        "missing_ages": rows["age"].null_count(),
        "filled_with_age": usual_age,
        "man_of_30_survives": float(survives),
        "man_of_30_dies": float(dies),
        "training_accuracy": accuracy_score(y, predicted),
        "training_f1": f1_score(y, predicted),
        "confusion_matrix": dg.MetadataValue.json(matrix.tolist()),
        "figure": figure_metadata(draw(model, survives, matrix)),
    }


def draw(model: LogisticRegression, survives: float, matrix: np.ndarray) -> Figure:
    figure, (chance, counts) = panels(2, width=4.4)
    ages = np.arange(81)
    for male, name, colour in (0, "women", ORANGE), (1, "men", BLUE):
        x = np.column_stack([ages, np.full_like(ages, male)])
        chance.plot(ages, model.predict_proba(x)[:, 1], color=colour, label=name)
    chance.plot(30, survives, "ko")
    chance.text(30, survives + 0.05, f"a man of 30: {survives:.4f}", ha="center")
    chance.set(title="Fitted chance of survival", xlabel="age", ylabel="probability", ylim=(0, 1))
    chance.legend(loc="upper right", ncols=2, frameon=False)
    counts.pcolormesh(matrix, cmap="Blues", vmin=0)
    for (actual, predicted), count in np.ndenumerate(matrix):
        colour = "white" if count > 0.6 * matrix.max() else "black"
        counts.text(predicted + 0.5, actual + 0.5, count, color=colour, ha="center", va="center")
    counts.set_xticks([0.5, 1.5], ["died", "survived"])
    counts.set_yticks([0.5, 1.5], ["died", "survived"])
    counts.set(title="On the training rows", xlabel="predicted", ylabel="actual", ylim=(2, 0))
    return figure
