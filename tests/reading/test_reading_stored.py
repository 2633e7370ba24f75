"""Reading a file to score, with the formats decided in training."""

from datetime import date

import polars as pl
import pytest

from tabmill.table.formats import Format, plain_type

HEADER = "zip,kg,visits,day,smoker\n"
TRAINING = HEADER + "01234,60.5,1,13/02/2024,Yes\n99999,82,2,14/02/2024,No\n"
ROW = {"zip": ["12345"], "kg": [1.5], "visits": [3], "day": [date(2024, 2, 1)], "smoker": ["Yes"]}


@pytest.fixture(scope="module")
def score(read_text):
    stored = read_text(TRAINING).formats
    return lambda text: read_text(text, stored=stored)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "12345,1.5,3,01/02/2024,Yes\n",
        HEADER + "12345,1.5,3,2024-02-01,YES \n",
        HEADER + "12345,1.5,3.0,1 Feb 2024,yes\n",
        HEADER.upper() + "12345,1.5,3,01/02/2024,Yes\n",
        HEADER.replace(",", ";") + "12345;1,5;3;01.02.2024;Yes\n",
        "smoker,day,visits,kg,zip\nYes,01/02/2024,3,1.5,12345\n",
        "A,title,of,five,cells\n" + HEADER + "12345,1.5,3,01/02/2024,Yes\n\nSource: the clinic\n",
    ],
)
def test_one_row_reads_like_the_training_file(score, text):
    result = score(text)
    assert (result.columns, result.problems) == (ROW, [None])


def test_a_fraction_in_an_integer_column_is_not_rounded(score):
    result = score("visits,kg\n2.5,1\nmany,2\n3,3\n")
    assert result["visits"] == [2.5, None, 3]
    assert [bool(problem) for problem in result.problems] == [False, True, False]


def test_a_stray_word_is_a_problem_of_its_row(score):
    result = score("zip,kg\n1,heavy\n2,60\n3,NA\n")
    assert result["kg"] == [None, 60, None]
    assert result.problems == ['kg: "heavy" is not a valid float', None, None]


def test_strays_are_no_problem_where_training_had_them(read_cells):
    stored = read_cells([*range(20), "unknown"]).formats
    result = read_cells(["unknown"], stored=stored)
    assert (result["x"], result.problems) == ([None], [None])


@pytest.mark.parametrize(
    "rows",
    [
        "1,60,1,,Yes\n2,,,,\n",
        "1,60,1,,Yes\n2,61,2,,No\n,,,,Maybe\n",
        "1,60,1,,Yes\n2,61,2,,No\n3,62,3,,No\n,heavy,,,\n",
        "1,60,1,,Yes\n2,61,2,,No\n3,62,3,,No\ncut short\n",
        ",heavy,many,,Maybe\n2,61,2,,No\n3,62,3,,Yes\n",
        "1,1,1,,No\n2,2,2,,No\n3,3,3,,No\n4,4,4,,No\n10,10,10,,\n",
        "1,60,1,,Yes,extra\n",
    ],
)
def test_every_row_is_kept(score, rows):
    result = score(HEADER + rows)
    assert result.lines == list(range(2, 2 + rows.count("\n")))
    assert list(result.columns) == list(ROW)


def test_units_and_totals_are_still_not_rows(score):
    assert score("smoker,kg\n,(kg)\nYes,60\nNo,70\nTotal,130\n")["kg"] == [60, 70]


def test_one_column_is_not_split_at_its_own_punctuation(score):
    assert score("zip\na;b\nc;d\n").columns == {"zip": ["a;b", "c;d"]}


def test_a_file_without_a_header_is_read_as_in_training(read_text):
    stored = read_text("5,3,a\n4,9,a\n").formats
    assert read_text("0,1,b\n", stored=stored)["column_3"] == ["b"]


def test_a_doubtful_number_follows_training_unless_the_file_shows_otherwise(read_text, score):
    german = read_text("kg;visits\n60,5;1\n").formats
    assert read_text("kg;visits\n1,500;1.200\n", stored=german).columns == {
        "kg": [1.5],
        "visits": [1200],
    }
    assert read_text("kg,visits\n2.25,7\n", stored=german)["kg"] == [2.25]
    assert score("kg;visits\n1,500;2,5\n").columns == {"kg": [1.5], "visits": [2.5]}


def test_the_order_of_day_and_month_never_flips(score):
    result = score("zip,day\n1,01/02/2024\n2,01/13/2024\n")
    assert result["day"] == [date(2024, 2, 1), None]
    assert "looks month_first, but is read day_first" in result.notes


def test_an_order_that_training_never_saw_is_not_guessed(read_cells):
    stored = read_cells(["2024-01-02"]).formats
    result = read_cells(["01/02/2024"], stored=stored)
    assert result.problems == ['x: "01/02/2024" is not a valid date']
    assert "could be day first or month first" in result.notes
    assert read_cells(["01/02/2024", "13/02/2024"], stored=stored)["x"][0] == date(2024, 2, 1)


@pytest.mark.parametrize(
    ("format", "cells", "values"),
    [
        (Format("integer"), [7.0, None, float("nan")], [7, None, None]),
        (Format("text"), [7.0, None], ["7", None]),
        (Format("float", ","), [1.234], [1.234]),
        (Format("float", missing=["-200"]), [-200, 1], [None, 1.0]),
        (Format("date"), ["2024-02-01"], [date(2024, 2, 1)]),
    ],
)
def test_a_typed_column_reads_like_its_text(format, cells, values):
    found, unfit = format.read(plain_type(pl.Series(cells)))
    assert (found.to_list(), unfit) == (values, None)
