"""The command line and the Python calls, as users meet them."""

import subprocess
import sys
from pathlib import Path

import dagster as dg
import polars as pl
import pytest
from tables import ROOT, churn, cli, write

import tabmill

pytestmark = pytest.mark.usefixtures("folder")


def test_train_in_an_empty_folder_then_predict_in_a_new_process():
    churn(200).write_csv("my customers.csv")
    code, found, _ = cli("train", "my customers.csv", "--target", "churned", "--json")
    assert code == 0
    assert (
        found["pipeline"],
        found["task"],
        found["metric"],
        found["version"],
        found["promoted"],
    ) == ("my_customers", "binary", "roc_auc", 1, True)
    assert found["rows"] == {"read": 200, "rejected": 0, "train": 160, "test": 40}
    assert found["excluded"] == {"id": "it is an identifier"}
    assert Path(found["report"]).exists()
    assert Path("schemas/my_customers.py").exists()
    with dg.DagsterInstance.from_config(".tabmill/dagster") as instance:
        assert [run.is_success for run in instance.get_runs()] == [True]
        assert not instance.telemetry_enabled
    script = (
        "import sys, tabmill.cli as c; c.main(sys.argv[1:]); assert 'dagster' not in sys.modules"
    )
    subprocess.run(
        [
            sys.executable,
            "-c",
            script,
            "predict",
            "my_customers",
            "my customers.csv",
            "-o",
            "o.parquet",
        ],
        check=True,
    )
    assert pl.read_parquet("o.parquet").equals(tabmill.load("my_customers").predict(churn(200)))


def test_train_never_overwrites_an_edited_file():
    write(churn(200))
    text = Path("pipelines/t.yaml").read_text()
    code, out, err = cli("train", "t.csv", "--target", "churned")
    assert (code, "run as it stands" in err) == (0, True)
    assert out.splitlines()[-1].startswith("Next: tabmill predict t ")
    assert "\x1b" not in out + err
    assert "has been edited" in cli("train", "t.csv", "--target", "plan")[2]
    assert Path("pipelines/t.yaml").read_text() == text


def test_a_mistyped_target_is_suggested_and_leaves_no_pipeline():
    churn().write_csv("t.csv")
    code, out, err = cli("train", "t.csv", "--target", "Churn")
    assert (code, out) == (1, "")
    assert (
        err == 'error: pipelines/t.yaml: target "Churn" is not a column of t.csv. '
        'Did you mean "churned"?\n'
    )
    assert not Path("pipelines/t.yaml").exists()


@pytest.mark.parametrize(
    ("rows", "target", "message"), [(6, "churned", "6 usable rows"), (600, "id", "600 classes")]
)
def test_a_table_past_a_limit_is_refused_before_any_row_is_assigned(rows, target, message):
    churn(rows).write_csv("t.csv")
    code, _, err = cli("train", "t.csv", "--target", target)
    assert code == 1
    assert message in err
    assert not Path(".tabmill/pipelines/t/splits").exists()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("metrc: f1", 'unknown key "metrc". Did you mean "metric"?'),
        ("metric: auc_roc", 'metric: unknown metric "auc_roc"'),
        ("metric: rmse", "does not fit a binary task"),
        ("imbalance: smot", 'imbalance: unknown value "smot". Did you mean "smote"?'),
        ("split: {test: 20}", "split.test: 20 is not between 0 and 1"),
        ("split: {tim: day}", 'split: unknown key "tim". Did you mean "time"?'),
        ("prepare: [{standardise: {}}]", 'Did you mean "standardize"?'),
        ("prepare: [{pca: {n_component: 2}}]", 'pca: unknown key "n_component"'),
        ("prepare: [{impute: {columns: [agee]}}]", 'Did you mean "age"?'),
        ("prepare: [{min_max: {columns: plan}}]", 'cannot take "plan"'),
        ("models: {forrest: {}}", 'Did you mean "forest"?'),
        ("models: {forest: {n_estimator: 5}}", 'Did you mean "n_estimators"?'),
        ("models: {svm: {kernel: [rbf, rfb]}}", "'kernel' parameter"),
        (
            f"models: {{svm: {{C: {list(range(99))}, gamma: {list(range(99))}}}}}",
            "the limit is 5,000",
        ),
        ("schedule: every day", "not a cron schedule"),
        ("schedule: {cron: '0 3 * * *', timezone: Europe/Pari}", "Did you mean"),
        ("where: agee > 3", "agee"),
        ("drop: [a\nkey: b", "is not valid YAML"),
        ("target: age", '"target" is set twice'),
    ],
)
def test_check_names_the_file_and_the_mistake(lines, message):
    write(churn(100))
    Path("pipelines/t.yaml").write_text(f"source: t.csv\ntarget: churned\n{lines}\n")
    code, _, err = cli("check")
    assert code == 1
    assert err.startswith("error: pipelines/t.yaml: ")
    assert message in err


def test_check_changes_nothing(folder):
    write(churn(100))
    before = set(folder.rglob("*"))
    assert cli("check") == (0, "t: ok\n", "")
    assert set(folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["predict", "t", "t.csv", "-o", "o.csv"], "Run `tabmill run t` first"),
        (["run", "tt"], 'Did you mean "t"?'),
        (["train", "tt.csv", "--target", "x"], 'Did you mean "t.csv"?'),
        (["train", "t.csv", "--target", "x", "--name", "../x"], "cannot name a pipeline"),
        (["promote", "t", "4"], "there is no version 4"),
        (["report", "t"], "no such report"),
    ],
)
def test_mistakes(command, message):
    write(churn(20))
    code, _, err = cli(*command)
    assert code == 1
    assert message in err


def test_init_overwrites_nothing_and_writes_a_passing_test():
    Path("assets").mkdir()
    Path("assets/definitions.py").write_text("mine")
    assert cli("init")[0] == 0
    assert Path("assets/definitions.py").read_text() == "mine"
    assert Path(".github/workflows/tabmill.yml").exists()
    write(churn(200))
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "tests"], capture_output=True, text=True
    )
    assert "2 passed" in result.stdout, result.stdout


def test_init_copies_the_examples():
    cli("init", "here", "--examples")
    assert Path("here/sql/titanic.sql").read_text() == (ROOT / "sql/titanic.sql").read_text()


def test_python_takes_a_table_in_memory():
    found = tabmill.train(churn(200).to_arrow(), target="churned", key="id", models={"linear": {}})
    assert found.test_score > 0.7
    assert found.predict(churn(3)).equals(tabmill.load("churned").predict(churn(3)))


def test_a_secret_reaches_no_file(folder, monkeypatch):
    monkeypatch.setenv("PLACE", "hunter2")
    Path("hunter2").mkdir()
    churn(200).write_csv("hunter2/t.csv")
    write(source="${PLACE}/t.csv")
    code, out, err = cli("run")
    assert code == 0
    files = [file for file in (folder / ".tabmill").rglob("*") if file.is_file()]
    assert [file for file in files if b"hunter2" in file.read_bytes()] == []
    assert "hunter2" not in out + err


def test_help_imports_nothing_heavy():
    script = "import sys, tabmill.cli; assert not {'polars', 'numpy', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
