"""After any retraining, what serves is no worse on sound rows."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import churn, cli, days, stage, trained, write

import tabmill

pytestmark = pytest.mark.usefixtures("folder")
SPEND = {"target": "spend"}
MEMORIZES = {"models": {"extra_trees": {"n_estimators": 20, "min_samples_leaf": 1}}}
AGE, PLAN = pl.col("age"), pl.col("plan")


def rows(count, seed=0, target="spend"):
    return churn(count, seed, 10_000 * seed, target).drop("id")


def grown(*changes, target="spend"):
    return pl.concat([rows(900, 0, target), rows(400, 1, target).with_columns(changes)])


def first(target="spend", **keys):
    """A champion whose contract lets everything through, so that the gate alone decides."""
    Path("schemas").mkdir()
    Path("schemas/t.py").write_text("import pandera.polars as pa\nclass C(pa.DataFrameModel): ...")
    assert trained(rows(900, 0, target), target=target, **keys).promoted


@pytest.mark.parametrize(
    ("export", "evidence"),
    [
        (grown().with_columns(plan=pl.lit("plus")), '"plan" was rewritten'),
        (grown().with_columns(AGE.shuffle(0)), '"age" was rewritten'),
        (grown().with_columns(AGE * 12), '"age" was rewritten'),
        (grown().with_columns(pl.col("spend") * 1.6), '"spend" was rewritten'),
        (grown(pl.lit("basic").alias("plan")), '"plan" is "basic" in 100% of'),
        (grown(pl.when(pl.col("noise") > 0).then(AGE).alias("age")), '"age" is missing in'),
        (grown(AGE / 100), '"age" seems to be in other units'),
        (grown(PLAN + "x"), '"plan" holds mostly unknown values'),
        (grown(pl.col("spend") * 100), '"spend" seems to be in other units'),
        (grown(pl.col("spend") * (pl.col("noise") > 0)), '"spend" is 0.0 in'),
        (grown(pl.col("spend").shuffle(0)), "the labels are in doubt"),
        (rows(900)[:200], "it has 200 rows, and the champion had 900"),
        (grown().drop("age"), 'needs the column "age", which is gone'),
        (grown().with_columns(bill=pl.col("spend") + 6 * pl.col("noise")), 'new column "bill"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_export_is_held_with_its_evidence(export, evidence):
    first()
    found = trained(export, **SPEND)
    assert (found.champion, found.held) == (1, True)
    assert evidence in found.reason
    assert "`tabmill promote t 2` accepts it" in found.reason


def test_labels_that_have_not_come_yet():
    first("churned")
    late = pl.when(pl.col("noise") > 0.7).then("churned").otherwise(pl.lit("No"))
    assert "not labelled yet" in trained(grown(late, target="churned")).reason


def test_a_rewritten_column_among_rows_too_alike_to_tell_apart():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(6, size=(3000, 5)), list("bcdef")).with_columns(
        a=rng.integers(18, 80, 3000)
    )
    frame = frame.with_columns(
        churned=pl.col("a") / 10 + pl.col("b") + rng.logistic(size=3000) > 7.5
    )
    trained(frame)
    assert '"a" was rewritten' in trained(frame.with_columns(pl.col("a").shuffle(0))).reason


@pytest.mark.parametrize(
    "export",
    [
        grown(),
        grown()[300:],
        rows(900, 5),
        grown(pl.lit("north").alias("region")),
        grown().with_columns(pl.col("noise").shuffle(0)),
        pl.concat([rows(900), rows(900, 1).filter(plan="plus")]),
        grown().with_columns(height=pl.col("noise").shuffle(1)),
    ],
    ids=[
        "growth",
        "window",
        "all new",
        "unused stuck",
        "unused rewritten",
        "one plan",
        "new column",
    ],
)
def test_a_sound_export_is_not_held(export):
    first()
    assert not trained(export, **SPEND).held


@pytest.mark.parametrize("passing", [False, True])
def test_a_change_is_followed_once_the_next_export_bears_it_out(passing):
    def changed(seed):
        return rows(400, seed).with_columns(
            pl.col("spend") - 3.3 * (AGE - 40) + 30 * pl.col("noise")
        )

    first()
    once = trained(pl.concat([rows(900)[400:], changed(1)]), **SPEND)
    assert (once.promoted, once.held) == (False, False)
    twice = trained(
        pl.concat([rows(900)[800:], changed(1), rows(400, 2) if passing else changed(2)]), **SPEND
    )
    assert twice.promoted != passing


def test_growth_is_promoted():
    first()
    exports = [
        pl.concat([rows(900), *(rows(600, seed + 1) for seed in range(n))]) for n in range(1, 6)
    ]
    assert sum(trained(export, **SPEND).promoted for export in exports) >= 4


@pytest.mark.parametrize("mishap", ["lost ledger", "updated in place"])
def test_the_champion_is_not_scored_on_rows_that_it_learned(mishap):
    first(**MEMORIZES)
    export = pl.concat([rows(900), rows(100, 1)])
    if mishap == "lost ledger":
        shutil.rmtree(".tabmill/pipelines/t/splits")
    else:
        export = export.with_columns(pl.col("noise") + 0.001 * (pl.int_range(1000) % 3 == 0))
    assert trained(export, seed=3, **SPEND).promoted
    assert stage("champion").verdict.champion_score > 11  # The noise in the target is 12.


@pytest.mark.parametrize(
    ("models", "promoted"), [(MEMORIZES["models"], True), ({"tree": {"max_depth": 1}}, False)]
)
def test_nor_on_a_period_that_it_learned(models, promoted):
    frame = rows(900).with_columns(days(900))
    frame = frame.with_columns(
        pl.col("spend") + pl.Series(np.random.default_rng(0).normal(0, 12, 90).repeat(10))
    )
    assert trained(frame, split={"time": False}, **SPEND, **MEMORIZES).promoted
    assert trained(None, split={"time": "day"}, models=models, **SPEND).promoted == promoted


def test_a_tie_on_few_rows_is_no_promotion_and_no_interval_is_a_point():
    frame = churn(100).with_columns(
        churned=pl.when(AGE > 40).then(pl.lit("Yes")).otherwise(pl.lit("No"))
    )
    found = trained(frame, keep=["age"], models={"logistic": {"C": 100}})
    assert (found.promoted, found.test_score) == (True, 1)
    assert found.test_interval[0] < 0.9
    assert "too few to tell" in trained(None, keep=["age"], models={"logistic": {"C": 99}}).reason


def test_noise_is_seldom_promoted_on_few_rows():
    promoted = 0
    for seed in range(20):
        write(churn(150, seed).with_columns(pl.col("churned").shuffle(seed)), name=f"n{seed}")
        promoted += stage("champion", f"n{seed}").promoted
    assert promoted <= 3


def test_the_command_that_it_names_accepts_a_held_export():
    first()
    trained(grown().with_columns(AGE * 12), **SPEND)
    assert cli("promote", "t", 2)[0] == 0
    assert tabmill.load("t").version == 2
    assert not trained(None, **SPEND).held
