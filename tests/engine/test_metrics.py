import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from tabmill.evaluate.scores import worst_segments
from tabmill.metrics import METRICS
from tabmill.metrics.threshold import best_threshold, tuned_for

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([0.3, 0.5]))
def test_class_metrics_equal_scikit_learns(seed, classes, threshold):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(classes), rng.integers(classes, size=30)])
    p = rng.integers(1, 5, (len(y), classes)).astype(float)  # Many ties.
    p /= p.sum(axis=1, keepdims=True)
    binary = classes == 2
    named = (p[:, 1] > threshold).astype(int) if binary else p.argmax(axis=1)
    scores, average = (p[:, 1], "binary") if binary else (p, "macro")
    expected = {
        "roc_auc": sk.roc_auc_score(y, scores, multi_class="ovr"),
        "pr_auc": sk.average_precision_score(y, scores),
        "log_loss": sk.log_loss(y, p),
        "brier": sk.brier_score_loss(y, scores),
        "accuracy": sk.accuracy_score(y, named),
        "error_rate": sk.zero_one_loss(y, named),
        "balanced_accuracy": sk.balanced_accuracy_score(y, named),
        "precision": sk.precision_score(y, named, average=average),
        "recall": sk.recall_score(y, named, average=average),
        "tpr": sk.recall_score(y, named, average=average),
        "f1": sk.f1_score(y, named, average=average),
        "mcc": sk.matthews_corrcoef(y, named),
        "fpr": np.mean([np.mean(named[y != k] == k) for k in ([1] if binary else range(classes))]),
    }
    found = {name: m.score(y, p, threshold) for name, m in METRICS.items() if not m.regression}
    assert found == pytest.approx(expected)


def test_regression_metrics_equal_scikit_learns():
    y, p = np.random.default_rng(0).normal(size=(2, 50))
    expected = [
        sk.root_mean_squared_error,
        sk.mean_squared_error,
        sk.mean_absolute_error,
        sk.r2_score,
    ]
    assert [m.score(y, p) for m in METRICS.values() if m.regression] == pytest.approx(
        [f(y, p) for f in expected]
    )


rng = np.random.default_rng(1)
SCORES = rng.beta(1, 6, 500)
Y = (rng.random(500) < SCORES).astype(int)


def test_the_tuned_threshold_is_the_best_of_all():
    best = max(sk.f1_score(Y, t <= SCORES) for t in SCORES[Y == 1])
    assert sk.f1_score(Y, best_threshold(METRICS["f1"], Y, SCORES, None) < SCORES) == pytest.approx(
        best
    )


def test_recall_is_tuned_under_a_floor_on_precision():
    flagged = best_threshold(METRICS["recall"], Y, SCORES, None) < SCORES
    assert sk.precision_score(Y, flagged) >= 2 * Y.mean()
    precisions, recalls, _ = sk.precision_recall_curve(Y, SCORES)
    assert sk.recall_score(Y, flagged) == recalls[precisions >= 2 * Y.mean()].max()


@pytest.mark.parametrize(
    ("metric", "rate", "tuned"),
    [
        ("roc_auc", 0.5, None),
        ("roc_auc", 0.05, "f1"),
        ("accuracy", 0.5, None),
        ("mcc", 0.1, "mcc"),
        ("recall", 0.5, "recall"),
    ],
)
def test_when_the_threshold_is_tuned(metric, rate, tuned):
    assert tuned_for(METRICS[metric], np.arange(100) < 100 * rate) is METRICS.get(tuned)


@pytest.mark.parametrize(
    ("values", "segment"),
    [([*range(60), *[99] * 20], "99"), ([float(v) for v in range(80)], "60 to 79")],
)
def test_the_worst_segment_is_named_plainly(values, segment):
    y = np.where(np.arange(80) < 60, 1.0, 5.0)
    found = worst_segments(pl.DataFrame({"size": values}), y, np.zeros(80))
    assert found.row(0) == ("size", segment, 20, 2.5)
