"""Files of several blocks, in which the first block gives the wrong idea."""

from datetime import date, datetime, timedelta

import pytest

from tabmill.errors import TabmillError
from tabmill.read import delimited, json_lines

NUMBERS = list(range(1, 201))
TABLE = "n,x\n" + "".join(f"r{n},{n}\n" for n in NUMBERS)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 900)
    monkeypatch.setattr(json_lines, "BLOCK_CELLS", 2)


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        ("7", "1.5", 7.0, 1.5),
        ("7", "1,5", 7.0, 1.5),
        ("7", "007", "7", "007"),
        ("7", "9" * 20, "7", "9" * 20),
        ("7", "oops", 7, None),
        ("1.234", "0,5", 1234.0, 0.5),
        ("", "5", None, 5),
        ("true", "maybe", "true", "maybe"),
        ("yes", "YES", "yes", "yes"),
        ("01/02/2024", "13/02/2024", date(2024, 2, 1), date(2024, 2, 13)),
        ("01/02/2024", "02/13/2024", date(2024, 1, 2), date(2024, 2, 13)),
        ("2024-01-02", "2024-01-02 10:30", datetime(2024, 1, 2), datetime(2024, 1, 2, 10, 30)),
        (
            "2024-01-02 00:00",
            "2024-01-02 10:30",
            datetime(2024, 1, 2),
            datetime(2024, 1, 2, 10, 30),
        ),
    ],
)
def test_one_late_cell_decides_for_the_whole_column(read_cells, early, late, first, last):
    result = read_cells([early] * 300 + [late])
    assert result.parts > 1
    assert result["x"] == [first] * 300 + [last]
    assert type(result["x"][-1]) is type(last)


def test_proof_is_found_among_too_many_values_to_keep(read_cells, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100_000)
    minutes = [datetime(2024, 2, 1) + timedelta(minutes=n) for n in range(9000)]
    minutes[4502] = datetime(2024, 2, 13)
    assert read_cells(f"{minute:%d/%m/%Y %H:%M}" for minute in minutes)["x"] == minutes

    cells = [f"{1 + n // 1000},{n % 1000:03}" for n in range(9000)]
    cells[4502] = "2,5"
    assert read_cells(cells, ";")["x"] == [float(cell.replace(",", ".")) for cell in cells]


@pytest.mark.parametrize("size", [7, 64, 333])
def test_line_breaks_in_cells_may_fall_across_blocks(read_cells, monkeypatch, size):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
    cells = [f"first {n}\n\nthird, {n}" for n in range(40)]
    result = read_cells(cells)
    assert result["x"] == cells
    assert result.lines == list(range(2, 122, 3))


def test_lines_are_numbered_through_the_file(read_text):
    text = "Title\n\n" + TABLE.replace("r100,", "\nr100,").replace("r190,190", "r190,190,x")
    result = read_text(text)
    assert result["x"] == NUMBERS
    assert result.lines == [*range(4, 103), *range(104, 205)]
    assert "blank: 1 row, line 103." in result.notes
    assert "Line 194 has 3 fields" in result.notes


@pytest.mark.parametrize("size", [500, *range(len(TABLE) - 10, len(TABLE) + 20, 6)])
def test_a_footer_is_found_wherever_a_block_ends(read_text, monkeypatch, size):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
    result = read_text(TABLE + "Total,20100\n\nSource: a survey\n")
    assert result["x"] == NUMBERS
    assert "totals: 1 row, line 202." in result.notes
    assert "footer: 1 row, line 204." in result.notes


def test_a_late_bad_byte_is_named_by_line(read_text):
    with pytest.raises(TabmillError, match="line 5002 is not utf-8"):
        read_text(b"a,b\n" + b"x,1\n" * 5000 + b"\xe9,2\n")


def test_json_may_bring_a_key_and_a_type_late(read_text):
    result = read_text('{"a": 1}\n' * 4 + '\n{"a": 1.5, "b": "x"}\n', name="t.jsonl")
    assert result.columns == {"a": [1, 1, 1, 1, 1.5], "b": [None] * 4 + ["x"]}
    assert result.lines == [1, 2, 3, 4, 6]


def test_a_file_to_score_may_change_a_format_late(read_cells):
    stored = read_cells(["1", "2"]).formats
    result = read_cells(["7"] * 200 + ["1.5"] + ["8"] * 200 + ["oops"], stored=stored)
    assert result["x"] == [7] * 200 + [1.5] + [8] * 200 + [None]
    assert [n for n, problem in enumerate(result.problems) if problem] == [401]
