"""The search finds what is planted, and nothing in noise."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from tables import dataset

from tabmill.families.view import RAW
from tabmill.fit.executors import open_executor
from tabmill.metrics import METRICS
from tabmill.model import codec
from tabmill.model.crosses import Crosses
from tabmill.model.formulas import Formula, Formulas
from tabmill.model.walking import operations
from tabmill.prepare.made import MadeFeatures
from tabmill.prepare.made.residuals import Residuals
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context
from tabmill.search.options import Training
from tabmill.search.run import search

A, B, C = map(pl.col, "abc")


def table(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.lognormal(size=(rows, 5)), list("abcde")).with_columns(
        desk=rng.integers(20, size=rows),
        floor=rng.integers(15, size=rows) * 37,
        town=pl.Series(rng.integers(25, size=rows)).cast(str),
    )


def made(frame, y):
    context = Context(np.asarray(y, float), 0, np.arange(len(y)))
    return Recipe((("made_features", MadeFeatures()),), RAW).fit(frame, context)


def words(prepared):
    return [
        name
        for _, own in prepared.preparation.describe()
        for name in own.to_dict().get("feature", [])
    ]


def test_a_ratio_is_found():
    frame = table()
    assert "a over b" in words(made(frame, frame.select((A / B).log().mul(3).sin()).to_series()))


def test_a_number_within_its_category_is_found():
    frame = table().with_columns(A.log() + 9 * pl.col("town").cast(int))
    y = frame.select(A - A.mean().over("town")).to_series()
    assert words(made(frame, y))[0] == "a minus mean a by town"


def test_a_cross_of_integer_codes_is_found_and_scores_new_rows():
    effects = np.random.default_rng(1).normal(size=(20, 15))
    frame, new = table(), table(500, 2)
    prepared = made(frame, effects[frame["desk"], frame["floor"] // 37])
    assert "target mean and count by desk with floor" in words(prepared)
    means = prepared.preparation.named(new).to_frame()["(desk with floor) mean 1"]
    assert np.corrcoef(means, effects[new["desk"], new["floor"] // 37])[0, 1] > 0.95
    strange = prepared.preparation.named(new.with_columns(desk=99)).to_frame()
    assert strange["(desk with floor) count"].unique().to_list() == [0]


def test_a_formula_that_has_no_value_is_missing():
    formulas = Formulas(["a", "b"], [], [Formula(0, "over", 1), Formula(2, "minus", 0)])
    frame = pl.DataFrame({"a": [6, 1, 0, None], "b": [2.0, 0, 0, 1]})
    assert formulas.apply(frame)["((a over b) minus a)"].to_list() == [-3, None, None, None]


def test_gains_are_the_squares_between_the_bins():
    rng = np.random.default_rng(0)
    feature, left = rng.integers(3, size=300), rng.normal(size=(300, 1))
    expected = sum(left[feature == k].sum() ** 2 / (np.sum(feature == k) + 5) for k in range(3))
    found = Residuals(left).gains(feature[None].astype(np.float32))
    assert found[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_noise_scores_a_half(seed):
    y = np.random.default_rng(seed + 9).random(2000) < 0.5
    data = dataset(table(2000, seed).with_columns(churned=y))
    training = Training(prepare=["made_features"], models={"boosting": {"n_estimators": 40}})
    with open_executor() as executor:
        assert search(data, training, METRICS["roc_auc"], executor).cv_score == pytest.approx(
            0.5, abs=0.04
        )


def test_auto_uses_them_and_serves_one_fit_of_each_member():
    def labelled(frame):
        odd = (pl.col("desk") * 7 + pl.col("floor")).hash(0) % 2 == 0
        return frame.with_columns(churned=odd ^ ((A / B).log().abs() < 0.1))

    with open_executor() as executor:
        found = search(dataset(labelled(table())), Training(), METRICS["roc_auc"], executor)
    assert [*operations(found.model, Crosses)]
    assert sum(len(part.members) for part in found.model.parts) == len(found.members)
    stored, new = codec.decode(codec.encode(found.model).__getitem__), labelled(table(1000, 5))
    auc = roc_auc_score(new["churned"], stored.predict(new)[:, 1])
    assert max(auc, 1 - auc) > 0.93
