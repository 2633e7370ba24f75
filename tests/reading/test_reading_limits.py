import gzip
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter

from tabmill import limits
from tabmill.errors import TabmillError

WIDE = [f"c{n}" for n in range(limits.COLUMNS + 1)]


def test_too_many_columns(read_text, read_path, folder, monkeypatch):
    message = "20,001 columns, and the limit is 20,000"
    with pytest.raises(TabmillError, match=message):
        read_text(",".join(WIDE))
    with pytest.raises(TabmillError, match=message):
        read_text(json.dumps(dict.fromkeys(WIDE, 1)), name="t.jsonl")
    with pytest.raises(TabmillError, match="2,000,001 columns"):
        read_text('"a,b"' + "," * 2_000_000)
    monkeypatch.setattr(limits, "COLUMNS", 1)
    pl.DataFrame({"a": [1], "b": [2]}).write_parquet("t.parquet")
    with pytest.raises(TabmillError, match="2 columns, and the limit is 1"):
        read_path(folder / "t.parquet")


@pytest.mark.parametrize("rows_before", [0, 2000])
def test_too_long_a_cell(read_text, rows_before):
    text = "a,b\n" + "x,1\n" * rows_before + "x" * (limits.CELL_CHARACTERS + 1) + ",2\n"
    with pytest.raises(TabmillError, match=f"line {rows_before + 2} is past the limit of 1,000,0"):
        read_text(text)


def test_a_cell_at_the_limit_is_read(read_cells):
    assert len(read_cells(["x" * limits.CELL_CHARACTERS])["x"][0]) == limits.CELL_CHARACTERS


@pytest.mark.parametrize(("name", "start"), [("t.csv", "a,b\n"), ("t.jsonl", '{"a": 1}\n')])
def test_too_long_a_line(read_text, name, start):
    with pytest.raises(TabmillError, match="a line is past the limit of 20,000,000"):
        read_text(start + "x" * limits.LINE_CHARACTERS, name=name)


@pytest.mark.parametrize(("name", "row"), [("t.csv.gz", b"a,b\n"), ("t.json.gz", b"[1] ")])
def test_a_gzip_file_that_expands_too_far(read_text, name, row):
    with pytest.raises(TabmillError, match="past the limit of 500 times its size"):
        read_text(gzip.compress(row * 3_000_000), name=name)


def test_a_workbook_that_expands_too_far(read_path, folder, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1001)
    with pytest.raises(TabmillError, match="past the limit of 1,000 bytes"):
        read_path(folder / "t.xlsx")


def test_a_sheet_with_a_far_corner(read_path, folder):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD4000", 1)
    with pytest.raises(TabmillError, match="past the limit of 50,000,000 cells"):
        read_path(folder / "t.xlsx")


def test_the_memory_setting(monkeypatch):
    assert limits.memory_bytes() == 2_000_000_000
    monkeypatch.setenv("TABMILL_MEMORY", "1.5gb")
    assert limits.memory_bytes() == 1_500_000_000
    monkeypatch.setenv("TABMILL_MEMORY", "lots")
    with pytest.raises(TabmillError, match="like 500MB or 8GB"):
        limits.memory_bytes()
