import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pytest
import xlsxwriter

from tabmill.cli import main
from tabmill.errors import TabmillError

TABLE = {"n": [1, 2], "kg": [1.234, None], "zip": ["007", "12"], "day": [date(2024, 1, 2)] * 2}
FRAME = pl.DataFrame(TABLE)
ROWS = [FRAME.columns, *FRAME.rows()]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def sqlite_file(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE t (n INTEGER PRIMARY KEY AUTOINCREMENT, kg, zip, day)")
        rows = FRAME.cast({"day": pl.String}).rows()
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)


def duckdb_file(path):
    with duckdb.connect(path) as database:
        database.from_arrow(FRAME.to_arrow()).create("t")


WRITERS = {
    "t.tsv": lambda path: FRAME.write_csv(path, separator="\t"),
    "t.CSV.GZ": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "t [1].parquet": FRAME.write_parquet,
    "t.jsonl": FRAME.write_ndjson,
    "t.jsonl.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_ndjson().encode())),
    "array.json": FRAME.write_json,
    "indented.json": lambda p: p.write_text(json.dumps(FRAME.to_dicts(), default=str, indent=2)),
    "t.xlsx": lambda path: workbook(path, data=ROWS),
    "t.sqlite": sqlite_file,
    "t.duckdb": duckdb_file,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_file_gives_the_same_table(read_path, folder, name):
    WRITERS[name](folder / name)
    result = read_path(folder / name)
    assert result.columns == TABLE
    assert list(result.types.values()) == ["integer", "float", "text", "date"]


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "t.tsv"])
def test_a_file_that_was_cut_short_is_refused_by_name(read_path, folder, name):
    path = folder / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(TabmillError) as error:
        read_path(path)
    assert str(error.value).startswith(f"{path}: ")


def test_parquet_types_become_plain_ones(read_path, folder):
    columns = {
        "small": pl.Series([1], dtype=pl.UInt8),
        "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
        "money": [Decimal("1.50")],
        "level": pl.Series(["a"], dtype=pl.Categorical),
        "moment": pl.Series([datetime(2024, 1, 2, 10, tzinfo=UTC)]).dt.convert_time_zone("CET"),
        "wait": [timedelta(minutes=1)],
        "tags": [[1, 2]],
        "nothing": [None],
    }
    pl.DataFrame(columns).write_parquet("t.parquet")
    values = [value for (value,) in read_path(folder / "t.parquet").columns.values()]
    assert values == [1, str(2**64 - 1), 1.5, "a", datetime(2024, 1, 2, 10), 60, "[1, 2]", None]


def test_json_keeps_every_key_and_digit(read_text):
    text = '{"a": 1, "A": 12345678901234567890123, "b": {"c": [true]}, "é": 0.1234567890123456}'
    result = read_text(text.encode("latin-1"), name="t.jsonl", encoding="latin-1")
    assert result.columns == {
        "a": [1],
        "A": ["12345678901234567890123"],
        "b": ['{"c":[true]}'],
        "é": [0.1234567890123456],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a":\n', "line 2 is not valid JSON"),
        ('{"a": 1}\n[2]\n', "row 2 is not a JSON object"),
        ("[" * 100_000, "line 1 is not valid JSON"),
        ("", "is empty"),
    ],
    ids=["broken", "list", "deep", "empty"],
)
def test_bad_json_is_refused_by_line(read_text, text, message):
    with pytest.raises(TabmillError, match=message):
        read_text(text, name="t.jsonl")


def test_a_sheet_has_titles_and_footers_like_a_file(read_path, folder):
    rows = [["Report"], [], *ROWS, ["Total", 1.234], [], ["Source: a survey"]]
    result = read_path(workbook(folder / "t.xlsx", data=rows))
    assert (result.columns, result.lines) == (TABLE, [4, 5])


def test_a_sheet_keeps_its_numbers_whatever_its_text_says(read_path, folder):
    rows = [["a", "b", "c", "d"], [1.234, "0,5", 1.2345678901234e-07, "12.000"]]
    path = workbook(folder / "t.xlsx", data=rows)
    expected = {"a": [1.234], "b": [0.5], "c": [1.2345678901234e-07], "d": [12000]}
    assert read_path(path).columns == read_path(path, decimal=",").columns == expected


def test_the_first_sheet_with_a_table_is_read_unless_one_is_named(read_path, folder):
    path = workbook(folder / "t.xlsx", cover=[["Read me"]], blank=[], data=ROWS, more=[["x"], [5]])
    result = read_path(path)
    assert result.columns == TABLE
    assert 'Read the sheet "data"' in result.notes
    assert read_path(path, sheet="more").columns == {"x": [5]}
    with pytest.raises(TabmillError, match='Did you mean "data"'):
        read_path(path, sheet="Data")
    with pytest.raises(TabmillError, match="is empty"):
        read_path(path, sheet="blank")


@pytest.mark.parametrize("name", ["t.sqlite", "t.duckdb"])
def test_a_database_takes_a_table_or_a_query_and_is_never_changed(read_path, folder, name):
    path = folder / name
    WRITERS[name](path)
    before = path.read_bytes()
    assert read_path(path, table="t").columns == TABLE
    assert read_path(path, query="SELECT n FROM t WHERE n > 1").columns == {"n": [2]}
    assert read_path(path, query="SELECT n FROM t WHERE n > 5").columns == {"n": []}
    for query in ["SELECT * FROM absent", "DELETE FROM t", "-- nothing"]:
        with pytest.raises(TabmillError):
            read_path(path, query=query)
    assert path.read_bytes() == before


def test_a_database_of_several_tables_lists_them(read_path, folder):
    with closing(sqlite3.connect("t.db")) as database:
        database.executescript("CREATE TABLE a (x); CREATE TABLE b (y)")
    with pytest.raises(TabmillError, match='It holds "a", "b"'):
        read_path(folder / "t.db")


@pytest.mark.parametrize("empty", ["0.csv", "2.csv", "4.csv"])
def test_a_header_only_file_in_a_glob_changes_no_type(read_path, folder, empty):
    (folder / "1.csv").write_text("n,day\n1,2024-01-02\n")
    (folder / "3.csv").write_text("day;N\n2024-01-02;2\n")
    (folder / empty).write_text("n,day\n")
    assert read_path(folder / "*.csv").columns == {"n": TABLE["n"], "day": TABLE["day"]}


def test_a_file_in_a_glob_may_gain_a_column(read_path, folder):
    (folder / "1.csv").write_text("n,kg\n1,60\n")
    (folder / "2.csv").write_text("n,kg,new\n2,60.5,7\n")
    result = read_path(folder / "*.csv")
    assert result.columns == {"n": [1, 2], "kg": [60, 60.5], "new": [None, 7]}
    assert '1.csv: It has no column "new"' in result.notes


def test_files_in_a_glob_may_differ_in_type(read_path, folder):
    pl.DataFrame({"a": [1], "b": [1]}).write_parquet("1.parquet")
    pl.DataFrame({"a": [1.5], "b": ["x"]}).write_parquet("2.parquet")
    assert read_path(folder / "*.parquet").columns == {"a": [1, 1.5], "b": ["1", "x"]}


@pytest.mark.parametrize(
    ("name", "message"),
    [("sale.csv", 'Did you mean "sales.csv"'), (".", "is a folder"), ("t.zip", "Unpack it")],
)
def test_a_wrong_path_is_explained(read_path, folder, name, message):
    (folder / "sales.csv").touch()
    (folder / "t.zip").touch()
    with pytest.raises(TabmillError, match=message):
        read_path(folder / name)


def test_inspect_profiles_each_column(folder, capsys):
    FRAME.write_csv("t.csv")
    assert not main(["inspect", "t.csv", "--json"])
    shown = json.loads(capsys.readouterr().out)
    assert shown["rows"] == 2
    assert [(c["name"], c["type"], c["missing"], c["first"]) for c in shown["columns"]] == [
        ("n", "integer", 0, 1),
        ("kg", "float", 1, 1.234),
        ("zip", "text", 0, "007"),
        ("day", "date", 0, "2024-01-02"),
    ]
    assert shown["columns"][0]["summary"] == "1 to 2, median 1.5"
