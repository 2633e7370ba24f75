"""What 0.3 stored opens whole. The fixture stands for a user's home: never remake it."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tables import ROOT, cli, run

import tabmill


@pytest.fixture(autouse=True)
def home(folder):
    with tarfile.open(ROOT / "tests/fixtures/format_2.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def test_each_version_predicts_as_it_did():
    expected = json.loads(Path("expected.json").read_text())
    assert len(expected) > 20
    for key, predictions in expected.items():
        name, number = key.split()
        found = tabmill.load(name, int(number)).predict(pl.read_csv("new.csv"))
        assert_frame_equal(found, pl.DataFrame(predictions), rel_tol=1e-6, check_dtypes=False)


def test_its_history_and_ledger_carry_on():
    assert [row["damage"] for row in cli("models", "churned", "--json")[1]] == [None] * 3
    assert run("dated").version == 1
