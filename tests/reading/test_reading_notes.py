"""The codes and columns of notes, and the profile. Other tests hold the wording."""

import subprocess
import sys

import polars as pl
import pytest

from tabmill.read.layout import column_names, renaming_notes
from tabmill.read.profile import ColumnProfile, profile
from tabmill.table.formats import Format

ROWS = "a,1,10\nb,2,20\nc,3,30\nd,4,40\n"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Report\n\nk,x,y\n" + ROWS, "skipped_titles"),
        ("k,x,y\n,kg,cm\n" + ROWS, "skipped_units"),
        ("k,x,y\n" + ROWS + "\n" + ROWS, "skipped_blanks"),
        ("k,x,y\n" + ROWS + "k,x,y\n" + ROWS, "skipped_headers"),
        ("k,x,y\n" + ROWS + "Total,10,100\n", "skipped_totals"),
        ("k,x,y\n" + ROWS + "Source: the ledger\n", "skipped_footer"),
        ("k,x,y\n" + ROWS + "Total,10,100\n" + ROWS, "possible_totals"),
        ("k,x,y\n" + ROWS + "e,5\n" + ROWS, "too_few_fields"),
        ("k,x,y\n" + ROWS + "e,5,50,500\n" + ROWS, "too_many_fields"),
        ("k,x,y,\n" + ROWS.replace("\n", ",\n"), "empty_columns"),
        ("k,2023,2024\n" + ROWS, "doubtful_header"),
        ("x,y\n" + ROWS, "row_names"),
        (ROWS + ROWS, "no_header"),
    ],
)
def test_a_note_about_the_layout_has_no_column(read_text, text, code):
    assert read_text(text).codes == [(code, None)]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["1", "2", "oops", "3", "4"], "stray_cells"),
        (["$1", "€2"], "mixed_units"),
        (["1,234"], "ambiguous_decimal"),
        (["1.234"], "assumed_decimal"),
        (["01/02/2024"], "ambiguous_dates"),
        (["24-01-15"], "two_digit_years"),
        (["Yes", "Yes", "YES"], "merged_spellings"),
        (["red", "red "], "trimmed_padding"),
    ],
)
def test_a_note_about_values_names_their_column(read_cells, cells, code):
    assert read_cells(cells, ";").codes == [(code, "x")]


def test_an_invalid_value_in_a_file_to_score_names_its_column(read_text):
    stored = {"x": Format("integer"), "x: y": Format("integer")}
    result = read_text("X,x: y\n1,2\n3,oops\n4,5\n", stored=stored)
    assert result.codes == [
        ("recased_columns", "x"),
        ("stray_cells", "x: y"),
        ("invalid_value", "x: y"),
    ]


def test_a_note_about_one_file_of_several_keeps_its_column(read_path, tmp_path):
    (tmp_path / "1.csv").write_text("k,x,y\n" + ROWS)
    (tmp_path / "2.csv").write_text("k,x\ne,5\n")
    result = read_path(tmp_path / "*.csv")
    assert result.codes == [("absent_columns", "y")]
    assert result.notes.startswith("2.csv: ")


@pytest.mark.parametrize(
    ("name", "write"), [("t.csv", "csv"), ("t.jsonl", "ndjson"), ("t.parquet", "parquet")]
)
def test_a_renamed_column_is_noted_once_under_its_new_name(read_path, tmp_path, name, write):
    getattr(pl.DataFrame({"a": [1, 2], "a ": [3, 4]}), f"write_{write}")(tmp_path / name)
    assert read_path(tmp_path / name).codes == [("renamed_column", "a_2")]


def test_naming_a_blank_or_trimming_a_name_needs_no_note():
    assert column_names([" a ", ""]) == ["a", "column_2"]
    assert renaming_notes([" a ", ""]) == []


def test_a_profile_has_a_record_for_each_column(read_text):
    assert profile(read_text("n,day\n1,2024-01-02\n2,\n").table) == [
        ColumnProfile("n", "integer", 0, 2, 1, "1 to 2, median 1.5"),
        ColumnProfile("day", "date", 1, 1, "2024-01-02", "2024-01-02 to 2024-01-02"),
    ]


def test_importing_the_reader_loads_no_slow_library():
    code = "import sys, tabmill.read.reader; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "pyarrow", "fastexcel", "sklearn"} & set(loaded)
