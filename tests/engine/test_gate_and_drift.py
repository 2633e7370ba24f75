import numpy as np
import polars as pl
from tables import customers

from tabmill.evaluate.drift import drift
from tabmill.evaluate.scores import Scored
from tabmill.metrics import METRICS
from tabmill.promote.gate import Contest, compare, labels_in_doubt, qualifies
from tabmill.registry.policy import Gate

rng = np.random.default_rng(0)
Y, ERRORS = rng.normal(0, 3, 2000), rng.normal(size=2000)
RMSE = METRICS["rmse"]


def contest(challenger, rival):
    return Contest(Y, np.arange(2000), Scored(Y + challenger * ERRORS), Scored(Y + rival * ERRORS))


def test_a_tie_a_gain_and_a_slight_loss_pass_but_a_clear_loss_does_not():
    assert [compare(contest(e, 1), RMSE, Gate(), 0).promoted for e in (1, 0.9, 1.01, 1.05)] == [
        True,
        True,
        True,
        False,
    ]


def test_small_losses_cannot_add_up():
    error, debt = 1.0, 0.0
    for _ in range(30):
        if (verdict := compare(contest(error * 1.008, error), RMSE, Gate(), debt)).promoted:
            error, debt = error * 1.008, verdict.debt
    assert 1.01 < error <= 1.02
    assert "add up" in verdict.reason


def test_the_floor_follows_the_metrics_direction():
    assert qualifies(contest(1, 3), RMSE, Gate(floor=1.2), first=True).promoted
    assert "misses the floor" in qualifies(contest(1, 3), RMSE, Gate(floor=0.8), first=True).reason


def test_shuffled_labels_are_in_doubt_but_a_shift_in_level_is_not():
    assert labels_in_doubt(rng.permutation(Y), Y + ERRORS, 0.9)
    assert not labels_in_doubt(2 * Y + 50, Y + ERRORS, 0.9)
    assert not labels_in_doubt(rng.permutation(Y)[:30], (Y + ERRORS)[:30], 0.2)


def drifted(reference, batch):
    return drift(reference.get_columns(), batch.get_columns()).filter("drifted")["column"].to_list()


def test_few_false_alarms_on_batches_of_any_size():
    reference = customers(3000).drop("id")
    alarms = [
        drifted(reference, customers([5, 30, 200, 1000][seed % 4], seed).drop("id"))
        for seed in range(1, 101)
    ]
    assert sum(map(bool, alarms)) <= 5


def test_few_false_alarms_on_a_wide_batch():
    assert (
        drifted(
            pl.DataFrame(rng.normal(size=(1000, 300))), pl.DataFrame(rng.normal(size=(100, 300)))
        )
        == []
    )


def test_shifts_are_caught_and_named():
    reference, batch = customers(3000).drop("id"), customers(1000, 1).drop("id")
    assert drifted(reference, batch.with_columns(pl.col("noise") + 0.5)) == ["noise"]
    assert drifted(reference, batch.with_columns(pl.col("plan").replace("plus", "new"))) == ["plan"]
    assert drifted(reference, batch.with_columns(age=pl.when(pl.col("noise") > 0).then("age"))) == [
        "age"
    ]
