"""The reported score is what later rows show, and what serves is fit for use."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import churn, days, run, stage, trained, write

import tabmill

pytestmark = pytest.mark.usefixtures("folder")
Y = {"target": "y"}
FOREST = {"models": {"extra_trees": {"n_estimators": 30, "min_samples_leaf": 1}}}


def found(frame, name="t", **keys):
    write(frame.sample(fraction=1, shuffle=True, seed=0), name, **Y, **keys)
    split = stage("split", name)
    return split.time, split.group, split.recurring


def plain(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    return pl.DataFrame(x, list("abc")).with_columns(y=2 * pl.col("a") + rng.normal(size=rows))


STEP = pl.int_range(1200)
TREND = plain().with_columns(pl.col("y") + STEP / 100)
RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize(
    "clock",
    [
        days(1200),
        STEP // 40,
        2010 + STEP // 120,
        202001 + STEP // 600 * 100 + STEP // 50 % 12,
        STEP + 5000,
        1_700_000_000 + STEP * 977,
    ],
    ids=["dates", "periods", "years", "year-months", "row numbers", "seconds"],
)
def test_time_order_is_found_where_it_matters(clock):
    assert found(TREND.with_columns(z=clock))[0] == "z"
    assert found(plain().with_columns(z=clock), name="t", seed=1)[0] is None


def test_a_period_is_found_by_its_changing_rule():
    period = RANDOM.integers(12, size=1200)
    frame = plain().with_columns(
        z=period, y=pl.col("y") + pl.col("b") * (pl.Series(period) - 4).clip(0)
    )
    assert found(frame)[0] == "z"


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(RANDOM.integers(18, 80, 1200)),
        pl.Series(RANDOM.integers(1900, 2020, 1200)),
        pl.Series(RANDOM.integers(-9000, 12000, 1200)).cast(pl.Date),
    ],
    ids=["age", "year built", "date of birth"],
)
def test_a_strong_feature_is_no_clock(column):
    frame = plain().with_columns(z=column, y=pl.col("y") + column.rank() / 100)
    assert found(frame) == (None, None, None)


def test_nor_are_the_hours_of_a_day_or_the_numbers_of_a_sorted_file():
    assert (
        found(plain().with_columns(z=STEP % 24, y=pl.col("y") + 5 * (STEP % 24 / 7.6).sin()))[0]
        is None
    )
    assert found(plain().sort("y").with_columns(z=STEP), name="sorted")[0] is None


def test_the_summary_names_the_key_that_turns_it_off():
    frame = TREND.with_columns(z=days(1200))
    honest = trained(frame, **Y, **FOREST)
    assert any("`split: {time: false}`" in note for note in honest.notes)
    assert trained(None, split={"time": False}, **Y, **FOREST).test_score < 0.7 * honest.test_score


def test_what_serves_has_learned_the_latest_rows():
    frame = TREND.with_columns(z=days(1200))
    result = trained(frame[:1100], **Y, **FOREST)
    coming = tabmill.load("t").predict(frame[1100:])
    assert (
        (coming["prediction"] - frame["y"][1100:]) ** 2
    ).mean() ** 0.5 < 0.85 * result.test_score
    assert frame["y"][1100:].is_between(coming["lower"], coming["upper"]).mean() > 0.85
    assert run().version == 1


def test_the_order_of_arrival_under_slow_drift():
    def month(n):
        rows = plain(500, n)
        return rows.with_columns(y=pl.col("y") - 0.5 * n * (pl.col("a") - pl.col("b")))

    for n in range(1, 6):
        result = trained(pl.concat(map(month, range(n))), **Y)
    assert any("the order in which they arrived" in note for note in result.notes)
    live = (tabmill.load("t").predict(month(5))["prediction"] - month(5)["y"]).std()
    assert result.test_score > 0.85 * live
    assert run().version == result.version


def visits(entities, each, jitter, fixed):
    rng = np.random.default_rng(0)
    of = np.repeat(np.arange(entities), each)
    x = rng.normal(size=(entities, 3))[of] + jitter * rng.normal(size=(len(of), 3))
    y = rng.normal(size=entities)[of] * 2 + (not fixed) * rng.normal(size=len(of))
    return pl.DataFrame(x, list("abc")).with_columns(z=rng.permutation(entities)[of] * 7, y=y)


@pytest.mark.parametrize("kind", [pl.Int64, pl.String])
@pytest.mark.parametrize("shape", [(300, 4, 5, False), (250, 5, 0.2, True), (40, 40, 0.1, True)])
def test_entities_are_kept_together(shape, kind):
    frame = visits(*shape).with_columns(z=pl.format("k{}", "z") if kind == pl.String else "z")
    assert found(frame) == (None, "z", None)
    assert found(frame, split={"group": False}) == (None, None, None)


def test_entities_that_recur_get_a_score_for_new_ones_too():
    frame = visits(30, 60, 5, False).with_columns(z=pl.format("shop {}", "z"))
    result = trained(frame, **Y)
    assert result.test_score < 1.2
    assert stage("search").new_entity_score > 1.6
    assert any("For new ones" in note for note in result.notes)


@pytest.mark.parametrize("columns", ["a", "abc"])
def test_near_copies_stay_together(columns):
    rows = plain(400).select(*columns, "y")
    frame = pl.concat(rows.with_columns(pl.col(*columns) + 1e-6 * n) for n in range(3))
    assert trained(frame, **Y, **FOREST).test_score > 0.9


@pytest.mark.parametrize("later", [True, False])
def test_the_folds_mirror_a_test_file_in_time(later):
    frame = TREND.with_columns(z=days(1200))
    held = STEP >= 1000 if later else STEP % 6 == 0
    frame.filter(held).write_csv("held.csv")
    assert found(frame.filter(~held), split={"test": "held.csv"})[0] == ("z" if later else None)


@pytest.mark.parametrize("new", [True, False])
def test_and_in_its_entities(new):
    frame = visits(300, 4, 5, False)
    held = STEP >= 1000 if new else STEP % 6 == 0
    frame.filter(held).write_csv("held.csv")
    assert found(frame.filter(~held), split={"test": "held.csv"})[1] == ("z" if new else None)


NUMBER = pl.int_range(400).shuffle(0) // 3


@pytest.mark.parametrize(
    ("target", "column"),
    [
        ("churned", pl.format("{}-{}", NUMBER, pl.col("churned").str.to_lowercase())),
        ("churned", pl.format("{}{}", pl.col("churned").replace({"Yes": "Q", "No": "Z"}), NUMBER)),
        ("churned", pl.format("call {} went well, left: {}.", NUMBER, "churned")),
        ("tier", pl.format("moved to {} tier on day {}", "tier", NUMBER)),
        ("spend", pl.format("invoice {} for ${} sent", NUMBER, "spend")),
    ],
)
def test_a_target_spelled_inside_a_column_is_excluded(target, column):
    write(
        churn(target=target).with_columns(z=column, honest=pl.format("{} plan {}", "plan", NUMBER)),
        target=target,
    )
    assert stage("split").excluded.keys() == {"id", "z"}


@pytest.mark.parametrize(
    ("y", "low", "high"),
    [
        (pl.col("y").clip(0), 0, np.inf),
        (1 / (1 + (-pl.col("y")).exp()), 0, 1),
        (pl.col("y").round().clip(-2, 2), -2, 2),
    ],
)
def test_predictions_and_bounds_stay_within_what_the_target_can_be(y, low, high):
    trained(plain().with_columns(y=y), **Y)
    values = tabmill.load("t").predict(plain(300, 1)).to_numpy()
    assert (values.min(), min(high, values.max())) == (low, values.max())


def test_a_log_target_predicts_the_mean():
    frame = plain(4000).with_columns(
        (3 + pl.col("a") / 2 + (pl.col("y") - 2 * pl.col("a"))).exp().alias("y")
    )
    trained(frame, log_target=True, **Y)
    assert tabmill.load("t").predict(frame)["prediction"].sum() == pytest.approx(
        frame["y"].sum(), rel=0.05
    )


def test_a_drafted_contract_passes_long_tails_and_gains_later_columns():
    def ratios(seed):
        return plain(2000, seed).with_columns(ratio=pl.col("b") / pl.col("c"))

    trained(ratios(0)[:300], **Y)
    assert tabmill.load("t").predict(ratios(1))["prediction"].null_count() == 0
    trained(ratios(0).with_columns(size=pl.col("b").abs()), **Y)
    assert "size: float | None = pa.Field(nullable=True, ge=0" in Path("schemas/t.py").read_text()


@pytest.mark.filterwarnings("ignore:No prediction")
def test_a_column_in_other_units_is_not_scored_but_unusual_rows_are():
    trained(churn(1000))
    model, new = tabmill.load("t"), churn(2000, 1)
    for factor in (0.01, 12):
        assert (
            model.predict(new.with_columns(pl.col("age") * factor))["problem"]
            .str.contains("age: .* other units")
            .all()
        )
    for rows in (
        new.sort("age")[:15],
        new.sort("age")[-15:],
        new.sort(pl.col("noise").abs())[:200],
    ):
        assert model.predict(rows)["prediction"].null_count() == 0


def test_a_feature_made_from_the_other_rows_is_not_served_in_silence():
    frame = churn(600).with_columns(home=pl.int_range(600) // 3 * 11)
    sql = """SELECT id, age, plan, churned, age - avg(age) OVER () AS centred,
        max(noise) OVER (PARTITION BY home) AS at_home FROM source"""
    assert trained(frame, sql=sql).excluded.keys() == {"id", "centred"}
    with pytest.warns(UserWarning, match='"at_home" from the rows with the same "home"'):
        tabmill.load("t").predict(frame[:1])
