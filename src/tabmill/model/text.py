"""Free text as TF-IDF weights of its n-grams.

N-grams are hashed in NumPy, all rows at once. scikit-learn's vectorizers loop in Python, which
would cost more than the models do, since every fold counts its own.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from tabmill.model.rows import Rows
from tabmill.model.sparse import Sparse

Analyzer = Literal["char", "word"]
LONGEST = 10_000
"""Characters read from each cell."""
_BITS = 22
_MIX = np.uint64(0x9E3779B97F4A7C15)
_CHUNK_ROWS = 5_000
_SHAPES = {"length": ".", "digits": r"\d", "capitals": r"\p{Lu}", "words": r"\S+"}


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


def _count(cells: pl.Series, analyzer: Analyzer, sizes: list[int]) -> Sparse:
    if len(cells) > _CHUNK_ROWS:
        chunks = (cells.slice(start, _CHUNK_ROWS) for start in range(0, len(cells), _CHUNK_ROWS))
        return Sparse.stacked([_count(chunk, analyzer, sizes) for chunk in chunks])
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
    return Sparse(counts.astype(float), (distinct % 2**_BITS).astype(np.int32), starts, 2**_BITS)


def ngram_counts(
    rows: Rows, column: str, analyzer: Analyzer, sizes: list[int]
) -> tuple[np.ndarray, Sparse]:
    """The buckets that a column fills, and 1 + log of their counts in each distinct cell."""

    def count() -> tuple[np.ndarray, Sparse]:
        counts = _count(pl.Series(rows.distinct(column)[0], dtype=pl.String), analyzer, sizes)
        buckets = np.unique(counts.indices)
        return buckets, replace(counts, data=1 + np.log(counts.data)).columns(buckets)

    return rows.once(("ngrams", column, analyzer, *sizes), count)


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

    def encode(self, rows: Rows) -> Sparse:
        return self.of_distinct(rows)[rows.distinct(self.column)[1]]

    def of_distinct(self, rows: Rows) -> Sparse:
        """Each different text is counted once, as names and shuffled copies repeat many times."""
        buckets, counts = ngram_counts(rows, self.column, self.analyzer, self.sizes)
        # Only the buckets that these rows fill are looked up, which are few for a small batch.
        places = np.searchsorted(self.buckets, buckets)
        known = np.append(self.buckets, -1)[places] == buckets
        kept = counts.columns(np.flatnonzero(known))
        indices = places[known][kept.indices]
        weights = kept.data * self.idf[indices]
        lengths = np.sqrt(kept.row_sums(weights**2))
        return Sparse(
            weights / np.repeat(lengths, kept.counts), indices, kept.indptr, len(self.buckets)
        )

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

    def encode(self, rows: Rows) -> np.ndarray:
        scores = self.ngrams.of_distinct(rows) @ self.weights + self.intercepts
        places = rows.distinct(self.ngrams.column)[1]
        return np.hstack([scores[places], text_shape(rows, self.ngrams.column)])

    def describe(self) -> pl.DataFrame:
        return self.ngrams.describe()


def text_shape(rows: Rows, column: str) -> np.ndarray:
    def measure() -> np.ndarray:
        cells, places = rows.distinct(column)
        text = pl.first().fill_null("").str.head(LONGEST)
        counts = {name: text.str.count_matches(pattern) for name, pattern in _SHAPES.items()}
        found = pl.Series(cells, dtype=pl.String).to_frame().select(**counts).to_numpy()
        return np.asarray(np.log1p(found.astype(float))[places] / 2)

    return rows.once(("shape", column), measure)
