"""The `evaluation` stage."""

from pathlib import Path

import numpy as np
import polars as pl

from tabmill.engine.run import Run
from tabmill.evaluate.explain import importance, partial_dependence
from tabmill.evaluate.scores import Scored, dummy, interval, worst_segments
from tabmill.fit.dataset import Dataset
from tabmill.metrics import METRICS, counting, finite, metrics_for
from tabmill.model.fitted import Model
from tabmill.promote.gate import skill
from tabmill.registry.version import TEST
from tabmill.stages.model import version_of
from tabmill.stages.result import Result
from tabmill.stages.split import dataset
from tabmill.table.target import Target

OUTPUT = "output.npy"


def evaluation(run: Run, out: Path) -> Result:
    """The new version's scores on the test rows, beside a baseline, and what drives it."""
    version, test = version_of(run), dataset(run.result("split"), TEST)
    model, manifest = run.model(version), version.manifest
    metric, target = METRICS[manifest.metric], manifest.target
    scored = Scored(model.predict_on_all_cores(test.frame), model.threshold)
    baseline = dummy(manifest.baseline, len(test.y))
    np.save(out / OUTPUT, scored.output)
    rows = [
        (m.name, finite(scored.score(m, test.y)), finite(baseline.score(m, test.y)))
        for m in metrics_for(target.task)
    ]
    scores = {name: score for name, score, _ in rows}
    low, high = interval(metric, test.y, scored, test.units)
    version.record_scores(scores | {"skill": finite(skill(test.y, scored.output))})
    facts = {
        "metric": metric.name,
        "test_score": scores[metric.name],
        "test_score_low": finite(low),
        "test_score_high": finite(high),
        "baseline_score": finite(baseline.score(metric, test.y)),
    }
    if model.spread:
        inside = np.abs(test.y - scored.output) <= model.spread.half_width(
            test.frame, scored.output
        )
        facts["interval_coverage"] = float(inside.mean())
    drivers = importance(model.one_fold(), test.frame, test.y, metric)
    leading = drivers["column"].head(30).to_list()
    return Result(
        facts=facts | scores,
        tables={
            "Scores": pl.DataFrame(
                rows,
                {"metric": pl.String, "model": pl.Float64, "baseline": pl.Float64},
                orient="row",
            ),
            "Importance": drivers.fill_nan(None),
            "Where it errs most": worst_segments(test.frame.select(leading), test.y, scored.output),
        },
        figures=_figures(model, test, scored, target, drivers),
        notes=run.notes,
    )


def _figures(
    model: Model, test: Dataset, scored: Scored, target: Target, drivers: pl.DataFrame
) -> dict[str, str]:
    from tabmill.report import figures  # matplotlib is slow to import, and only this needs it.

    y, output = test.y, scored.output
    if not target.classes:
        drawn = figures.residuals(y, output)
    else:
        drawn = {
            "Confusion matrix": figures.confusion(
                counting.confusion(y, output, scored.threshold), target.labels
            )
        }
    if target.classes == 2:
        drawn |= figures.binary_curves(y, output[:, 1], scored.threshold)
        drawn["Calibration"] = figures.calibration(y == 1, output[:, 1], "that is positive")
    elif target.classes:
        drawn["Calibration"] = figures.calibration(
            y == output.argmax(axis=1), output.max(axis=1), "that is right"
        )
    names, losses = (column.to_list() for column in drivers.head(12))
    drawn["Importance"] = figures.bars(
        "What the model relies on", names, losses, f"{drivers.columns[1]} when shuffled"
    )
    for found in partial_dependence(model.one_fold(), test.frame, names[:3]):
        drawn[f"Effect of {found.column}"] = figures.dependence(found, target.labels)
    return drawn
