import pytest

from tabmill.errors import TabmillError

HEADER, ROWS = "name,age,kg\n", "ann,31,60.5\nbob,45,82\ncy,27,71.25\n"
CLEAN = HEADER + ROWS
TABLE = {"name": ["ann", "bob", "cy"], "age": [31, 45, 27], "kg": [60.5, 82.0, 71.25]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        *(CLEAN.replace(",", separator) for separator in [";", "\t", "|", " ", " , ", ", "]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r"]),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        '"name", "age", "kg"\n"ann", "31", "60.5"\n"bob", "45", "82"\n"cy", "27", "71.25"\n',
    ],
)
def test_dialects_need_no_option_and_no_note(read_text, text):
    result = read_text(text)
    assert (result.columns, result.notes) == (TABLE, "")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Report\n" + CLEAN, "above the header: line 1."),
        ("Report,,\n,,\n" + CLEAN, "above the header: line 1."),
        ("Report,2024,Q1\n" + CLEAN, "above the header: line 1."),
        ("Made by,Ann\nOn,2024-01-15\n\n" + CLEAN, "above the header: line 1, 2."),
        ("# one, two, three\n" + CLEAN, "above the header: line 1."),
        (HEADER + ",years,kg\n" + ROWS, "Skipped as units or a second header: line 2"),
        (HEADER + ",,(kg)\n" + ROWS, "Skipped as units or a second header: line 2"),
        (HEADER + "Name,Alter,Gewicht\n" + ROWS, "Skipped as units or a second header: line 2"),
        (CLEAN.replace("bob", "\n,,\nbob"), "blank: 2 rows, line 3, 4."),
        (CLEAN.replace("\n", "\n\n"), "blank"),
        (CLEAN + "\x1a", "blank: 1 row, line 5."),
        (CLEAN.replace("cy", HEADER + "cy"), "repeating the header: 1 row, line 4."),
        (CLEAN + "Total,103,213.75\n", "totals: 1 row, line 5."),
        (CLEAN + "Total,,213.75\n", "totals: 1 row, line 5."),
        (CLEAN + "Average,,71.25\n", "totals: 1 row, line 5."),
        (CLEAN + "Source: the clinic,,\n", "footer: 1 row, line 5."),
        (CLEAN + "(3 rows)\n", "footer: 1 row, line 5."),
        (CLEAN + "All rights reserved\n", "footer: 1 row, line 5."),
        (CLEAN + "Total,103,213.75\n\nAsk the front desk,,\nor call,,\n", "2 rows, line 7, 8."),
        (CLEAN.replace("\n", ",,\n"), "Left out 2 columns"),
        (HEADER + ROWS.replace("\n", ",\n"), "Left out 1 column"),
    ],
)
def test_what_surrounds_a_table_is_skipped_and_reported(read_text, text, note):
    result = read_text(text)
    assert result.columns == TABLE
    assert note in result.notes


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "di,,\n",
        CLEAN + "Mary Ann Lee,,\n",
        CLEAN + "di\n",
        CLEAN + ",40,\n",
        "a,b,c,d,e\nx,1,2,3,4\ny,3,4,5,6\n\nz,1,,,\n",
        "name,age\nann,31\n",
        "name,age\nann,\nbob,45\n",
        "name,age\nann,unknown\nbob,45\n",
        "name,age\nann,unknown\nbob,45\ncy,27\ndi,50\n",
        ",name,age\n,ann,unknown\n1,bob,45\n2,cy,27\n3,di,50\n",
        "name,age\n\nann,unknown\n\nbob,45\n\ncy,27\n\ndi,50\n",
        "# of visits,name\nmany,ann\n2,bob\n3,cy\n4,di\n",
        "cover,claims\npartial,1\nnone,2\ntotal,7\n",
        "a,b\n1,1\n2,2\n3,3\n4,4\n10,10\n",
        "name,city,job\nann,,\nbob,Rome,cook\ncy,,\n",
        "review,label\nfine,good\nPrinted on thin paper,\n",
        "word\nword\nsum\ntotal\n",
        "text\nhello, world\nfoo\nNote: bar\n",
        "x\n1\n2\n3\n4\n10\n",
        "x\n1\n2\n3\n4\nunknown\n",
    ],
)
def test_a_row_that_may_be_data_is_kept(read_text, text):
    lines = [number for number, line in enumerate(text.splitlines(), 1) if line]
    assert read_text(text).lines == lines[1:]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("name,age\nName,Alter\nbob,45\ncy,27\n", "may be units or a second header: line 2"),
        (CLEAN + "Total,99,99\n", "Line 5 may hold totals"),
        (CLEAN.replace("cy", "Subtotal,76,142.5\ncy"), "Line 4 may hold totals"),
        ("name,2020,2019\nann,5,6\nbob,7,8\n", "Line 1 is read as the header"),
    ],
)
def test_a_doubtful_row_is_never_passed_in_silence(read_text, text, note):
    assert note in read_text(text).notes


def test_totals_are_known_by_their_sums_under_any_label(read_text):
    result = read_text("Ort;A;B\na;1,5;10\nb;2,5;20\nc;3;30\nd;4;45\nAlle;11,0;105\n")
    assert result["Ort"] == ["a", "b", "c", "d"]
    assert "totals: 1 row, line 6" in result.notes


def test_in_one_column_a_blank_line_is_a_missing_value(read_text):
    assert read_text('x\n\n1\n""\n3\n\n')["x"] == [None, 1, None, 3]
    assert read_text("x\n1,5\n2,25\n")["x"] == [1.5, 2.25]
    assert read_text("Report\n\nx\n1\n2\n").columns == {"x": [1, 2]}


@pytest.mark.parametrize("first", ["5.1,3.5,a", "2,7,a", "?,3.5,a", "2,7,z"])
def test_a_file_without_a_header_keeps_its_first_row(read_text, first):
    result = read_text(f"{first}\n4.9,3,a\n4.7,3.2,b\n")
    assert (list(result.columns), result.lines) == (["column_1", "column_2", "column_3"], [1, 2, 3])
    assert "`header: 1`" in result.notes


@pytest.mark.parametrize("header", ["2019,2020", "2020,2019", "0,1", "1/22/20,1/23/20"])
def test_years_positions_and_dates_can_be_names(read_text, header):
    assert list(read_text(f"{header}\n5,6\n8,7\n").columns) == header.split(",")


def test_the_header_option_overrules_the_guess(read_text):
    assert read_text("a,b\nc,d\n", header=0)["column_1"] == ["a", "c"]
    assert read_text("My,report\na,b\nc,d\n", header=2).columns == {"a": ["c"], "b": ["d"]}
    with pytest.raises(TabmillError, match="`header` is 9"):
        read_text(CLEAN, header=9)


def test_a_header_one_field_short_stands_above_row_names(read_text):
    result = read_text("age,kg\n" + ROWS)
    assert result.columns == {"column_1": TABLE["name"], "age": TABLE["age"], "kg": TABLE["kg"]}


def test_a_ragged_row_is_reported_by_line_and_costs_no_column(read_text):
    result = read_text(HEADER + "ann,31,60.5\nbob,45,82,extra\ncy,27\ndi,50,64\n")
    assert result["kg"] == [60.5, 82, None, 64]
    assert result.problems == [None, "has 4 fields, and the header has 3", None, None]
    assert "Line 3 has 4 fields" in result.notes
    assert "missing: line 4." in result.notes


def test_a_long_last_row_does_not_cost_the_first_rows(read_text):
    assert read_text("a,b\nx,1\ny,2,3\n")["a"] == ["x", "y"]


def test_names_stay_as_written(read_text):
    result = read_text('"a,b",x[0],default,年齢,foo,Foo,<script>,"two\nlines"\n1,2,3,4,5,6,7,8\n')
    names = ["a,b", "x[0]", "default", "年齢", "foo", "Foo", "<script>", "two\nlines"]
    assert result.columns == {name: [n] for n, name in enumerate(names, 1)}


def test_repeated_blank_and_reserved_names_are_made_usable(read_text):
    result = read_text("a,a,a_2,,*,^b$,__row__\n1,2,3,4,5,6,7\n")
    assert list(result.columns) == ["a", "a_3", "a_2", "column_4", "*_", "^b$_", "__row___"]
    assert 'Column 2, "a", is read as "a_3"' in result.notes


@pytest.mark.parametrize("text", ["a,b\n", "a,b", "a,b\n\n", '"a\nz",b\n'])
def test_a_header_alone_is_a_table_without_rows(read_text, text):
    assert list(read_text(text).columns.values()) == [[], []]


@pytest.mark.parametrize("cell", ['5" disk', '"Big" Al', 'say "hi"', '5" by 7"'])
def test_quotes_that_do_not_enclose_a_cell_are_text(read_text, cell):
    assert read_text(f"a,b\n{cell},1\n{cell},2\n").columns == {"a": [cell] * 2, "b": [1, 2]}


@pytest.mark.parametrize(
    "rows", ['"x,1,2\ny,2,3\n', '"x,1,2\n"y,2,3\nz,3,4\n', '"x,1,2\ny,2,3\nz",3,4\n']
)
def test_a_stray_quote_does_not_swallow_rows(read_text, rows):
    with pytest.raises(TabmillError, match="quote that opens on line 3"):
        read_text("a,b,c\nw,0,1\n" + rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("\n,,\n", "is empty"), ("<!DOCTYPE html>\n<p>Sign in", "a web page")],
)
def test_a_file_without_a_table_is_refused(read_text, text, message):
    with pytest.raises(TabmillError, match=rf"t\.csv: .*{message}"):
        read_text(text)


@pytest.mark.parametrize(
    ("encoding", "word", "line"),
    [("latin-1", "Zoë", 3), ("cp932", "東京", 3), ("utf-16", "Zoë", 1), ("utf-16-le", "Zoe", 1)],
)
def test_other_encodings_are_named_and_never_guessed(read_text, encoding, word, line):
    content = f"a,b\nx,1\n{word},2\n".encode(encoding)
    with pytest.raises(TabmillError, match=f"line {line} is not utf-8 text.*--encoding"):
        read_text(content)
    assert read_text(content, encoding=encoding)["a"] == ["x", word]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "latin-one"}, 'Did you mean "latin-1"'),
        ({"encoding": "base64"}, "unknown encoding"),
        ({"separator": '"'}, "cannot part fields"),
        ({"text": ["nme"]}, 'Did you mean "name"'),
    ],
)
def test_a_wrong_option_is_explained(read_text, options, message):
    with pytest.raises(TabmillError, match=message):
        read_text(CLEAN, **options)
