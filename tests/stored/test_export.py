"""An exported model, used away from its project."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest
from tables import churn, cli, run, trained, write

import tabmill
from tabmill.errors import TabmillError

pytestmark = pytest.mark.usefixtures("folder")
SHOPS = "region,rent,owner\nnorth,10,007\nsouth,25,\n"
JOIN = "SELECT id, age, plan, rent, owner, churned FROM source LEFT JOIN shops USING (region)"
WITH_SHOPS = {"source": {"source": "t.csv", "shops": "shops.csv", "unused": "unused.csv"}}
ONLY = """
import sys
class Absent:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] in {absent}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from tabmill.cli import launch
launch()
"""
OTHERS = {"sklearn", "scipy", "lightgbm", "pandera", "dagster", "matplotlib", "skops", "onnx"}
OTHERS |= {"pydantic", "rich"}
OTHERS |= {"yaml", "filelock", "duckdb", "pyarrow", "pandas", "threadpoolctl", "fastexcel"}


def exported():
    code, found, err = cli("export", "t", "-o", "m.tabmill", "--json")
    assert code == 0, err
    return found


def elsewhere(found, rows, *more):
    """`predict` in an empty folder, with only the libraries that `export` listed."""
    Path("away").mkdir(exist_ok=True)
    shutil.copy("m.tabmill", "away")
    rows.write_csv("away/new.csv")
    script = ONLY.format(absent=OTHERS - set(found["libraries"]))
    command = [sys.executable, "-c", script, "predict", "m.tabmill", "new.csv", "-o", "o.parquet"]
    done = subprocess.run([*command, *more], cwd="away", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pl.read_parquet("away/o.parquet")


def at_home(rows, *more):
    rows.write_csv("new.csv")
    assert cli("predict", "t", "new.csv", "-o", "home.parquet", *more)[0] == 0
    return pl.read_parquet("home.parquet")


def content():
    with zipfile.ZipFile("m.tabmill") as archive:
        return b"".join(map(archive.read, archive.namelist()))


def with_remarks(frame, seed):
    rng, words = np.random.default_rng(seed), ["late", "bill", "kind", "slow", "refund", "again"]
    texts = [f"{' '.join(rng.choice(words, 5))} from Person{seed}x{i}" for i in range(frame.height)]
    return frame.with_columns(remark=pl.Series(texts).scatter(range(50), texts[50:100]))


@pytest.mark.parametrize("target", ["churned", "spend"])
def test_the_default_model_scores_alike_elsewhere_and_holds_no_training_text(target):
    frame = with_remarks(churn(300, target=target), 0)
    trained(frame, target=target, key="id", models="auto", search={"hold_rows": False})
    found = exported()
    assert (found["libraries"], found["notes"]) == (
        ["numpy", "polars", "onnxruntime", "msgspec"],
        [],
    )
    new = pl.concat([frame[:20], with_remarks(churn(100, 1, 300, target), 1)])
    new[3, "age"] = -5.0
    away = elsewhere(found, new, "--explain")
    assert away.equals(at_home(new, "--explain"))
    assert away["problem"].drop_nulls().to_list() == [
        "age: -5 breaks the rule greater_than_or_equal_to(0)"
    ]
    assert b"Person0" not in content()
    assert b"C000" not in content()
    assert tabmill.load("m.tabmill").name == "t"


def test_small_side_tables_are_carried_and_can_be_replaced(monkeypatch):
    Path("shops.csv").write_text(SHOPS)
    Path("unused.csv").write_text("secret\nhunter2\n")
    trained(churn(), sql=JOIN, **WITH_SHOPS)
    found = exported()
    assert (found["carried"], found["needed"]) == (["shops"], [])
    assert b"hunter2" not in content()
    assert b"shops.csv" not in content()
    assert elsewhere(found, churn(30, 1)).equals(at_home(churn(30, 1)))
    Path("shops.csv").write_text(SHOPS.replace("25", "20"))
    assert elsewhere(found, churn(30, 1), "--with", "shops=../shops.csv").equals(
        at_home(churn(30, 1))
    )
    monkeypatch.setattr("tabmill.limits.CARRIED_CELLS", 1)
    assert exported()["needed"] == ["shops"]
    with pytest.raises(TabmillError, match='needs the source "shops".*--with'):
        tabmill.load("m.tabmill").predict(churn(3))


def test_the_training_table_is_not_carried_under_another_name():
    sql = "SELECT *, (SELECT avg(age) FROM past p WHERE p.plan = s.plan) AS usual FROM source s"
    trained(churn(), sql=sql, source={"source": "t.csv", "past": "./t.csv"})
    assert exported()["needed"] == ["past"]


def test_sql_that_reads_a_file_itself_is_not_exported():
    Path("shops.csv").write_text(SHOPS)
    trained(churn(), sql=JOIN.replace("shops", "read_csv('shops.csv')"))
    assert (
        "Name each table that it reads under `source`" in cli("export", "t", "-o", "m.tabmill")[2]
    )
    assert not Path("m.tabmill").exists()


def test_export_says_what_holds_rows_and_which_checks_stay_behind():
    write(churn(), models={"knn": {"n_neighbors": 15}})
    Path("schemas").mkdir()
    Path("schemas/t.py").write_text("""import pandera.polars as pa, polars as pl
class C(pa.DataFrameModel):
    age: float = pa.Field(le=99)
    @pa.check("age")
    def not_fifty(cls, data): return data.lazyframe.select(pl.col("age") != 50.123)
""")
    run()
    found = exported()
    assert "scikit-learn" in found["libraries"]
    assert "holds prepared training rows" in found["notes"][0]
    assert "age: not_fifty" in found["notes"][1]
    rows = churn(3).with_columns(age=pl.Series([30.0, 50.123, 100.0]))
    assert at_home(rows)["problem"].is_null().to_list() == [True, False, False]
    with pytest.warns(UserWarning, match="No prediction for 1 row"):
        tabmill.load("m.tabmill").predict(rows)


def test_a_users_class_runs_only_when_it_is_named():
    Path("exported_models.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): ...\n"
    )
    trained(churn(), models={"exported_models.Mine": {}})
    assert exported()["trust"] == ["exported_models.Mine"]
    with pytest.raises(TabmillError, match='"exported_models.Mine", which you have not named'):
        tabmill.load("m.tabmill")
    found = tabmill.load("m.tabmill", trust="exported_models.Mine").predict(churn(5))
    assert found.equals(tabmill.load("t").predict(churn(5)))


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("entries"))
        trained(churn(), sql="FROM source")
        exported()
        with zipfile.ZipFile("m.tabmill") as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def rewritten(entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("m.tabmill", "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


def graph_with(entries, change):
    model = onnx.load(io.BytesIO(entries["estimators/0.onnx"]))
    change(model.graph)
    return {"estimators/0.onnx": model.SerializeToString()}


def weights_from_a_file(graph):
    Path("weights").write_bytes(graph.initializer[0].raw_data)
    onnx.external_data_helper.set_external_data(graph.initializer[0], "weights")
    graph.initializer[0].ClearField("raw_data")


def other_weights(graph):
    graph.initializer[0].raw_data = graph.initializer[0].raw_data[8:] + bytes(8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: {"../outside.txt": b"x"}, "no part of a model"),
        (lambda e: {"arrays.bin": bytes(60_000_000)}, "expands past the limit"),
        (
            lambda e: {"model.json": e["model.json"].replace(b'"numbers"', b'"os.system"')},
            "os.system",
        ),
        (lambda e: {"model.json": b"[" * 100_000}, "damaged"),
        (
            lambda e: {"manifest.json": e["manifest.json"].replace(b'"format": 2', b'"format": 9')},
            "newer tabmill",
        ),
        (lambda e: graph_with(e, weights_from_a_file), "a part of ONNX that tabmill never writes"),
        (lambda e: graph_with(e, lambda g: setattr(g.node[0], "op_type", "Loop")), '"Loop"'),
        (lambda e: graph_with(e, other_weights), "no longer gives the predictions"),
    ],
)
def test_a_hostile_or_altered_file_is_refused(entries, change, message):
    rewritten(entries | change(entries))
    with pytest.raises(TabmillError, match=f"^m.tabmill: .*{message}"):
        tabmill.load("m.tabmill")


def test_any_changed_byte_or_cut_is_refused_or_harmless(entries):
    rewritten(entries)
    whole, expected = Path("m.tabmill").read_bytes(), tabmill.load("m.tabmill").predict(churn(3))
    refused = 0
    for place in np.random.default_rng(0).integers(len(whole), size=60):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :],
        ):
            Path("m.tabmill").write_bytes(damaged)
            try:
                model = tabmill.load("m.tabmill")
            except TabmillError:
                refused += 1
            else:
                assert model.predict(churn(3)).equals(expected)
    assert refused > 100


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM source, read_text('private.txt')",
        "SELECT * FROM source, glob('*')",
        "SELECT * FROM source, 'private.csv'",
        "FROM source); COPY (SELECT 1) TO 'made.csv'; FROM (FROM source",
    ],
)
@pytest.mark.parametrize("tracked", [True, False])
def test_its_sql_reaches_no_file(entries, sql, tracked):
    for file in ("private.txt", "private.csv"):
        Path(file).write_text("a\n1\n")
    manifest = json.loads(entries["manifest.json"])
    manifest["inputs"] |= {"sql": sql, "tracked_sql": sql if tracked else None}
    rewritten(entries | {"manifest.json": json.dumps(manifest)})
    with pytest.raises(TabmillError, match="the model's SQL: (Permission|Parser) Error"):
        tabmill.load("m.tabmill").predict(churn(3))
    assert not Path("made.csv").exists()


def test_a_model_of_more_than_a_thousand_columns():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 1100)))
    trained(frame.with_columns(churned=pl.int_range(60) % 2 == 0))
    assert tabmill.load("t", 1).predict(frame)["prediction"].count() == 60
