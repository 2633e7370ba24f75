"""What scoring does without SciPy and pandera, held against them."""

from datetime import date

import numpy as np
import pandera.polars as pa
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from tabmill.contract.rules import failures
from tabmill.contract.schema import Contract
from tabmill.model.matrix import for_scikit
from tabmill.model.sparse import Sparse
from tabmill.table.digests import row_digests, rows_fingerprint

MATRICES = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=30),
    elements=st.integers(-2, 2),
    fill=st.just(0),
)


@given(MATRICES, st.randoms())
def test_sparse_rows_behave_as_dense_ones(x, random):
    own = Sparse.of(x)
    rows = np.array([random.randrange(len(x)) for _ in range(4)])
    columns = np.flatnonzero([random.random() < 0.5 for _ in x.T])
    for found, expected in [
        (Sparse.of(sparse.csr_matrix(x)), x),
        (for_scikit(own), x),
        (own[rows], x[rows]),
        (own[1:3], x[1:3]),
        (own.columns(columns), x[:, columns]),
        (Sparse.side_by_side([own, Sparse.of(x[::-1])]), np.hstack([x, x[::-1]])),
        (Sparse.stacked([own, own[rows]]), np.vstack([x, x[rows]])),
    ]:
        np.testing.assert_array_equal(found.toarray(), expected)
    np.testing.assert_array_equal(own @ x.T, x @ x.T)


NUMBERS, WORDS = [-1, 0, 1, 2, 3, None], ["", "ab", "abc", "cab", "é", None]
DAYS = [date(2024, 1, day) for day in (1, 2, 3)] + [None]


@pytest.mark.parametrize("nullable", [True, False])
@pytest.mark.parametrize(
    ("dtype", "values", "check"),
    [
        *(
            (kind, NUMBERS, c(1))
            for kind in (int, float)
            for c in (pa.Check.ge, pa.Check.gt, pa.Check.le, pa.Check.lt, pa.Check.eq, pa.Check.ne)
        ),
        (pl.Int32, NUMBERS, pa.Check.in_range(0, 2, include_min=False)),
        (int, NUMBERS, pa.Check.isin({0, 3})),
        (float, NUMBERS, pa.Check.notin([0.5, 2.0])),
        (str, WORDS, pa.Check.isin(["ab", "é"])),
        (str, WORDS, pa.Check.str_matches("a.|b")),
        (str, WORDS, pa.Check.str_contains("b$")),
        (str, WORDS, pa.Check.str_startswith("a")),
        (str, WORDS, pa.Check.str_endswith("b")),
        (str, WORDS, pa.Check.str_length(1, 2)),
        (str, WORDS, pa.Check.str_length(1)),
        (pl.Date, DAYS, pa.Check.gt(DAYS[1])),
        (pl.Date, DAYS, pa.Check.isin(DAYS[:1])),
    ],
    ids=str,
)
def test_plain_rules_break_where_pandera_says(dtype, values, check, nullable):
    schema = pa.DataFrameSchema({"a": pa.Column(dtype, check, nullable=nullable)})
    batch = pl.DataFrame({"a": values}).cast(schema.columns["a"].dtype.type)
    with pytest.raises(pa.errors.SchemaErrors) as raised:
        schema.validate(batch, lazy=True)
    rules = Contract(schema).rules
    assert rules.in_code == []
    expected = raised.value.failure_cases.select("index", "check").rows()
    assert sorted(failures(rules, batch).select("index", "rule").rows()) == sorted(expected)
    for row in range(batch.height):
        assert failures(rules, batch[row]).is_empty() == (row not in dict(expected))


def test_digests_depend_on_values_alone():
    frame = pl.DataFrame({"n": [1, None, 0], "x": [0.0, 1.5, None], "t": ["é", "", None]})
    # Stored with every version, so it must never change.
    assert rows_fingerprint(frame) == "f1c0678975b725acc547"
    assert rows_fingerprint(frame.reverse().select("t", "x", "n")) == rows_fingerprint(frame)
    assert rows_fingerprint(frame.with_columns(frame["x"].reverse())) != rows_fingerprint(frame)
    many = pl.DataFrame({"t": [str(n) for n in range(5000)]})
    assert len(set(row_digests(many))) == 5000
    np.testing.assert_array_equal(row_digests(many[:9]), row_digests(many)[:9])
