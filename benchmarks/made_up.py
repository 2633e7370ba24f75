"""A seeded table with every kind of column, on which nothing in tabmill was tuned."""

import numpy as np
import polars as pl

NUMBERS = [f"x{i}" for i in range(20)]
SIZES = ["S", "M", "L", "XL"]


def table(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(7)
    x, size = rng.normal(size=(len(NUMBERS), rows)).round(4), rng.integers(len(SIZES), size=rows)
    signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 0.3 * x[4:10].sum(axis=0) + size / 2
    words = pl.Series(["".join(rng.choice(list("aeioubdklmnrst"), 6)) for _ in range(2_000)])
    sentence = (words.gather(rng.zipf(1.3, rows) % len(words)) for _ in range(8))
    return pl.DataFrame(dict(zip(NUMBERS, x, strict=True))).with_columns(
        gappy=pl.Series(np.where(rng.random(rows) < 0.1, np.nan, x[10])).fill_nan(None),
        size=pl.Series(SIZES).gather(size),
        town=words.gather(rng.integers(40, size=rows)),
        day=pl.Series(rng.integers(18_000, 20_000, rows)).cast(pl.Date),
        weight=pl.format("{} kg", pl.Series(rng.integers(1, 900, rows) / 10)),
        review=pl.concat_str(list(sentence), separator=" "),
        amount=signal + rng.normal(size=rows),
        Churn=np.where(signal + rng.logistic(size=rows) > 1, "Yes", "No"),
    )
