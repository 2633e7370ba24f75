"""Rule 3: a row that was trained on never becomes a test row."""

import numpy as np
import polars as pl
import pytest
from tables import churn, days, stage, write

from tabmill.errors import TabmillError

pytestmark = pytest.mark.usefixtures("folder")


def sides(frame, **keys):
    write(frame, **keys)
    folder = stage("split").folder
    return [pl.read_parquet(folder / f"{side}.parquet") for side in ("train", "test")]


def test_the_split_is_stratified_and_seeded():
    frame = churn(500)
    train, test = sides(frame)
    assert (train.height, test.height) == (400, 100)
    assert (test["churned"] == "Yes").mean() == pytest.approx(
        (frame["churned"] == "Yes").mean(), abs=0.01
    )
    assert sides(frame)[1].equals(test)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.sample(fraction=1, shuffle=True, seed=1),
        lambda f: f.with_columns(extra=pl.col("age") % 3),
        lambda f: f.drop("region"),
        lambda f: f.with_columns(pl.col("noise") * 2.5),
        lambda f: f.with_columns(pl.col("churned").shuffle(0)),
        lambda f: f.tail(500),
    ],
    ids=["shuffled", "new column", "lost column", "rewritten column", "relabelled", "rolling"],
)
def test_rows_keep_their_side_as_the_table_grows_and_changes(change, folder):
    first = churn(400)
    train, test = sides(first)
    (folder / "schemas/t.py").unlink()
    train_now, test_now = sides(change(pl.concat([first, churn(300, 1, 400)])))
    assert not set(train["id"]) & set(test_now["id"])
    assert len(set(test["id"]) & set(train_now["id"])) <= 4  # Lookalikes of training rows.
    assert test_now.height / (train_now.height + test_now.height) == pytest.approx(0.2, abs=0.02)


def test_rows_that_vanish_and_return_keep_their_side():
    whole = churn(400)
    train, _ = sides(whole)
    sides(whole.head(100))
    assert set(sides(whole)[0]["id"]) == set(train["id"])


def test_a_key_keeps_its_side_when_its_values_change():
    train, _ = sides(churn(400), key="id")
    assert set(sides(churn(400, seed=5), key="id")[0]["id"]) == set(train["id"])


def test_copies_share_a_side_and_a_unit():
    frame = churn(200)
    train, test = sides(pl.concat([frame, frame.with_columns(id="X" + pl.col("id"))]))
    assert train.join(test, on=["age", "noise"]).is_empty()
    assert train["__unit__"].n_unique() == train.height // 2


def test_natural_repeats_are_not_copies():
    train, test = sides(churn(400).select("plan", "region", "churned"))
    assert test.height == 80
    assert train["__unit__"].n_unique() == 320


def test_groups_share_a_side_and_are_no_feature():
    frame = churn(400).with_columns(shop=pl.int_range(400) % 40)
    train, test = sides(frame, split={"group": "shop"})
    assert not set(train["shop"]) & set(test["shop"])
    assert test["shop"].n_unique() == 8
    assert "shop" not in stage("split").features


def test_a_time_split_moves_forward():
    frame = churn(600).with_columns(days(600))
    train, test = sides(frame.head(400), split={"time": "day"})
    assert train["day"].max() < test["day"].min()
    train_now, test_now = sides(frame, split={"time": "day"})
    assert set(test["id"]) <= set(train_now["id"])
    assert train_now["day"].max() < test_now["day"].min()
    with pytest.raises(TabmillError, match="each was trained on before"):
        sides(frame.head(400), split={"time": "day"})


def test_a_test_file_is_the_whole_test_set():
    churn(90, 1, 400).write_csv("held.csv")
    assert [side.height for side in sides(churn(400), split={"test": "held.csv"})] == [400, 90]


def test_a_sample_keeps_a_rare_class(monkeypatch):
    monkeypatch.setenv("TABMILL_MEMORY", "4MB")
    frame = churn(20_000).with_columns(churned=pl.int_range(20_000) % 400 == 0)
    train, _ = sides(frame)
    assert train.height < 2500
    assert train["churned"].sum() == 40
    assert any("seeded sample" in note.message for note in stage("split").notes)


def noise(rows, **columns):
    rng = np.random.default_rng(0)
    made = {name: draw(rng, rows) for name, draw in columns.items()}
    return pl.DataFrame(made | {"churned": rng.normal(size=rows)})


def floats(rng, rows):
    return rng.normal(size=rows)


def digits(rng, rows):
    return rng.integers(10, size=rows)


def blanked(frame):
    return frame.with_columns(b=pl.when(pl.int_range(pl.len()) % 5 > 1).then("b"))


MEASURED = noise(500, a=floats, b=floats)
NAMED = MEASURED.with_row_index("customer_id")
CODED = noise(2000, a=digits, b=digits, c=digits, d=digits)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (CODED.with_row_index(), CODED.sort("b").with_row_index()),
        (MEASURED[:300], MEASURED.with_columns(pl.col("a", "b").round(5))),
        (blanked(MEASURED[:300]), MEASURED),
        (NAMED[:300], NAMED.with_columns(a=pl.when(pl.int_range(500) % 5 > 1).then("a"))),
    ],
    ids=["sorted and renumbered", "rounded", "blanks filled in", "updated in place"],
)
def test_a_trained_row_is_known_in_a_new_export(first, second, folder):
    train, _ = sides(first)
    (folder / "schemas/t.py").unlink()
    _, test = sides(second)
    assert not set(train["churned"]) & set(test["churned"])
    assert test.height == pytest.approx(0.2 * second.height, rel=0.1)


def test_a_row_number_does_not_tie_new_rows_to_old_ones():
    sides(churn(400).drop("id").with_row_index().with_columns(days(400)), split={"time": "day"})
    fresh = churn(200, 1).drop("id").with_row_index().with_columns(days(200))
    assert sides(fresh, split={"time": "day"})[1].height == 40


@pytest.mark.parametrize(("rows", "columns", "times"), [(500, 6, 2), (300, 12, 12)])
def test_an_export_appended_to_itself_is_copies(rows, columns, times):
    answers = np.random.default_rng(0).integers(5, size=(rows, columns + 1))
    frame = pl.DataFrame(answers[:, 1:]).with_columns(churned=answers[:, 0] > 1)
    train, test = sides(pl.concat([frame] * times))
    assert train.join(test, on=frame.columns).is_empty()


def test_a_category_is_refused_as_a_key_before_any_row_is_dealt():
    with pytest.raises(TabmillError, match='key "plan" has only 3 different values'):
        sides(churn(400), key="plan")
    assert sides(churn(400), key="id")[1].height == 80
