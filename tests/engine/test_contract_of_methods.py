"""One suite over every registered step and family."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from tables import churn, dataset

from tabmill.errors import TabmillError
from tabmill.families import FAMILIES
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.model import codec
from tabmill.model.scikit import Scikit, Trust
from tabmill.model.walking import operations
from tabmill.prepare import STEPS
from tabmill.search.options import Training
from tabmill.search.run import search

NEEDS_THE_USER = {
    "ordinal": {"column": "plan", "order": ["basic", "plus", "premium"]},
    "transformer": {"path": "sklearn.preprocessing.Normalizer"},
}
TARGETS = {"churned": "roc_auc", "tier": "log_loss", "spend": "rmse"}


def table(target):
    frame = churn(120, target=target)
    return frame.with_columns(
        age=pl.when(pl.int_range(120) % 9 > 0).then("age"),
        seen=pl.Series([datetime(2024, 1, 1) + timedelta(hours=37 * i) for i in range(120)]),
        disk=pl.Series(["512GB", "1TB", "256 GB"] * 40),
        member=pl.Series([True, False, None] * 40),
        empty=pl.lit(None, pl.Float64),
    )


def fit(target, **options):
    data = dataset(table(target), target)
    training = Training(**{"search": {"folds": 2, "strategy": "random", "candidates": 2}} | options)
    with open_executor() as executor:
        return search(data, training, METRICS[TARGETS[target]], executor).model, data.frame


def keeps_the_contract(target, **options):
    model, frame = fit(target, **options)
    whole = model.predict(frame)
    assert len(whole) == frame.height
    assert np.isfinite(whole).all()
    if model.classes:
        np.testing.assert_allclose(whole.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict(frame[7:8]), whole[7:8], rtol=1e-7, atol=1e-9)
    assert len(model.predict(frame.clear())) == 0
    strange = frame.head(3).with_columns(plan=pl.lit("unseen"), noise=pl.lit(None, pl.Float64))
    assert np.isfinite(model.predict(strange)).all()
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="noise"):
        model.predict(frame.drop("noise"))
    stored = codec.decode(codec.encode(model).__getitem__)
    for member in operations(stored, Scikit):
        member.load(Trust())
    np.testing.assert_array_equal(stored.predict(frame), whole)
    np.testing.assert_array_equal(fit(target, **options)[0].predict(frame), whole)
    return model


@pytest.mark.parametrize("target", ["tier", "spend"])
@pytest.mark.parametrize("name", STEPS)
def test_step(name, target):
    options = NEEDS_THE_USER.get(name, {})
    if name == "drop_missing":
        options = {"columns": ["age"]}
    if (name, target) == ("lda", "spend"):
        with pytest.raises(TabmillError, match="needs classes"):
            fit(target, prepare=[{name: {}}], models={"linear": {}})
        return
    model = keeps_the_contract(target, prepare=[{name: options}], models={"ridge": {"alpha": 1}})
    assert all(table.height for _, table in model.parts[0].preparation.describe())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", FAMILIES)
def test_family(name, target):
    if (name, target) == ("logistic", "spend"):
        with pytest.raises(TabmillError, match="cannot predict a number"):
            fit(target, models={name: {}})
        return
    keeps_the_contract(target, models={name: {}})


@pytest.mark.parametrize("target", TARGETS)
def test_auto(target):
    keeps_the_contract(target)


@pytest.mark.parametrize("imbalance", ["class_weight", "upsample", "downsample", "smote"])
@pytest.mark.parametrize(
    "models", [{"knn": {}}, {"vote": {"voting": "hard", "weights": [2, 1, 1]}}]
)
def test_imbalance(imbalance, models):
    keeps_the_contract("tier", imbalance=imbalance, models=models)


def test_a_column_step_may_follow_a_matrix_step():
    steps = [{"pca": {"n_components": 3}}, {"min_max": {}}, {"polynomial": {}}]
    model, frame = fit("churned", prepare=steps, models={"linear": {}})
    prepared = model.parts[0].preparation.named(frame)
    assert prepared.names[:4] == ["pc1", "pc2", "pc3", "pc1^2"]
    np.testing.assert_allclose([prepared.values.min(), prepared.values.max()], [0, 1], atol=1e-9)
