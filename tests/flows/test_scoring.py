import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score
from tables import churn, cli, stage, trained

import tabmill
from tabmill.errors import TabmillError

NEW = churn(60, 1, 400)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root := tmp_path_factory.mktemp("scoring"))
        trained(churn(), key="id", threshold=0.3, score="incoming/*.csv")
    return root


@pytest.fixture
def model(project, monkeypatch):
    monkeypatch.chdir(project)
    return tabmill.load("t")


def scored(frame, *more):
    frame.write_csv("new.csv")
    code, _, err = cli("predict", "t", "new.csv", "-o", "out.csv", *more)
    assert code == 0, err
    return pl.read_csv("out.csv"), err


def test_columns_and_order(model):
    found, err = scored(NEW)
    assert found.columns == ["id", "prediction", "probability_No", "probability_Yes"]
    assert found["id"].equals(NEW["id"])
    assert err == ""


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.select(reversed(f.columns)),
        lambda f: f.with_columns(extra=1).drop("churned"),
        lambda f: f.filter(plan="plus"),
        lambda f: f.head(1),
        lambda f: f.with_columns(pl.col("plan").str.to_uppercase() + " "),
        lambda f: f.with_columns(pl.col("age").cast(pl.String), churned=pl.lit("?")),
    ],
)
def test_the_same_rows_get_the_same_predictions(model, change):
    rows = change(NEW)
    expected = model.predict(NEW).filter(pl.col("id").is_in(rows["id"].to_list()))[
        "probability_Yes"
    ]
    for found in (scored(rows)[0], model.predict(rows), model.predict(rows.to_arrow())):
        np.testing.assert_allclose(found["probability_Yes"], expected)


def test_unseen_levels_and_nulls_are_scored_and_counted(model):
    found, err = scored(NEW.head(3).with_columns(plan=pl.lit("gold"), age=None))
    assert found["prediction"].null_count() == 0
    assert '"plan" has a level that training never saw in 3 rows' in err
    assert '"age" is missing in 3 rows' in err


def test_a_needed_column_is_named_and_the_old_output_survives(model):
    Path("out.csv").write_text("old")
    NEW.rename({"age": "agee"}).write_csv("new.csv")
    code, _, err = cli("predict", "t", "new.csv", "-o", "out.csv")
    assert (code, Path("out.csv").read_text()) == (1, "old")
    assert 'no column "age"' in err
    with pytest.raises(TabmillError, match='no column "age"'):
        model.predict(NEW.drop("age"))


@pytest.mark.filterwarnings("ignore:.*(No prediction|no number)")
@pytest.mark.parametrize("rows", [3, 60])
def test_a_bad_row_stays_with_its_problem(model, rows):
    frame = NEW.head(rows).with_columns(
        NEW["age"].head(rows).cast(pl.String).scatter([0, 2], ["-5", "abc"])
    )
    for found in (scored(frame)[0], model.predict(frame)):
        assert found["id"].equals(frame["id"])
        assert found["prediction"].is_null().arg_true().to_list() == [0, 2]
        assert "age: -5 breaks the rule" in found["problem"][0]
        assert '"abc"' in found["problem"][2]


def test_no_rows_and_parquet(model):
    assert scored(NEW.clear())[0].shape == (0, 4)
    NEW.write_parquet("new.parquet")
    assert cli("predict", "t", "new.parquet", "-o", "out.parquet")[0] == 0
    assert pl.read_parquet("out.parquet").equals(model.predict(NEW))
    assert "also the input" in cli("predict", "t", "new.parquet", "-o", "new.parquet")[2]


def test_the_output_cannot_replace_the_training_source(model):
    NEW.write_csv("new.csv")
    assert cli("predict", "t", "new.csv", "-o", "t.csv")[0] == 1
    assert pl.read_csv("t.csv").equals(churn())


def test_every_metric_and_prediction_uses_the_threshold(model):
    test = pl.read_parquet(stage("split").folder / "test.parquet")
    found = model.predict(test)
    assert ((found["probability_Yes"] > 0.3) == (found["prediction"] == "Yes")).all()
    assert found["probability_Yes"].is_between(0.3, 0.5).any()
    evaluation = stage("evaluation")
    assert evaluation.scores["f1"] == pytest.approx(
        f1_score(test["churned"], found["prediction"], pos_label="Yes")
    )
    assert "threshold 0.30" in evaluation.quality_figures["ROC curve"]


@pytest.mark.parametrize("target", ["churned", "tier", "spend"])
def test_importance_and_explanations_of_a_blend_find_the_drivers(folder, target):
    trained(churn(500, target=target), target=target, models="auto")
    assert stage("evaluation").importance["column"][:2].to_list() == ["age", "plan"]
    found, _ = scored(NEW.with_columns(age=65.0), "--explain")
    assert (found["reason_1"] == "age").mean() > 0.9
    assert (found["effect_1"] > 0).all()
    assert (
        target != "spend"
        or ((found["lower"] < found["prediction"]) & (found["prediction"] < found["upper"])).all()
    )


def test_each_incoming_file_is_scored_once_with_drift_and_a_live_score(model, project):
    Path("incoming").mkdir()
    churn(1000, 2).with_columns(pl.col("noise") + 0.5).write_csv("incoming/a.csv")
    Path("incoming/broken.csv").write_text("x,y\n1,2\n")
    for file in Path("incoming").iterdir():
        os.utime(file, (1, 1))
    drift = stage("drift")
    assert 'Drift in "noise"' in drift.checks[0].message
    assert drift.live_score > 0.75
    [output] = project.glob(".tabmill/pipelines/t/predictions/*.csv")
    assert pl.read_csv(output).height == 1000
    os.utime("incoming/a.csv", (2, 2))
    again = stage("predictions")
    assert again.files == ()
    assert "broken.csv" in again.checks[0].message
