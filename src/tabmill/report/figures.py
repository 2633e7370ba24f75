"""The figures of a model. Each returns SVG."""

import numpy as np
import polars as pl

from tabmill.evaluate.explain import Dependence
from tabmill.metrics import counting
from tabmill.metrics.ranking import sweep
from tabmill.report.canvas import BLUE, GREY, ORANGE, Canvas, clipped, room_for, styled

_POINTS = 800


def _plot(title: str, x: str, y: str) -> Canvas:
    canvas = Canvas(title, 3.3, 0.95, 0.55)
    canvas.axes.set(xlabel=clipped(x, 45), ylabel=clipped(y, 36))
    return canvas


def _thin(values: np.ndarray) -> np.ndarray:
    return values.take(np.unique(np.linspace(0, len(values) - 1, _POINTS).astype(int)), axis=0)


@styled()
def bars(title: str, labels: list[str], values: list[float], measure: str) -> str:
    names = [clipped(label) for label in labels]
    canvas = Canvas(title, max(3.3, 1.0 + 0.2 * len(names)), room_for(names), 0.55)
    canvas.axes.barh(range(len(names)), values, color=BLUE)
    canvas.axes.set_yticks(range(len(names)), names)
    canvas.axes.set(xlabel=clipped(measure, 36), ylim=(max(len(names), 4) - 0.4, -0.6))
    canvas.axes.locator_params(axis="x", nbins=4)
    return canvas.svg()


@styled()
def confusion(counts: np.ndarray, labels: list[str]) -> str:
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:30])
    title = "Confusion matrix" + (" of the 30 largest classes" if len(labels) > 30 else "")
    counts, names = counts[np.ix_(shown, shown)], [clipped(labels[i], 14) for i in shown]
    few, room = len(names) <= 10, room_for(names)
    upright = room * len(names) < 3.6 or max(map(len, names)) < 3
    canvas = Canvas(
        title, 3.3 if len(names) <= 5 else 4.8, room + 0.3, 0.55 if upright else room + 0.3
    )
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    # The square root lets rare mistakes show beside a full diagonal.
    canvas.axes.imshow(
        np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none"
    )
    canvas.axes.set_xticks(
        range(len(names)), names, rotation=0 if upright else 90, size=9 if few else 7
    )
    canvas.axes.set_yticks(range(len(names)), names, size=9 if few else 7)
    canvas.axes.set(xlabel="predicted", ylabel="true")
    for (row, column), count in np.ndenumerate(counts if few else np.empty((0, 0))):
        colour = "white" if shares[row, column] > 0.35 else "black"
        canvas.axes.text(
            column,
            row,
            f"{count:,.0f}",
            ha="center",
            va="center",
            color=colour,
            size=9 if len(names) < 7 else 7,
        )
    return canvas.svg()


@styled()
def binary_curves(y: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, str]:
    thresholds, counts = (_thin(part) for part in sweep(y == 1, scores))
    chosen = counting.confusion(y, np.column_stack([1 - scores, scores]), threshold)
    roc = _plot("ROC curve", "false positive rate", "true positive rate")
    roc.axes.plot([0, 1], [0, 1], ":", color=GREY, label="baseline")
    precision = _plot("Precision and recall", "recall", "precision")
    precision.axes.axhline(y.mean(), ls=":", color=GREY, label="baseline")
    for canvas, across, up, start in [
        (roc, counting.false_positive_rate, counting.recall, 0),
        (precision, counting.recall, counting.precision, 1),
    ]:
        canvas.axes.plot(across(counts[start:]), up(counts[start:]), color=BLUE)
        canvas.axes.plot(
            across(chosen), up(chosen), "o", color=ORANGE, label=f"threshold {threshold:.2f}"
        )
        canvas.axes.set(ylim=(0, 1.03))
        canvas.axes.legend(loc="lower left" if start else "lower right")
    sweeps = _plot("Choice of threshold", "threshold", "score")
    for measure in (counting.precision, counting.recall, counting.f1):
        sweeps.axes.plot(thresholds[1:].clip(0), measure(counts[1:]), label=measure.__name__)
    sweeps.axes.axvline(threshold, ls=":", color=GREY)
    sweeps.axes.set(ylim=(0, 1.18), yticks=[0, 0.25, 0.5, 0.75, 1])
    sweeps.axes.legend(loc="upper center", ncols=3, frameon=True, edgecolor="white", framealpha=1)
    return {
        "ROC curve": roc.svg(),
        "Precision and recall": precision.svg(),
        "Choice of threshold": sweeps.svg(),
    }


@styled()
def calibration(happened: np.ndarray, probabilities: np.ndarray, event: str) -> str:
    bins = np.array_split(np.argsort(probabilities), int(np.clip(len(happened) // 40, 1, 10)))
    canvas = _plot("Calibration", "predicted probability", f"share {event}")
    canvas.axes.plot([0, 1], [0, 1], ":", color=GREY)
    canvas.axes.plot(
        [probabilities[b].mean() for b in bins], [happened[b].mean() for b in bins], "o-"
    )
    return canvas.svg()


@styled()
def residuals(y: np.ndarray, predicted: np.ndarray) -> dict[str, str]:
    span = [predicted.min(), predicted.max()]
    fit = _plot("True against predicted", "predicted", "true")
    fit.axes.plot(_thin(predicted), _thin(y), ".", alpha=0.4)
    fit.axes.plot(span, span, ":", color=ORANGE)
    errors = _plot("Residuals", "predicted", "true less predicted")
    errors.axes.plot(_thin(predicted), _thin(y - predicted), ".", alpha=0.4)
    errors.axes.axhline(0, ls=":", color=ORANGE)
    return {"True against predicted": fit.svg(), "Residuals": errors.svg()}


@styled()
def dependence(found: Dependence, labels: list[str]) -> str:
    means, measure = found.means, "mean prediction"
    if labels:  # The positive class, or the class that the column moves most.
        moved = 1 if len(labels) == 2 else int(np.ptp(means, axis=0).argmax())
        means, measure = means[:, moved], f"probability of {clipped(labels[moved], 18)}"
    title = f"Effect of {found.column}"
    if found.values.dtype in (pl.String, pl.Boolean):
        return bars(title, found.values.cast(pl.String).to_list(), means.tolist(), measure)
    canvas = _plot(title, found.column, measure)
    canvas.axes.plot(found.values.to_numpy(), means, "o-")
    if found.values.dtype.is_temporal():
        ends = found.values.gather([0, len(means) // 2, -1])
        canvas.axes.set_xticks(ends.to_numpy(), [str(end)[:10] for end in ends])
    return canvas.svg()


@styled()
def curve(title: str, points: pl.DataFrame, metric: str) -> str:
    """Training and validation scores over the first column's values."""
    across = points.to_series()
    canvas = _plot(title, across.name, metric)
    for side in ("training", "validation"):
        canvas.axes.plot(range(len(across)), points[side].to_numpy(), "o-", label=side)
    canvas.axes.set_xticks(
        range(len(across)), [clipped(v, max(4, 44 // len(across))) for v in across]
    )
    canvas.axes.legend()
    return canvas.svg()
