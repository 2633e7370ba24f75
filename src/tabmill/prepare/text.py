"""Steps for free text, which learn from its n-grams."""

import numpy as np
import polars as pl
from pydantic import Field
from sklearn.linear_model import Ridge

from tabmill.model.matrix import for_scikit
from tabmill.model.rows import Rows
from tabmill.model.text import Analyzer, Ngrams, TextScores, ngram_counts, text_shape
from tabmill.prepare.categories import Categorical
from tabmill.prepare.step import Context, Encoded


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

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        ngrams = self._ngrams(rows := Rows(column.to_frame()))
        return ngrams, ngrams.encode(rows)

    def _ngrams(self, rows: Rows) -> Ngrams:
        column = rows.frame.to_series()
        long = column.str.len_chars().sum() > min(300 * len(column), 5_000_000)
        analyzer: Analyzer = self.analyzer or ("word" if long else "char")
        sizes = list(self.ngram_range or {"char": (1, 4), "word": (1, 2)}[analyzer])
        buckets, counts = ngram_counts(rows, column.name, analyzer, sizes)
        repeats = np.bincount(rows.distinct(column.name)[1])
        within = np.bincount(counts.indices, np.repeat(repeats, counts.counts), len(buckets))
        common = np.sort(np.argsort(-within, kind="stable")[: self.max_features])
        common = common[within[common] >= self.min_df]
        idf = np.log((1 + len(column)) / (1 + within[common])) + 1
        return Ngrams(column.name, analyzer, sizes, buckets[common], idf)


class TextScore(Tfidf):
    """Text as a few dense numbers: its shape, and a ridge model's score, fitted out of fold."""

    def learn(self, column: pl.Series, context: Context) -> Encoded:
        ngrams = self._ngrams(rows := Rows(column.to_frame()))
        x = for_scikit(ngrams.encode(rows))
        y = context.outcomes
        y = (y - y.mean(axis=0)) / y.std(axis=0).clip(1e-12)

        def fit(kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if not x.shape[1]:
                return np.zeros((0, y.shape[1])), np.zeros(y.shape[1])
            ridge = Ridge(1.0, solver="sparse_cg", tol=1e-2).fit(x[kept], y[kept])
            return ridge.coef_.reshape(y.shape[1], -1).T, np.atleast_1d(ridge.intercept_)

        held_out = context.inner_folds(4)
        fits = [fit(~held) for held in held_out] or [fit(np.ones(len(y), bool))]
        scores = np.zeros_like(y)
        for held, (weights, intercepts) in zip(held_out, fits, strict=False):
            scores[held] = x[held] @ weights + intercepts
        weights, intercepts = (np.mean(part, axis=0) for part in zip(*fits, strict=True))
        encoder = TextScores(ngrams, weights.astype(np.float32), intercepts)
        return encoder, np.hstack([scores, text_shape(rows, column.name)])
