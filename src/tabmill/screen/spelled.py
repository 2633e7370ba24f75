"""Finds a target that is spelled inside a code or a text, such as `2019YES` or "paid 1200"."""

import re

import numpy as np
import polars as pl

_MISMATCHES = 0.05


def parts_of(column: pl.Series) -> list[pl.Series]:
    """The pieces of a code that could stand for a class. Free text has none."""
    if column.str.contains(r"\S\s+\S").sum() > column.count() / 2:
        return []
    pieces = (
        r"^(\p{L}+)",
        r"(\p{L}+)$",
        r"^([^-_/.:#]+)[-_/.:#]",
        r"[-_/.:#]([^-_/.:#]+)$",
        r"[-_/.:#]([^-_/.:#]+)[-_/.:#]",
    )
    parts = [column.str.replace_all(r"\P{L}", ""), column.str.head(1), column.str.tail(1)]
    return [*parts, *(column.str.extract(piece) for piece in pieces)]


def names_its_class(column: pl.Series, y: np.ndarray, labels: list[str]) -> bool:
    """Whether a label stands in the cell as a word just when it is that row's class."""
    text = column.fill_null("").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.to_lowercase()
    named = np.full(len(y), -1)
    # The longest last, so that "not fraud" wins over "fraud".
    for label in sorted(np.unique(y), key=lambda label: len(labels[label])):
        word = re.escape(labels[label].lower()).replace("\\ ", "[ _-]?")
        edge = r"[^\p{L}]" if re.search(r"[^\W\d]", labels[label]) else r"[^\d.,]"
        named[text.str.contains(f"(?:^|{edge}){word}(?:$|{edge})").to_numpy()] = label
    if len(labels) > 2:
        return bool(np.mean(named == y) > 1 - _MISMATCHES)
    fewest = np.bincount(y, minlength=2).min()
    return bool(
        fewest >= 10
        and any(np.sum((named == k) != (y == k)) <= 2 * _MISMATCHES * fewest for k in (0, 1))
    )


def holds_the_number(column: pl.Series, y: np.ndarray) -> bool:
    numbers = column.str.replace_all(r"(\d),(\d{3})", "$1$2").str.extract_all(r"\d+(?:\.\d+)?")
    rows = pl.DataFrame({"number": numbers, "y": np.abs(y)}).with_row_index().explode("number")
    found = rows.filter(
        pl.col("number").cast(pl.Float64, strict=False).is_close(pl.col("y"), rel_tol=2e-3)
    )
    return len(np.unique(y)) > 2 and found["index"].n_unique() > (1 - 2 * _MISMATCHES) * len(y)
