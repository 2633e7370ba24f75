from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from tables import churn, cli, customers, days, run, stage, trained, write

import tabmill
from tabmill.errors import TabmillError
from tabmill.project.project import Project

pytestmark = pytest.mark.usefixtures("folder")
WEAK = {"tree": {"max_depth": 1}}


def champion():
    return next(
        (row["version"] for row in cli("models", "t", "--json")[1] if row["champion"]), None
    )


def test_unchanged_data_costs_no_training_and_no_version(monkeypatch):
    first = trained(churn())
    monkeypatch.setattr("tabmill.search.run.search", None)
    Path("t.csv").write_text(Path("t.csv").read_text().replace("\n", "\r\n"))
    again = run()
    assert (again.version, again.promoted, again.champion, again.test_score) == (
        1,
        False,
        1,
        first.test_score,
    )


def test_a_worse_model_is_refused_and_a_person_may_overrule():
    trained(churn(1000))
    worse = trained(None, models=WEAK)
    assert (worse.version, worse.promoted, champion()) == (2, False, 1)
    assert "scores below the champion" in worse.reason
    assert cli("promote", "t", 2)[0] == 0
    assert champion() == 2


def test_a_rollback_is_not_undone_by_the_next_run():
    trained(churn(1000), models=WEAK)
    assert trained(None).promoted
    cli("rollback", "t")
    assert "a person replaced it" in run().reason
    assert champion() == 1
    assert "no earlier champion" in cli("rollback", "t")[2]


def test_a_first_model_must_beat_the_baseline_and_the_floor():
    found = trained(churn().with_columns(pl.col("churned").shuffle(1)))
    assert (found.promoted, found.champion) == (False, None)
    assert "tabmill promote t 1" in cli("predict", "t", "t.csv", "-o", "o.csv")[2]
    assert "misses the floor" in trained(churn(), gate={"floor": 0.99}).reason
    assert trained(None, gate={"floor": 0.6}).promoted


def test_retention_spares_the_champion_and_its_fallback():
    trained(churn(1000), models=WEAK)
    trained(None)
    for depth in (1, 2, 30):
        trained(None, models={"tree": {"max_depth": depth, "max_features": 1}}, gate={"keep": 1})
    assert [row["version"] for row in cli("models", "t", "--json")[1]] == [1, 2, 5]


def test_a_changed_target_is_judged_as_a_first_model():
    trained(customers(), drop=["tier", "spend"])
    found = trained(None, target="spend", drop=["tier", "churned"])
    assert found.promoted
    assert "the target has changed" in found.reason


def test_changed_labels_and_metrics_are_not_compared_blindly():
    frame = churn(600, target="tier")
    trained(frame.filter(pl.col("tier") != "mid"), target="tier")
    assert "log_loss" in trained(frame, target="tier").reason
    renamed = trained(frame.with_columns(tier="x" + pl.col("tier")), target="tier")
    assert not renamed.promoted
    assert "a person must decide" in renamed.reason


def test_the_champion_is_scored_through_its_own_sql():
    trained(churn(1000), sql="SELECT age / 10 AS x, plan, id, churned FROM source")
    Path("schemas/t.py").unlink()
    second = trained(None, sql="SELECT age * 10 AS x, id, churned FROM source")
    assert not second.promoted
    test = churn(1000).join(stage("split").rows("test.parquet"), on="id", how="semi")
    expected = roc_auc_score(test["churned"], tabmill.load("t").predict(test)["probability_Yes"])
    assert stage("champion").verdict.champion_score == pytest.approx(expected)


def test_a_year_with_two_bad_exports():
    frame = churn(2400, target="spend").with_columns(days(2400))
    frame = frame.with_columns(pl.col("spend") + pl.int_range(2400) / 40)
    keys = {
        "target": "spend",
        "split": {"time": "day"},
        "models": {"boosting": {"n_estimators": 40}},
    }
    trained(frame.head(400), **keys)
    for month in range(2, 7):
        export = frame.head(400 * month)
        if month == 3:
            found = trained(
                pl.concat(
                    [export.head(800), export.tail(400).with_columns(pl.col("spend").shuffle(0))]
                ),
                **keys,
            )
            assert not found.promoted
            assert "labels are in doubt" in found.reason
        elif month == 5:
            with pytest.raises(TabmillError, match="Rejected 400 of 2,000 rows"):
                trained(
                    pl.concat(
                        [export.head(1600), export.tail(400).with_columns(pl.col("age") * -1)]
                    ),
                    **keys,
                )
        else:
            assert trained(export, **keys).promoted
    newest = frame.tail(400)
    first, last = (
        (tabmill.load("t", v).predict(newest)["prediction"] - newest["spend"]).abs().mean()
        for v in (1, None)
    )
    assert last < 0.7 * first


def test_the_project_and_not_the_file_says_which_types_may_load():
    Path("own_models.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n\nclass Mine(GaussianNB): ...\n"
    )
    assert trained(churn(), models={"own_models.Mine": {"var_smoothing": [1e-9, 1e-3]}}).promoted
    assert tabmill.load("t").predict(churn(5)).height == 5
    write()
    with pytest.raises(TabmillError, match="own_models.Mine"):
        tabmill.load("t")


@pytest.mark.parametrize("keys", [{"drop": ["age"], "threshold": 0.25}, {"threshold": 0.0001}])
def test_recall_cannot_be_bought_with_a_loose_threshold(keys):
    assert trained(churn(1000), metric="recall").promoted
    assert not trained(None, metric="recall", **keys).promoted


def redraft():
    Path("schemas/t.py").unlink()


@pytest.mark.parametrize("sql", [None, "SELECT * REPLACE (plan = 'basic' AS plan) FROM source"])
def test_the_gate_reads_an_export_in_other_spellings_as_the_champion_would(sql):
    frame = churn(1000, target="spend")
    first = trained(frame, target="spend", sql=sql)
    redraft()
    shouted = frame.with_columns(pl.col("plan").str.to_uppercase())
    assert not trained(shouted, target="spend", models={"tree": {"max_depth": 3}}).promoted
    assert Project.at().registry("t").state.verdicts[2].champion_score == pytest.approx(
        first.test_score
    )


def test_a_boolean_that_gains_a_third_word():
    frame = churn(600).with_columns(region=(pl.col("region") == "north").cast(pl.String))
    trained(frame[:500])
    redraft()
    grown = frame.with_columns(frame["region"].scatter(range(520, 600), "maybe"))
    assert "on the same" in trained(grown).reason


def test_a_new_test_file_does_not_test_the_champion_on_its_training_rows():
    frame, memorizes = churn(600), {"tree": {"max_depth": None}}
    frame[:200].write_csv("held.csv")
    assert trained(frame[200:], split={"test": "held.csv"}, models=memorizes).promoted
    frame[100:400].write_csv("held.csv")
    second = trained(pl.concat([frame[:100], frame[400:]]), split={"test": "held.csv"})
    assert second.promoted
    assert "same 100 rows" in second.reason


def test_the_positive_class_stays_when_it_stops_being_the_rarer():
    frame = churn(2000).with_columns(pl.col("churned").replace({"Yes": "left", "No": "stayed"}))
    left, stayed = (frame.filter(churned=label) for label in ("left", "stayed"))
    assert trained(pl.concat([left[:200], stayed[:210]])).positive == "left"
    assert trained(pl.concat([left[:400], stayed[:390]])).positive == "left"


def test_an_edit_that_leaves_the_model_as_it_was_does_not_undo_a_rollback():
    trained(churn(1000), models=WEAK)
    assert trained(None).promoted
    cli("rollback", "t")
    again = trained(None, key="id")
    assert (again.version, again.champion) == (3, 1)
    assert "model of version 2" in again.reason


def test_the_champion_is_not_held_to_a_contract_for_newer_sql():
    contract = """import pandera.polars as pa
class C(pa.DataFrameModel):
    age: float = pa.Field(ge={})
    noise: float = pa.Field(le=100)
"""
    trained(churn(), sql="FROM source")
    before = tabmill.load("t").predict(churn(20, 1))
    write(sql="SELECT * REPLACE (age * 365 AS age) FROM source")
    Path("schemas/t.py").write_text(contract.format(1000))
    with pytest.warns(UserWarning, match='rules for "age" do not apply'):
        model = tabmill.load("t")
    assert model.predict(churn(20, 1)).equals(before)
    with pytest.warns(UserWarning, match="No prediction for 1 row"):
        model.predict(churn(1).with_columns(noise=200.0))
