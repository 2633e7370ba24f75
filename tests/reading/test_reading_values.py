from datetime import date, datetime

import pytest

JANUARY = [date(2024, 1, 2), date(2024, 1, 15)]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "-2", "+3", " 4 ", "0"], "integer", [1, -2, 3, 4, 0]),
        (["9223372036854775807", "1"], "integer", [2**63 - 1, 1]),
        (["1,234", "12,34,567", "5"], "integer", [1234, 1234567, 5]),
        (["1 234", "1\u00a0234", "1'234"], "integer", [1234] * 3),
        (["1.234.567", "2.345"], "integer", [1234567, 2345]),
        (["-.18", "1e3", "2.", "\u22121.5", "7.25-"], "float", [-0.18, 1000, 2, -1.5, -7.25]),
        (["1,5", "1.234,25", "3"], "float", [1.5, 1234.25, 3]),
        (["3,995.383", "599.994"], "float", [3995.383, 599.994]),
        (["US$32,370.00", "(US$5.50)", " US$\t-   ", "-$2"], "float", [32370, -5.5, 0, -2]),
        (["12,50 €", "3 EUR"], "float", [12.5, 3]),
        (["12.5%", "3 %"], "float", [12.5, 3]),
        (["1", "NA", "N/A", "?", "-", "***", "", " "], "integer", [1] + [None] * 7),
        (["true", "FALSE", "True", "NA"], "boolean", [True, False, True, None]),
        (["2024-01-02", "?", "2024-01-15"], "date", [JANUARY[0], None, JANUARY[1]]),
        (["02/01/2024", "15/01/2024"], "date", JANUARY),
        (["1/2/2024", "1/15/2024"], "date", JANUARY),
        (["2024/01/02", "15.1.2024"], "date", JANUARY),
        (["2 Jan 2024", "January 15, 2024"], "date", JANUARY),
        (["2024-01-02 00:00:00", "2024-01-15 00:00:00"], "date", JANUARY),
        (["1/15/2024 1:30 PM"], "datetime", [datetime(2024, 1, 15, 13, 30)]),
        (
            ["2024-01-02T10:00:00Z", "2024-01-02T12:00:00+02:00"],
            "datetime",
            [datetime(2024, 1, 2, 10)] * 2,
        ),
    ],
)
def test_values_as_people_write_them(read_cells, cells, kind, values):
    result = read_cells(cells)
    assert (result.types["x"], result["x"], result.notes) == (kind, values, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "13"],
        ["9223372036854775808", "1"],
        ["F", "F", "F"],
        ["41_10_1", "41_10_2"],
        [*map(str, range(1, 30)), "0A", "0B"],
        ["18.00.00", "19.00.00"],
        ["Aa", "AA", "aa"],
        ["Baa", "BAA", "x7K", "X7k"],
        ["None", "NA", "Gravel", "?"],
    ],
)
def test_codes_and_levels_stay_as_written(read_cells, cells):
    assert read_cells(cells)["x"] == cells


def test_in_text_only_a_blank_is_missing(read_cells):
    assert read_cells(["none", "", "NA", " ", "Paved"])["x"] == ["none", None, "NA", None, "Paved"]


def test_an_empty_column_is_kept(read_cells):
    assert read_cells(["", ""])["x"] == [None, None]


def test_one_late_fraction_makes_a_float_column(read_cells):
    assert read_cells([*range(30_000), 1.5])["x"] == [*range(30_000), 1.5]


def test_stray_words_among_numbers_are_counted_and_shown(read_cells):
    result = read_cells([*range(30), "unknown", "\x1160", "unknown"])
    assert result["x"] == [*range(30), None, None, None]
    assert "no number in 3 cells" in result.notes
    assert '"unknown"' in result.notes
    assert r'"\x1160"' in result.notes
    assert not any(result.problems)


def test_an_impossible_date_is_a_stray(read_cells):
    result = read_cells(["2024-01-02", "2024-02-30", "2024-01-03", "2024-01-04"])
    assert result["x"][:2] == [date(2024, 1, 2), None]
    assert '"2024-02-30"' in result.notes


def test_spellings_of_a_word_are_merged_and_reported(read_cells):
    result = read_cells(["Yes", "yes ", "YES", "No", "No ", "Zoe\u0308", "Zoë"])
    assert result["x"] == ["Yes", "Yes", "Yes", "No", "No", "Zoë", "Zoë"]
    assert '"YES" as "Yes" (1)' in result.notes
    assert '"No " without the padding' in result.notes


def test_free_text_is_left_as_written(read_cells):
    cells = [f"word {n}" for n in range(3000)]
    cells[1] = cells[0].upper()
    assert read_cells(cells)["x"] == cells


def test_dates_that_fit_both_orders_wait_for_the_option(read_cells):
    cells = ["01/01/2024", "01/02/2024"]
    result = read_cells(cells)
    assert result["x"] == cells
    assert 'Column "x" stays text: "01/02/2024"' in result.notes
    assert "`dates: day_first`" in result.notes
    assert read_cells(cells, dates="day_first")["x"][1] == date(2024, 2, 1)
    assert read_cells(cells, dates="month_first")["x"][1] == date(2024, 1, 2)


def test_the_reading_of_a_two_digit_year_is_shown(read_cells):
    assert '"24-01-15" is read as 2015-01-24' in read_cells(["24-01-15"]).notes
    result = read_cells(["24-01-02", "24-01-15"], dates="year_first")
    assert (result["x"], result.notes) == (JANUARY, "")


def test_a_comma_that_fits_both_meanings_waits_for_the_option(read_cells):
    result = read_cells(["1,234", "2,345"], ";")
    assert result["x"] == ["1,234", "2,345"]
    assert '`decimal: ","`' in result.notes
    assert read_cells(["1,234"], ";", decimal=",")["x"] == [1.234]
    assert read_cells(["1,234"], ";", decimal=".")["x"] == [1234]


def test_a_point_that_may_group_thousands_is_pointed_out(read_cells):
    assert "could be thousands" in read_cells(["1.234"], ";").notes
    assert read_cells(["1.234"], ",").notes == ""


def test_one_column_settles_the_decimal_mark_for_the_others(read_text):
    result = read_text("a;b;c\n1.234;1,234;0,5\n")
    assert (result.columns, result.notes) == ({"a": [1234], "b": [1.234], "c": [0.5]}, "")


@pytest.mark.parametrize("cells", [["$5", "€6"], ["5%", "0.5"]])
def test_mixed_units_are_pointed_out(read_cells, cells):
    assert "mixes units" in read_cells(cells).notes


def test_the_missing_and_text_options(read_text):
    text = "a;b;c;zip\n-200;-200,0;n.k.;1010\n1;1,5;x;2020\n"
    result = read_text(text, missing=[-200, "n.k."], text="zip")
    assert list(result.columns.values()) == [[None, 1], [None, 1.5], [None, "x"], ["1010", "2020"]]
