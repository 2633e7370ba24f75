import math

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tabmill.errors import TabmillError
from tabmill.project.yaml_text import as_yaml, parse_yaml

WORDS = ["no", "Yes", "off", "007", "2024-01-01", "1_000", "2024_01", "0x1F", "0o7", "12:30"]
WORDS += ["=", "NULL", "Null", ".nan", ".Inf"]
TYPED = {"1e-3": 0.001, ".5e3": 500.0, "-.inf": -math.inf, "+12": 12, "TRUE": True, "~": None}

texts = (
    st.text() | st.text("01.e-+_:#?<~'\" \n\x85\u2028") | st.sampled_from([*WORDS, *TYPED, "<<"])
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=300)
@given(values)
@example({"a\x85b": "a\x85b"})
def test_what_is_written_is_read_back_with_its_types_and_order(value):
    assert repr(parse_yaml(as_yaml(value))) == repr(value)


@pytest.mark.parametrize("word", WORDS)
def test_a_name_that_looks_like_something_else_stays_text(word):
    assert parse_yaml(f"{word}: {word}\nlist: [{word}]") == {word: word, "list": [word]}


@pytest.mark.parametrize(("text", "value"), TYPED.items())
def test_numbers_switches_and_null_have_their_types(text, value):
    assert repr(parse_yaml(f"x: {text}")["x"]) == repr(value)


def test_a_merged_key_can_be_overridden():
    parsed = parse_yaml("a: &a {x: 1, y: 2}\nb: &b {<<: *a, y: 3}\nc: {<<: *b}\nd: *a")
    assert parsed["b"] == parsed["c"] == {"x": 1, "y": 3}
    assert parsed["d"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", 'line 3 is not valid YAML: "a" is set twice.'),
        ("<<: {x: 1}\na: 1\na: 2", 'line 3 is not valid YAML: "a" is set twice.'),
        ("drop: [a\nkey: b", "line 2 is not valid YAML: "),
        ("a: !!python/name:math.pi", "line 1 is not valid YAML: "),
        ("a: !!int a", "it is not valid YAML: "),
        ("a: \x00", "it is not valid YAML: "),
    ],
)
def test_a_mistake_is_the_users_error(text, message):
    with pytest.raises(TabmillError) as raised:
        parse_yaml(text)
    assert str(raised.value).startswith(message)


def test_the_text_is_laid_out_for_people():
    where = " and ".join(["price > 0"] * 30)
    written = as_yaml({"target": "größe", "drop": ["a"], "split": {"test": 0.2}, "where": where})
    assert written == f"target: größe\ndrop:\n- a\nsplit:\n  test: 0.2\nwhere: {where}\n"
