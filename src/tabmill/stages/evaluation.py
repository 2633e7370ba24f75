"""The `evaluation` stage."""

from pathlib import Path

import numpy as np
import polars as pl

from tabmill.evaluate.explain import importance, partial_dependence
from tabmill.evaluate.scores import Scored, dummy, interval, worst_segments
from tabmill.metrics import METRICS, counting, metrics_for, unless_nan
from tabmill.report import figures
from tabmill.stages.job import Job
from tabmill.stages.model import Stored
from tabmill.stages.result import Display, Frame, Result
from tabmill.stages.split import Split
from tabmill.table.target import Target

_OUTPUT = "output.npy"


class Evaluation(Result):
    metric: str
    scores: dict[str, float | None]
    baseline_scores: dict[str, float | None]
    interval: tuple[float | None, float | None]
    coverage: float | None
    """The share of test rows that lie within their prediction intervals."""
    importance: Frame
    worst_segments: Frame
    quality_figures: dict[str, str]
    driver_figures: dict[str, str]

    @property
    def output(self) -> np.ndarray:
        """The model's for each test row."""
        return np.asarray(np.load(self.folder / _OUTPUT))

    @property
    def score_tables(self) -> dict[str, pl.DataFrame]:
        rows = [(name, score, self.baseline_scores[name]) for name, score in self.scores.items()]
        schema = {"metric": pl.String, "model": pl.Float64, "baseline": pl.Float64}
        return {
            "Scores": pl.DataFrame(rows, schema, orient="row"),
            "Where it errs most": self.worst_segments,
        }

    def display(self) -> Display:
        facts = {
            "metric": self.metric,
            "test_score": self.scores[self.metric],
            "test_score_low": self.interval[0],
            "test_score_high": self.interval[1],
            "baseline_score": self.baseline_scores[self.metric],
            "interval_coverage": self.coverage,
        }
        tables = self.score_tables | {"Importance": self.importance}
        return Display(facts | self.scores, tables, self.quality_figures | self.driver_figures)


def evaluation(job: Job, out: Path, split: Split, model: Stored) -> Evaluation:
    """The new version's scores on the test rows, beside a baseline, and what drives it."""
    stored, test = job.load(job.registry.version(model.version), scored=True), split.test
    fitted, target, metric = stored.model, stored.manifest.target, METRICS[split.metric]
    scored = Scored(fitted.predict_on_all_cores(test.frame), fitted.threshold)
    np.save(out / _OUTPUT, scored.output)
    scores, baseline_scores = (
        {each.name: unless_nan(side.score(each, test.y)) for each in metrics_for(target.task)}
        for side in (scored, dummy(stored.manifest.baseline, len(test.y)))
    )
    low, high = interval(metric, test.y, scored, test.groups)
    reach = fitted.interval.half_width(test.frame, scored.output) if fitted.interval else None
    drivers = importance(fitted.one_fold(), test.frame, test.y, metric)
    names, losses = (column.to_list() for column in drivers)
    effects = partial_dependence(fitted.one_fold(), test.frame, names[:3])
    measure = f"{drivers.columns[1]} when shuffled"
    return Evaluation(
        metric=metric.name,
        scores=scores,
        baseline_scores=baseline_scores,
        interval=(unless_nan(low), unless_nan(high)),
        coverage=None if reach is None else float(np.mean(np.abs(test.y - scored.output) <= reach)),
        importance=drivers.fill_nan(None),
        worst_segments=worst_segments(test.frame.select(names[:30]), test.y, scored.output),
        quality_figures=_quality_figures(test.y, scored, target),
        driver_figures={
            "Importance": figures.bars(
                "What the model relies on", names[:12], losses[:12], measure
            ),
            **{f"Effect of {e.column}": figures.dependence(e, target.labels) for e in effects},
        },
    )


def _quality_figures(y: np.ndarray, scored: Scored, target: Target) -> dict[str, str]:
    output = scored.output
    if not target.classes:
        return figures.residuals(y, output)
    counts = counting.confusion(y, output, scored.threshold)
    drawn = {"Confusion matrix": figures.confusion(counts, target.labels)}
    if target.classes > 2:
        right, sureness = y == output.argmax(axis=1), output.max(axis=1)
        return drawn | {"Calibration": figures.calibration(right, sureness, "that is right")}
    drawn |= figures.binary_curves(y, output[:, 1], scored.threshold)
    return drawn | {"Calibration": figures.calibration(y == 1, output[:, 1], "that is positive")}
