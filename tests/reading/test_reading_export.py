import csv

import polars as pl
import pytest

from tabmill.errors import TabmillError
from tabmill.write.files import export

FORMULAS = ["=1+1", "=A1", "@SUM(A1)", "+SUM(A1)", "-A1", "-2+3", "\t=A1", "\n=A1", "=\nA1"]
LABELS = ["+", "-", "-1", "+1", "-0.5", "-1e-05", "+/-", "--", "=", "<=50K", ">50K", "A+", "a@b.c"]


def exported(path, *batches):
    export(batches, path)
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text_and_labels_stay_unchanged(folder, dtype):
    rows = exported(folder / "out.csv", pl.DataFrame({"=x": FORMULAS + LABELS}, {"=x": dtype}))
    assert [cell for (cell,) in rows] == ["'=x", *(f"'{cell}" for cell in FORMULAS), *LABELS]


def test_batches_share_one_header(folder):
    batch = pl.DataFrame({"a": [-1.5], "b": [None]}, {"a": pl.Float64, "b": pl.String})
    rows = exported(folder / "out.csv", batch.clear(), batch, batch)
    assert rows == [["a", "b"], ["-1.5", ""], ["-1.5", ""]]


def test_parquet_needs_no_quoting(folder):
    batch = pl.DataFrame({"x": FORMULAS})
    export([batch, batch], folder / "out.parquet")
    assert pl.read_parquet("out.parquet")["x"].to_list() == FORMULAS * 2


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file_and_nothing_else(folder, name):
    def batches():
        yield pl.DataFrame({"x": [1]})
        raise TabmillError("midway")

    (folder / name).write_text("old")
    with pytest.raises(TabmillError, match="midway"):
        export(batches(), folder / name)
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_another_suffix_is_refused(folder):
    with pytest.raises(TabmillError, match=r"\.csv or \.parquet"):
        export([], folder / "out.xlsx")
