"""The same rows, pipeline, code and seed give the same model, and the second run does nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from tables import ROOT, churn, cli, days, run, stage, trained, write

import tabmill

pytestmark = pytest.mark.usefixtures("folder")
BOOSTER = {"boosting": {"n_estimators": 20, "subsample": 0.5}}
TABLES = {
    "plain": (churn(300), {}),
    "copies": (pl.concat([churn(200), churn(100).with_columns(pl.col("churned").reverse())]), {}),
    "natural repeats": (churn(300).select("plan", "region", "churned"), {}),
    "groups": (churn(300).with_columns(shop=pl.int_range(300) % 40), {"split": {"group": "shop"}}),
    "time": (churn(300).with_columns(days(300)), {"split": {"time": "day"}}),
    "sql": (
        churn(300, target="spend"),
        {"target": "spend", "sql": "SELECT *, age * 2 AS b FROM source"},
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_row_order_does_not_count(kind, monkeypatch):
    frame, keys = TABLES[kind]
    first = trained(frame, models=BOOSTER, **keys)
    expected = tabmill.load("t", 1).predict(frame)
    write(frame.sample(fraction=1, shuffle=True, seed=0), models=BOOSTER, **keys)
    with monkeypatch.context() as patch:
        patch.setattr("tabmill.search.run.search", None)
        assert (run().version, run().test_score) == (1, first.test_score)
    shutil.rmtree(".tabmill")
    run()
    assert tabmill.load("t", 1).predict(frame).equals(expected)


def test_nor_for_the_sample_of_a_large_table(monkeypatch):
    monkeypatch.setenv("TABMILL_MEMORY", "4MB")
    write(churn(6000))
    first = stage("split")
    write(churn(6000).reverse())
    assert first.is_sample
    assert stage("split").fingerprint == first.fingerprint


def test_the_example_with_sql_is_trained_once(folder):
    for part in ("pipelines", "sql", "schemas", "data"):
        shutil.copytree(ROOT / part, part)
    assert stage("split", "titanic").fingerprint == stage("split", "titanic").fingerprint


ESTIMATOR = """from sklearn.linear_model import Ridge
from {helper} import columns
class Mine(Ridge):
    def fit(self, x, y): return super().fit(x * columns(x), y)
"""
HELPER = "import numpy as np\ndef columns(x): return np.arange(x.shape[1]) {}\n"


@pytest.mark.parametrize("in_one_process", [True, False])
def test_a_fix_to_the_users_own_code_is_a_change(in_one_process):
    name = f"own_{in_one_process}"
    Path(f"{name}.py").write_text(ESTIMATOR.format(helper=f"{name}_helper"))
    write(churn(300, target="spend"), target="spend", models={f"{name}.Mine": {}})

    def champion_after(fix):
        Path(f"{name}_helper.py").write_text(HELPER.format(fix))
        if in_one_process:
            run()
        else:
            script = "import tabmill; tabmill.train('t.csv', 'spend', name='t')"
            subprocess.run([sys.executable, "-B", "-c", script], check=True)
        return [row["champion"] for row in cli("models", "t", "--json")[1]]

    assert champion_after("== 0") == [True]
    assert champion_after(">= 0") == [False, True]
    assert not in_one_process or champion_after(">= 0") == [False, True]
