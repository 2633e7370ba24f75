"""Hard tables, contracts and SQL, from a file to a model."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tables import churn, days, run, stage, trained, write

import tabmill
from tabmill.errors import TabmillError

pytestmark = pytest.mark.usefixtures("folder")
CONTRACT = """
import pandera.polars as pa
import polars as pl

class Rows(pa.DataFrameModel):
    id: str = pa.Field(unique=True)
    age: float = pa.Field(ge=0, le=120, nullable=True)
    plan: str = pa.Field(isin=["basic", "plus", "premium"])

    @pa.dataframe_check
    def not_both_extreme(cls, data):
        return data.lazyframe.select(pl.col("noise") < 50)
"""


def contract(text=CONTRACT):
    Path("schemas").mkdir(exist_ok=True)
    Path("schemas/t.py").write_text(text)


def changed(frame, **cells):
    """The frame with some cells replaced, given as column=(row, value)."""
    return frame.with_columns(
        frame[name].clone().scatter(row, value) for name, (row, value) in cells.items()
    )


def test_test_rows_change_nothing_that_is_learned(folder, monkeypatch):
    predictions = []
    for place, held in [("a", churn(80, 1, 400)), ("b", churn(80, 2, 400).with_columns(age=90.0))]:
        (folder / place).mkdir()
        monkeypatch.chdir(folder / place)
        held.write_csv("held.csv")
        found = trained(churn(200), split={"test": "held.csv"}, models="auto", imbalance="smote")
        predictions.append((found.cv_score, tabmill.load("t", 1).predict(churn(50, 3)).rows()))
    assert predictions[0] == predictions[1]


@pytest.mark.parametrize("sql", [None, "SELECT * FROM source"])
def test_awkward_names_train_and_score_as_themselves(sql):
    names = [
        "a,b",
        "x[0]",
        "default",
        "年齢",
        "foo",
        "Foo",
        '<script>"q"',
        "$x$",
        "class",
        "1st",
        "a\\b",
    ]
    rng = np.random.default_rng(0)
    frame = churn(200).with_columns(pl.Series(name, rng.normal(size=200)) for name in names)
    frame = frame.with_columns(pl.col("churned").replace({"Yes": "<b>$y$", "No": "'n"}))
    found = trained(frame, sql=sql)
    assert set(names) <= set(stage("split").features)
    assert tabmill.load("t").predict(frame).columns == [
        "prediction",
        "probability_'n",
        "probability_<b>$y$",
    ]
    page = Path(found.report).read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_empty_columns_and_missing_targets_are_counted():
    frame = churn(200).with_columns(empty=None, once=pl.when(pl.int_range(200) < 3).then("noise"))
    found = trained(changed(frame, churned=([3, 4], None)), models="auto")
    assert found.excluded["empty"] == "it is empty"
    assert found.rows["rejected"] == 2
    assert found.rows["train"] + found.rows["test"] == 198


@pytest.mark.parametrize("models", ["auto", {"logistic": {}, "knn": {}}], ids=str)
def test_classes_of_five_four_and_one(models):
    frame = churn(10).with_columns(churned=pl.Series(list("aaaaabbbbc")))
    assert any('"c" has only 1 row' in note for note in trained(frame, models=models).notes)
    assert "probability_c" in tabmill.load("t", 1).predict(frame).columns


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (churn().with_columns(churned=pl.lit("No")), "only one class"),
        (churn(3), "3 usable rows"),
        (churn().clear(), "no rows"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(TabmillError, match=message):
        trained(frame)


@pytest.mark.parametrize(
    ("yes", "no", "keys", "positive"),
    [
        ("Yes", "No", {}, "Yes"),
        ("TRUE", "FALSE", {}, "TRUE"),
        ("1", "-1", {}, "1"),
        ("2", "1", {}, "1"),
        ("Yes", "No", {"positive": "No"}, "No"),
    ],
)
def test_labels_and_the_positive_class(yes, no, keys, positive):
    frame = churn(200).with_columns(
        churned=pl.when(pl.col("age") + 9 * pl.col("noise") > 35)
        .then(pl.lit(yes))
        .otherwise(pl.lit(no))
    )
    assert trained(frame, **keys).positive == positive
    assert set(tabmill.load("t").predict(frame)["prediction"].cast(pl.String)) == {yes, no}


def test_keep_overrules_the_leak_screen():
    write(churn().with_columns(status=pl.col("churned") == "Yes"))
    assert "status" in stage("split").excluded
    write(keep="status")
    assert "status" in stage("split").features


def test_rejected_rows_are_listed_with_line_column_value_and_rule():
    contract()
    frame = changed(
        churn(), age=([0, 9], [-4.0, None]), plan=(1, "gold"), id=(3, "C000002"), noise=(5, 99.0)
    )
    write(frame)
    result = stage("validated")
    assert result.rows == 396
    assert pl.read_csv(result.rejects_file).drop("file").rows() == [
        (2, "age", "-4", "greater_than_or_equal_to(0)"),
        (3, "plan", "gold", "isin(['basic', 'plus', 'premium'])"),
        (5, "id", "C000002", "is unique"),
        (7, "", None, "not_both_extreme"),
    ]


def test_uniqueness_holds_across_batches():
    contract()
    churn(100).write_csv("a.csv")
    churn(100, 1, first_id=98).write_csv("b.csv")
    write(source="*.csv")
    assert stage("validated").rejected == 2


def test_a_drafted_contract_passes_next_months_rows():
    write(churn())
    stage("validated")
    write(changed(churn(3000, 1), plan=(0, "gold"), age=(1, None)).with_columns(new=1))
    result = stage("validated")
    assert result.rejected == 0
    assert '"new"' in result.notes[0].message


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.drop("age"), 'no column "age"'),
        (lambda f: f.with_columns(pl.col("age") * 100), "age less_than"),
        (lambda f: f.with_columns(age=None), '"age" is missing in 100%'),
        (lambda f: f.with_columns(age="plan"), "age is of type"),
        (lambda f: f.with_columns(plan="region"), '"plan" holds none of its usual values'),
    ],
)
def test_a_drafted_contract_stops_a_broken_export_and_publishes_nothing(damage, message, folder):
    write(churn())
    before = stage("validated").folder
    write(damage(churn()))
    with pytest.raises(TabmillError, match=message):
        stage("model")
    assert list(before.parent.iterdir()) == [before]


def test_a_join_keeps_the_scored_files_order_and_reads_lookups_afresh():
    frame = churn(300)
    frame.drop("age").write_csv("main.csv")
    frame.select("id", "age").reverse().write_csv("ages.csv")
    sql = (
        "WITH j AS (SELECT p.plan, p.churned, a.age FROM ages a JOIN people p USING (id)) SELECT "
        "age, plan, churned FROM j ORDER BY age"
    )
    write(source={"people": "main.csv", "ages": "ages.csv"}, sql=sql)
    assert run().test_score > 0.75
    pl.DataFrame({"id": ["old", "young"], "age": [70, 15]}).write_csv("ages.csv")
    with pytest.warns(UserWarning, match="No prediction for 1 row"):
        found = tabmill.load("t").predict(
            pl.DataFrame({"id": ["old", "nobody", "young"], "plan": "plus"})
        )
    assert found["prediction"].to_list() == ["Yes", None, "No"]
    assert "leaves this row out" in found["problem"][1]


def test_sql_that_aggregates_a_joined_table_still_traces_rows():
    frame = churn(200)
    pl.concat([frame, frame]).select("id", "age").write_csv("visits.csv")
    sql = (
        "SELECT s.id, s.churned, avg(v.age) AS mean_age FROM source s JOIN visits v USING (id) "
        "GROUP BY ALL"
    )
    write(frame.drop("age"), source={"source": "t.csv", "visits": "visits.csv"}, sql=sql, key="id")
    run()
    assert (
        tabmill.load("t").predict(frame.reverse().select("id"))["id"].equals(frame["id"].reverse())
    )


def test_the_sql_is_tried_on_a_sample():
    sql = """SELECT *, avg((churned = 'Yes')::INT) OVER (PARTITION BY plan) AS rate,
        age - avg(age) OVER () AS centred FROM source"""
    found = trained(churn(), sql=sql)
    assert found.excluded["rate"] == "the SQL computes it from the target"
    assert '"centred" changes with the other rows' in found.warnings[0]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM source WHERE churned IS NOT NULL", "Move that filter to `where`"),
        ("SELECT agee FROM source", "agee"),
        ("SELEC 1", "syntax error"),
        ("DROP TABLE source", "one SELECT"),
        ("SELECT DISTINCT plan, churned FROM source", "needs a `key`"),
        ("WITH once AS (SELECT DISTINCT * FROM source) SELECT * FROM once", "needs a `key`"),
        (
            "FROM (SELECT DISTINCT * FROM source) QUALIFY count(*) OVER (PARTITION BY id) = 1",
            "needs a `key`",
        ),
        ("SELECT * FROM source UNION SELECT * FROM source WHERE age > 50", "needs a `key`"),
    ],
)
def test_sql_refusals_name_the_file(sql, message):
    with pytest.raises(TabmillError, match=f"(?s)sql/t.sql: .*{message}"):
        trained(churn(), sql=sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a.* FROM source a JOIN (SELECT DISTINCT plan FROM source) b USING (plan)",
        "SELECT * FROM source QUALIFY count(*) OVER (PARTITION BY id) = 1",
        "SELECT * FROM source QUALIFY row_number() OVER (PARTITION BY id ORDER BY age) = 1",
    ],
)
def test_lookups_and_filters_on_copies_leave_rows_traceable(sql):
    trained(churn(), sql=sql)
    found, rows = tabmill.load("t"), churn(7)
    one_by_one = pl.concat(found.predict(row) for row in rows.iter_slices(1))
    assert_frame_equal(found.predict(rows), one_by_one)


def test_distinct_merges_copies_that_a_sample_would_miss():
    rows = churn(10_000).with_row_index("number")
    sql = "WITH once AS (SELECT DISTINCT * FROM source) SELECT * FROM once"
    found = trained(pl.concat([rows, rows[1]]), sql=sql, key="number")
    assert found.rows["train"] + found.rows["test"] == 10_000


def test_a_target_made_in_sql_needs_no_label_to_score():
    found = trained(churn(), sql="SELECT *, churned = 'Yes' AS gone FROM source", target="gone")
    assert "churned" in found.excluded
    assert tabmill.load("t").predict(churn(5).drop("churned"))["prediction"].dtype == pl.Boolean


def test_where_filters_training_rows_only():
    found = trained(churn(), where="age > 30")
    assert found.rows["train"] + found.rows["test"] == (churn()["age"] > 30).sum()
    assert tabmill.load("t").predict(churn())["prediction"].null_count() == 0


def test_sgd_learns_from_rows_beyond_the_memory_limit(monkeypatch):
    monkeypatch.setenv("TABMILL_MEMORY", "4MB")
    found = trained(churn(10_000), models={"sgd": {"alpha": 0.01}})
    assert any("learned from all 8,000" in note for note in found.notes)
    assert found.test_score > 0.8


def test_curves_tell_underfit_overfit_and_generalizes():
    frame = churn(400, target="spend")
    for models, verdict in [
        ({"dummy": {}}, "underfit"),
        ({"knn": {"n_neighbors": 1}}, "overfit"),
        ({"linear": {}}, "generalizes"),
    ]:
        write(frame, target="spend", models=models, learning_curve=True)
        assert stage("learning_curve").verdict == verdict


def test_scoring_needs_no_column_that_the_sql_only_excludes_and_notes_a_missing_key():
    trained(churn(), sql="SELECT * EXCLUDE (noise) FROM source", key="id")
    with pytest.warns(UserWarning, match='has no key "id"'):
        assert tabmill.load("t").predict(churn(3).drop("noise", "id")).height == 3


def test_a_wide_table_trains():
    x = np.random.default_rng(0).normal(size=(120, 300))
    frame = pl.DataFrame(x, [f"f{i}" for i in range(300)], orient="row")
    trained(frame.with_columns(churned=pl.col("f250") > 0), models={"tree": {"max_depth": 1}})
    assert stage("evaluation").importance["column"][0] == "f250"


@pytest.mark.parametrize(
    "save",
    [
        lambda f: f.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y"),
        lambda f: "Export\n\n" + f.write_csv(separator="\t", date_format="%d %b %Y") + "\n\n",
        lambda f: f.write_csv(line_terminator="\r\n").replace("plus", "PLUS ", 9),
    ],
)
def test_another_dialect_is_the_same_table(save):
    frame = churn(300).with_columns(days(300))
    first = trained(frame)
    Path("t.csv").write_bytes(save(frame).encode())
    assert (run().version, run().test_score) == (1, first.test_score)


def test_a_category_of_a_thousand_levels_becomes_a_few_columns():
    shop = np.random.default_rng(0).integers(1000, size=6000)
    frame = pl.DataFrame({"shop": [f"s{i}" for i in shop], "churned": shop % 2 == 0})
    frame = frame.with_columns(noise=np.random.default_rng(1).random(6000))
    found = trained(frame, split={"group": False})
    assert stage("features").columns == 3
    assert found.test_score > 0.95


def test_too_many_classes_are_refused():
    with pytest.raises(TabmillError, match="The limit is 500"):
        trained(churn(3000).with_columns(churned=pl.format("c{}", pl.int_range(3000) % 600)))


def test_a_leak_is_found_in_sql_that_makes_several_rows_of_one():
    sql = """SELECT *, avg(spend) OVER (PARTITION BY round(noise, 2)) AS mean
        FROM source CROSS JOIN (VALUES (1), (2)) copies(k)"""
    found = trained(churn(target="spend"), target="spend", sql=sql)
    assert found.excluded["mean"] == "the SQL computes it from the target"


def test_sql_that_repeats_a_column_name_still_traces_rows():
    plans = "(VALUES ('basic', 10), ('plus', 20), ('premium', 40)) b(plan, fee)"
    trained(churn(), sql=f"FROM source a JOIN {plans} ON a.plan = b.plan")
    assert tabmill.load("t").predict(churn(9, 1))["prediction"].count() == 9


def test_the_time_column_is_no_leak_for_a_target_that_only_grows():
    frame = churn(target="spend").with_columns(pl.col("spend").abs().cum_sum(), days(400))
    assert "day" not in trained(frame, target="spend", split={"time": "day"}).excluded


def test_a_column_named_like_a_type_or_a_date_part_is_kept():
    frame = churn().rename({"age": "day day", "noise": "int"}).with_columns(days(400))
    assert trained(frame.with_columns(id=pl.int_range(400))).test_score > 0.8


def test_amounts_in_an_unknown_unit_are_counted_in_training_and_scoring():
    frame = churn().with_columns(age=pl.format("{}k", "age"))
    frame = frame.with_columns(frame["age"].scatter([0, 1, 2], ["0.04M", "40 heads", "40 heads"]))
    frame[100:].write_csv("held.csv")
    said = 'Column "age": no known unit in 2 cells, read as missing: "40 heads".'
    assert said in trained(frame, split={"test": "held.csv"}).notes
    rows = pl.concat([frame[:1]] * 3).with_columns(age=pl.Series(["0.04M", "40k", "40 heads"]))
    with pytest.warns(UserWarning, match="no known unit in 1 cell"):
        million, thousand, _ = tabmill.load("t").predict(rows)["probability_Yes"]
    assert million == pytest.approx(thousand)


def test_infinities_in_a_typed_file_are_counted():
    churn().with_columns(churn()["noise"].scatter([3, 4], float("inf"))).write_parquet("t.parquet")
    assert any("no number in 2 cells" in n for n in trained(None, source="t.parquet").notes)
