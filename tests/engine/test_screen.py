import numpy as np
import polars as pl
import pytest
from sklearn import datasets
from tables import ROOT, churn, dataset

from tabmill.screen.leaks import screen
from tabmill.table.identifiers import looks_like_identifier

rng = np.random.default_rng(0)


def labels_of(column, data):
    return [str(column[int(np.argmax(data.y == k))]) for k in range(data.classes)]


def screened(frame, target):
    data = dataset(frame, target)
    return screen(frame.drop(target), data.y, labels_of(frame[target], data), frame.height)


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (pl.lit(None, pl.String), "empty"),
        (pl.lit(3), "constant"),
        (pl.int_range(pl.len()), "identifier"),
        (pl.col("churned").replace({"Yes": "left", "No": "active"}), "disguise"),
        ((pl.col("churned") == "Yes") * 10 + pl.col("noise") / 10, "disguise"),
        (pl.when(pl.col("churned") == "Yes").then(pl.col("noise").cast(pl.String)), "filled in"),
    ],
)
def test_excluded_from_classes(column, reason):
    found = screened(churn().sort("churned").with_columns(suspect=column), "churned")
    assert found.excluded.keys() == {"id", "suspect"}
    assert reason in found.excluded["suspect"]


@pytest.mark.parametrize(
    "disguise",
    [
        pl.col("spend") * 0.92,
        pl.col("spend").abs().log(),
        pl.col("spend") // 30,
        (pl.col("spend") // 50).cast(pl.String) + " band",
    ],
)
def test_a_function_of_a_numeric_target(disguise):
    frame = churn(target="spend").filter(pl.col("spend") > 0).drop("id")
    assert screened(frame.with_columns(suspect=disguise), "spend").excluded.keys() == {"suspect"}


def test_parts_that_add_or_multiply_to_the_target():
    a, b, c = rng.integers(1, 90, (3, 500))
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "near": a + b + rng.normal(0, 5, 500)})
    assert screened(frame.with_columns(y=a + b), "y").excluded == {
        "a": 'it sums to the target with "b"',
        "b": 'it sums to the target with "a"',
    }
    assert screened(frame.with_columns(y=a * c), "y").excluded.keys() == {"a", "c"}
    assert screened(frame.with_columns(y=2.0 * a + 3 * c), "y").excluded == {}


def test_titanics_boat_and_body():
    frame = pl.read_csv(ROOT / "data/titanic.csv", infer_schema=False).drop("name")
    assert screened(frame, "survived").excluded.keys() == {"boat", "body"}


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_wine]
)
def test_strong_features_are_kept(load):
    x, y = load(return_X_y=True)
    assert (
        screened(pl.DataFrame(x).with_columns(y=pl.Series(y).cast(pl.String)), "y").excluded == {}
    )


def test_last_months_balance_is_kept_and_flagged():
    last = rng.lognormal(8, 1, 2000)
    found = screened(pl.DataFrame({"last": last, "y": last * rng.normal(1, 0.02, 2000)}), "y")
    assert (found.excluded, found.strong) == ({}, ["last"])


def test_a_few_huge_balances_do_not_make_a_disguise():
    last = rng.lognormal(8, 2, 2000)
    found = screened(pl.DataFrame({"last": last, "y": last + rng.normal(0, 300, 2000)}), "y")
    assert (found.excluded, found.strong) == ({}, ["last"])


def test_parts_are_found_despite_zeros_and_a_few_wrong_totals():
    a, b, c = rng.integers(1, 90, (3, 500))
    a[:4] = 0
    frame = pl.DataFrame({"a": a, "b": b, "c": c})
    assert screened(frame.with_columns(y=a * b), "y").excluded.keys() == {"a", "b"}
    total = a + c + 100 * (np.arange(500) % 200 == 0)
    assert screened(frame.with_columns(y=total), "y").excluded.keys() == {"a", "c"}


def test_a_column_that_is_blank_for_just_one_class():
    frame = churn(target="tier").drop("id")
    frame = frame.with_columns(closed=pl.when(pl.col("tier") != "mid").then("noise"))
    assert screened(frame, "tier").excluded.keys() == {"closed"}


SPARSE = np.sort(np.random.default_rng(0).choice(9000, 900, replace=False))
SPREAD = np.random.default_rng(0).choice(200_000, 400, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("order", SPARSE, True),
        ("Unnamed: 0", SPREAD, True),
        ("row_id", SPREAD.astype(float), True),
        ("ticket", [f"T{n}" for n in SPREAD], True),
        ("market_index", SPREAD, False),
        ("mileage", [f"{n}km" for n in SPREAD], False),
        ("weight_no", SPREAD / 7, False),
    ],
)
def test_identifiers(name, values, expected):
    assert looks_like_identifier(pl.Series(name, values)) is expected
