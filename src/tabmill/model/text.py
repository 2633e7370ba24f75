"""Free text as TF-IDF weights of its n-grams.

N-grams are hashed in NumPy, all rows at once. scikit-learn's vectorizers loop in Python, which
would cost more than the models do, since every fold counts its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, TypeVar

import numpy as np
import polars as pl

from tabmill.model.sparse import Sparse

Encoded = TypeVar("Encoded", np.ndarray, Sparse)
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


def count_ngrams(cells: pl.Series, analyzer: Analyzer, sizes: list[int]) -> Sparse:
    if len(cells) > _CHUNK_ROWS:
        chunks = (cells.slice(start, _CHUNK_ROWS) for start in range(0, len(cells), _CHUNK_ROWS))
        return Sparse.stacked([count_ngrams(chunk, analyzer, sizes) for chunk in chunks])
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


def once_each(encode: Callable[[pl.Series], Encoded], cells: pl.Series) -> Encoded:
    """Encodes each different text once, as names and shuffled copies repeat many times."""
    distinct = cells.fill_null("").unique(maintain_order=True)
    if 4 * len(distinct) >= 3 * len(cells):
        return encode(cells)
    rows: np.ndarray = cells.fill_null("").cast(pl.Enum(distinct)).to_physical().to_numpy()
    encoded: Encoded = encode(distinct)[rows]
    return encoded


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

    def encode(self, frame: pl.DataFrame) -> Sparse:
        return once_each(self.of_cells, frame[self.column])

    def of_cells(self, cells: pl.Series) -> Sparse:
        return self.weigh(count_ngrams(cells, self.analyzer, self.sizes))

    def weigh(self, counts: Sparse) -> Sparse:
        """The known n-grams' weights, with each row scaled to length 1."""
        kept = counts.columns(self.buckets)
        weights = (1 + np.log(kept.data)) * self.idf[kept.indices]
        lengths = np.sqrt(kept.row_sums(weights**2))
        return replace(kept, data=weights / np.repeat(lengths, kept.counts))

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

    def encode(self, frame: pl.DataFrame) -> np.ndarray:
        return once_each(self._of_cells, frame[self.ngrams.column])

    def _of_cells(self, cells: pl.Series) -> np.ndarray:
        scores = self.ngrams.of_cells(cells) @ self.weights + self.intercepts
        return np.hstack([scores, text_shape(cells)])

    def describe(self) -> pl.DataFrame:
        return self.ngrams.describe()


def text_shape(cells: pl.Series) -> np.ndarray:
    text = pl.first().fill_null("").str.head(LONGEST)
    counts = {name: text.str.count_matches(pattern) for name, pattern in _SHAPES.items()}
    return np.asarray(np.log1p(cells.to_frame().select(**counts).to_numpy().astype(float)) / 2)
