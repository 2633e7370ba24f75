"""The Python calls, on tables in memory."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import QUICK, churn, cli

import tabmill
from tabmill.errors import TabmillError

pytestmark = pytest.mark.usefixtures("folder")


def test_pandas_gives_the_predictions_of_polars():
    frame = churn()
    theirs = (
        frame.to_pandas()
        .astype({"plan": "category", "age": "Float64"})
        .set_index(pd.Index(range(400, 0, -1)))
    )
    one = tabmill.train(frame, "churned", name="one", **QUICK)
    other = tabmill.train(theirs, "churned", name="other", **QUICK)
    assert other.predict(theirs).equals(one.predict(frame))


def test_every_kind_of_pandas_column_trains():
    frame = churn().to_pandas()
    frame["age"] = pd.cut(frame["age"], 6)
    frame["mixed"] = [1, "a", 2.5, None] * 100
    frame["month"] = pd.period_range("2024-01", periods=4, freq="M").repeat(100)
    frame[7] = pd.arrays.SparseArray([0, 0, 0, 1] * 100)
    trained = tabmill.train(frame, "churned", **QUICK)
    assert trained.excluded.keys() == {"id"}
    assert trained.test_score > 0.8
    assert trained.predict(frame)["prediction"].count() == 400
    frame[["month", "noise"]].to_parquet("periods.parquet")
    assert cli("inspect", "periods.parquet", "--json")[1]["rows"] == 400
    with pytest.raises(TabmillError, match="not Series"):
        trained.predict(frame.iloc[0])


def test_categories_of_digits_stay_categories():
    rng = np.random.default_rng(0)
    store = rng.integers(1, 9, 600)
    frame = pd.DataFrame({"store": pd.Categorical(store), "x": rng.normal(size=600)})
    frame["y"] = store % 2 * 6 + rng.normal(size=600)
    trained = tabmill.train(frame, "y", **QUICK)
    assert trained.test_score < 1.2
    assert np.allclose(trained.predict(frame)["prediction"], store % 2 * 6, atol=0.6)


def test_options_may_be_numpy_values():
    models = {"logistic": {"C": np.logspace(-1, 1, 3)}}
    assert tabmill.train(churn(), "churned", seed=np.int64(3), models=models).promoted


def test_a_failed_call_leaves_the_stored_table():
    tabmill.train(churn(), "churned", name="t", **QUICK)
    with pytest.raises(TabmillError, match='no column "age"'):
        tabmill.train(churn(50).drop("age"), "churned", name="t", **QUICK)
    assert pl.read_parquet(".tabmill/pipelines/t/table.parquet").equals(churn())
