"""Random tables, written in random dialects, read back as the same values."""

import contextlib
import csv
import io
import json
from datetime import date
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from tabmill.errors import TabmillError
from tabmill.read import delimited

# A letter and a digit at each end keep a cell from being a number, a marker or a spelling.
TEXT = st.text("abé東 ,;|\t\"'\n", max_size=6).map("x1{}y2".format)
VALUES = {
    "integer": st.integers(-(10**12), 10**12),
    "float": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "date": st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    "boolean": st.booleans(),
    "text": TEXT,
}
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "end": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "decimal": st.sampled_from(".,"),
        "grouping": st.sampled_from(["", ","]),
        "dates": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "missing": st.sampled_from(["", "NA", "?"]),
        "title": st.sampled_from(["", "Monthly report\n", "Monthly report\n\n"]),
        "footer": st.sampled_from(["", "\n", "\nSource: a survey\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "block": st.sampled_from([40, 10_000]),
    }
)


@st.composite
def tables(draw):
    """A key, so that no row is blank, and columns that each hold a value."""
    height = draw(st.integers(1, 8))
    table = {"key": [f"k{n}" for n in range(height)]}
    for n, kind in enumerate(draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=4))):
        cells = st.lists(st.none() | VALUES[kind], min_size=height, max_size=height)
        column = draw(cells)
        sure = date(2024, 1, 25) if kind == "date" else draw(VALUES[kind])  # Shows the day's place.
        column[draw(st.integers(0, height - 1))] = sure
        table[f"{kind} {n}"] = column
    return table


def spelled(name, value, dialect):
    if value is None:
        return "" if name.startswith("text") else dialect["missing"]
    if isinstance(value, date):
        return value.strftime(dialect["dates"])
    if isinstance(value, float):
        number = f"{value:{dialect['grouping']}.2f}"
        return number.translate(str.maketrans(".,", ",.")) if dialect["decimal"] == "," else number
    return str(value)


def saved(table, dialect):
    file = io.StringIO()
    writer = csv.writer(
        file, delimiter=dialect["separator"], lineterminator="\n", quoting=dialect["quoting"]
    )
    writer.writerow(table)
    columns = [[spelled(name, value, dialect) for value in table[name]] for name in table]
    writer.writerows(zip(*columns, strict=True))
    text = dialect["title"] + file.getvalue() + dialect["footer"]
    return text.replace("\n", dialect["end"]).encode(dialect["encoding"])


def read_back(read_text, table, dialect, **options):
    with mock.patch.object(delimited, "BLOCK_CHARACTERS", dialect["block"]):
        return read_text(saved(table, dialect), encoding=dialect["encoding"], **options)


@given(tables(), DIALECTS)
def test_a_table_reads_back_in_any_dialect(read_text, table, dialect):
    result = read_back(read_text, table, dialect)
    assert result.columns == table
    assert list(result.types.values())[1:] == [name.split()[0] for name in list(table)[1:]]


@settings(max_examples=30)
@given(tables(), DIALECTS, st.integers(0, 7))
def test_any_one_row_reads_as_it_did_in_its_table(read_text, table, dialect, position):
    stored = read_back(read_text, table, dialect).formats
    row = {name: [column[position % len(column)]] for name, column in table.items()}
    result = read_back(read_text, row, dialect, stored=stored)
    assert (result.columns, result.problems) == (row, [None])


@settings(max_examples=20)
@given(tables())
def test_a_table_reads_back_from_json_lines(read_text, table):
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    text = "\n".join(json.dumps(row, default=str) for row in rows)
    assert read_text(text, name="t.jsonl").columns == table


@given(st.text('a1,;."\n \t-/', max_size=30))
def test_any_text_is_read_or_refused_with_a_message(read_text, text):
    with contextlib.suppress(TabmillError):
        read_text(text)
