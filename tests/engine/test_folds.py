import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tabmill.split.folds import make_folds


@given(st.integers(0, 10**6), st.integers(2, 7), st.booleans())
def test_folds_keep_units_whole_and_time_in_order(seed, count, timed):
    rng = np.random.default_rng(seed)
    units, times = rng.integers(150, size=100), rng.integers(30, size=100) if timed else None
    folds = make_folds(count, rng.integers(2, size=100), units, times, seed)
    validated = np.concatenate([fold.valid for fold in folds])
    assert len(set(validated)) == len(validated)
    assert timed or len(validated) == 100
    for fold in folds:
        assert not set(units[fold.train]) & set(units[fold.valid])
        assert not timed or times[fold.train].max() < times[fold.valid].min()
