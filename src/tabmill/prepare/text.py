"""Free text as TF-IDF weights of its n-grams.

N-grams are hashed in NumPy, all rows at once. scikit-learn's vectorizers loop in Python, which
would cost more than the models do, since every fold counts its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l2

from tabmill.prepare.categories import Categorical
from tabmill.prepare.matrix import Values
from tabmill.prepare.step import Context, Encoded

Analyzer = Literal["char", "word"]
LONGEST = 10_000
"""Characters read from each cell."""
_BITS = 22
_MIX = np.uint64(0x9E3779B97F4A7C15)
_CHUNK_ROWS = 5_000
_MANY_NGRAMS = 200_000


def _tokens(texts: pl.Series, analyzer: Analyzer) -> tuple[np.ndarray, np.ndarray]:
    """Each character or word as a number, and the row that it is in."""

    def code_points(pieces: pl.Series) -> np.ndarray:
        return np.frombuffer("".join(pieces.to_list()).encode("utf-32-le"), np.uint32).astype(
            np.uint64
        )

    if analyzer == "char":
        return code_points(texts), np.repeat(np.arange(len(texts)), texts.str.len_chars())
    found = texts.str.extract_all(r"\w+")
    words = found.explode().drop_nulls()
    lengths = words.str.len_chars().to_numpy().astype(np.intp)
    starts = np.cumsum(lengths) - lengths
    places = np.arange(lengths.sum()) - np.repeat(starts, lengths)
    weights = np.cumprod(np.full(lengths.max(initial=0), _MIX))[places]
    hashes = np.add.reduceat(code_points(words) * weights, starts) if len(words) else weights
    return hashes ^ (hashes >> np.uint64(29)), np.repeat(np.arange(len(texts)), found.list.len())


def count_ngrams(cells: pl.Series, analyzer: Analyzer, sizes: list[int]) -> Values:
    if len(cells) > _CHUNK_ROWS:
        chunks = (cells.slice(start, _CHUNK_ROWS) for start in range(0, len(cells), _CHUNK_ROWS))
        return sparse.vstack([count_ngrams(chunk, analyzer, sizes) for chunk in chunks])
    tokens, rows = _tokens(cells.fill_null("").str.head(LONGEST).str.to_lowercase(), analyzer)
    hashes, keys = np.zeros(len(tokens), np.uint64), []
    for size in range(1, sizes[1] + 1):
        count = max(0, len(tokens) - size + 1)
        hashes = (hashes[:count] + tokens[size - 1 :] + np.uint64(1)) * _MIX
        hashes ^= hashes >> np.uint64(32)
        if size >= sizes[0]:
            within_row = rows[:count] == rows[size - 1 :]
            buckets = ((hashes * _MIX) >> np.uint64(64 - _BITS)).astype(np.int64)
            keys.append(((rows[:count] << _BITS) | buckets)[within_row])
    distinct, counts = np.unique(np.concatenate(keys), return_counts=True)
    starts = np.searchsorted(distinct >> _BITS, np.arange(len(cells) + 1))
    return sparse.csr_matrix(
        (counts.astype(float), distinct % 2**_BITS, starts), (len(cells), 2**_BITS)
    )


def _once_each(encode: Callable[[pl.Series], Values], cells: pl.Series) -> Values:
    """Encodes each different text once, as names and shuffled copies repeat many times."""
    distinct = cells.fill_null("").unique(maintain_order=True)
    if 4 * len(distinct) >= 3 * len(cells):
        return encode(cells)
    return encode(distinct)[cells.fill_null("").cast(pl.Enum(distinct)).to_physical().to_numpy()]


def _columns(counts: Values, buckets: np.ndarray) -> Values:
    """SciPy's indexing walks all four million buckets, which only many n-grams are worth."""
    if counts.nnz > _MANY_NGRAMS or not len(buckets):
        return counts[:, buckets]
    places = np.searchsorted(buckets, counts.indices).clip(max=len(buckets) - 1)
    kept = np.flatnonzero(buckets[places] == counts.indices)
    parts = counts.data[kept], places[kept], np.searchsorted(kept, counts.indptr)
    return sparse.csr_matrix(parts, (counts.shape[0], len(buckets)))


@dataclass(frozen=True)
class Ngrams:
    title: ClassVar[str] = "text, as n-grams"
    column: str
    analyzer: Analyzer
    sizes: list[int]
    buckets: np.ndarray
    idf: np.ndarray

    @property
    def names(self) -> list[str]:
        return [f"{self.column} n-gram {i}" for i in range(len(self.buckets))]

    def encode(self, frame: pl.DataFrame) -> Values:
        return _once_each(self.of_cells, frame[self.column])

    def of_cells(self, cells: pl.Series) -> Values:
        return self.weigh(count_ngrams(cells, self.analyzer, self.sizes))

    def weigh(self, counts: Values) -> Values:
        kept = _columns(counts, self.buckets)
        kept.data = (1 + np.log(kept.data)) * self.idf[kept.indices]
        inplace_csr_row_normalize_l2(kept)
        return kept

    def describe(self) -> pl.DataFrame:
        sizes = f"{self.sizes[0]} to {self.sizes[1]}"
        return pl.DataFrame(
            {
                "column": self.column,
                "unit": self.analyzer,
                "sizes": sizes,
                "n-grams": len(self.buckets),
            }
        )


class Tfidf(Categorical):
    """Sparse TF-IDF weights, with sublinear counts, of lower-cased character or word n-grams."""

    analyzer: Analyzer | None = Field(None, description="By default, words for long texts.")
    ngram_range: tuple[int, int] | None = Field(
        None, description="By default [1, 4] characters or [1, 2] words."
    )
    min_df: int = Field(2, ge=1, description="An n-gram in fewer rows is left out.")
    max_features: int = Field(50_000, ge=1)

    def accepts(self, column: pl.Series) -> bool:
        return self.suits(column)

    def learn(self, column: pl.Series, context: Context) -> tuple[Ngrams, Values]:
        characters = column.str.len_chars().sum()
        long = characters > min(300 * len(column), 5_000_000)
        analyzer: Analyzer = self.analyzer or ("word" if long else "char")
        sizes = list(self.ngram_range or {"char": (1, 4), "word": (1, 2)}[analyzer])
        counts = _once_each(lambda cells: count_ngrams(cells, analyzer, sizes), column)
        buckets, rows = np.unique(counts.indices, return_counts=True)
        common = np.sort(np.argsort(-rows, kind="stable")[: self.max_features])
        common = common[rows[common] >= self.min_df]
        idf = np.log((1 + len(column)) / (1 + rows[common])) + 1
        ngrams = Ngrams(column.name, analyzer, sizes, buckets[common], idf)
        return ngrams, ngrams.weigh(counts)


@dataclass(frozen=True)
class TextScores:
    title: ClassVar[str] = "text, as a score"
    ngrams: Ngrams
    weights: np.ndarray
    intercepts: np.ndarray

    @property
    def names(self) -> list[str]:
        scores = [f"score {k}" for k in range(len(self.intercepts))]
        return [f"{self.ngrams.column} {name}" for name in [*scores, *_SHAPES]]

    def encode(self, frame: pl.DataFrame) -> Values:
        return _once_each(self._of_cells, frame[self.ngrams.column])

    def _of_cells(self, cells: pl.Series) -> Values:
        scores = self.ngrams.of_cells(cells) @ self.weights + self.intercepts
        return np.hstack([scores, _shape(cells)])

    def describe(self) -> pl.DataFrame:
        return self.ngrams.describe()


_SHAPES = {"length": ".", "digits": r"\d", "capitals": r"\p{Lu}", "words": r"\S+"}


def _shape(cells: pl.Series) -> np.ndarray:
    text = pl.first().fill_null("").str.head(LONGEST)
    counts = {name: text.str.count_matches(pattern) for name, pattern in _SHAPES.items()}
    return np.asarray(np.log1p(cells.to_frame().select(**counts).to_numpy().astype(float)) / 2)


class TextScore(Tfidf):
    """Text as a few dense numbers: its shape, and a ridge model's score, fitted out of fold."""

    def learn(self, column: pl.Series, context: Context) -> Encoded:  # type: ignore[override]
        ngrams, x = super().learn(column, context)
        y = context.outcomes
        y = (y - y.mean(axis=0)) / y.std(axis=0).clip(1e-12)

        def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if not x.shape[1]:
                return np.zeros((0, y.shape[1])), np.zeros(y.shape[1])
            ridge = Ridge(1.0, solver="sparse_cg", tol=1e-2).fit(x[rows], y[rows])
            return ridge.coef_.reshape(y.shape[1], -1).T, np.atleast_1d(ridge.intercept_)

        held_out = context.inner_folds(4)
        fits = [fit(~held) for held in held_out] or [fit(np.ones(len(y), bool))]
        scores = np.zeros_like(y)
        for held, (weights, intercepts) in zip(held_out, fits, strict=False):
            scores[held] = x[held] @ weights + intercepts
        weights, intercepts = (np.mean(part, axis=0) for part in zip(*fits, strict=True))
        encoder = TextScores(ngrams, weights.astype(np.float32), intercepts)
        return encoder, np.hstack([scores, _once_each(_shape, column)])
