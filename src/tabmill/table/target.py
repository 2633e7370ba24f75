"""The column to predict: its task, its labels as integers and back, and the positive class."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from tabmill import limits
from tabmill.errors import TabmillError, counted, listed, suggest
from tabmill.notes import Note
from tabmill.table.formats import DTYPES, Format, Type, as_text, type_of

Task = Literal["binary", "multiclass", "regression"]
_YES = {"true", "yes", "y", "t"}
_FEW_INTEGERS = 15


@dataclass(frozen=True)
class Target:
    column: str
    task: Task
    type: Type = "float"
    labels: list[str] = field(default_factory=list)
    """The classes as the user writes them. Of two, the positive one is last."""

    @classmethod
    def of(
        cls,
        counts: pl.DataFrame,
        name: str,
        task: Task | None,
        positive: str | None,
        format: Format | None,
    ) -> "Target":
        """`counts` holds each different `value`, in order, with its `count`."""
        values, distinct, rows = counts["value"], counts.height, int(counts["count"].sum())
        if distinct < 2:
            raise TabmillError(
                f'the target "{name}" has only one class, {listed(values.head(1))}, so there is '
                "nothing to learn."
            )
        numeric = values.dtype.is_numeric()
        if values.dtype.is_temporal():
            raise TabmillError(
                f'the target "{name}" holds dates. Predict a number of days instead.'
            )
        task = task or ("binary" if distinct == 2 else "regression" if numeric else "multiclass")
        if task == "regression":
            if not numeric:
                raise TabmillError(
                    f'regression needs numbers, and "{name}" holds {listed(values.head(3))}.'
                )
            return cls(name, task)
        if distinct > limits.CLASSES or (distinct > 20 and distinct > rows / 2):
            raise TabmillError(
                f'the target "{name}" has {distinct:,} classes in {rows:,} rows, such as '
                f"{listed(values.head(3))}. The limit is {limits.CLASSES}, with two rows a class."
            )
        labels, kind = as_text(values).to_list(), type_of(values.dtype)
        if kind == "boolean" and format and format.spellings and format.spellings != labels:
            labels, kind = list(format.spellings), "text"
        if distinct > 2:
            if task == "binary" or positive is not None:
                raise TabmillError(
                    f'a binary task needs two classes, and "{name}" has {distinct}: '
                    f"{listed(labels)}."
                )
        elif task == "binary":
            labels.sort(key=_positive(labels, counts["count"].to_list(), positive).__eq__)
        return cls(name, task, kind, labels)

    @property
    def classes(self) -> int:
        return len(self.labels)

    @property
    def in_order(self) -> list[str]:
        """The labels as a table shows them, which does not depend on the positive one."""
        return sorted(self.labels, key=float if self.type in ("integer", "float") else str)

    def encode(self, values: pl.Series) -> np.ndarray:
        """Numbers for regression; otherwise each label's position, or -1 for an unknown one."""
        if self.task == "regression":
            return values.cast(pl.Float64, strict=False).to_numpy()
        labels = (
            [name.lower() for name in self.labels] if values.dtype == pl.Boolean else self.labels
        )
        codes = as_text(values).cast(pl.Enum(labels), strict=False).to_physical()
        return codes.cast(pl.Int16).fill_null(-1).to_numpy()

    def decode(self, codes: np.ndarray) -> pl.Series:
        values = self._values
        return values.slice(int(codes[0]), 1) if len(codes) == 1 else values.gather(codes)

    @cached_property
    def _values(self) -> pl.Series:
        labels = pl.Series("prediction", self.labels)
        return labels == "true" if self.type == "boolean" else labels.cast(DTYPES[self.type])

    def restore(self, y: np.ndarray) -> pl.Series:
        """The target column again, from its encoded form."""
        return (self.decode(y) if self.classes else pl.Series(y)).alias(self.column)

    def strata(self, y: np.ndarray) -> np.ndarray:
        """What a split keeps in proportion: the classes, or up to ten bands of a number."""
        if self.task != "regression":
            return y
        bands = np.linspace(0, 1, min(10, max(1, len(y) // 50)) + 1)[1:-1]
        edges = np.quantile(y, bands)
        strata = np.zeros(len(y), np.int8)
        for edge in edges:
            strata += y > edge
        return strata

    def notes(self, counts: pl.DataFrame, task_was_given: bool) -> list[Note]:
        if self.task == "regression":
            few = counts["value"].dtype.is_integer() and counts.height <= _FEW_INTEGERS
            said = (
                f'"{self.column}" has only {counts.height} different whole numbers and is '
                "predicted as a number. If they are classes, set `task: multiclass`."
            )
            return [Note("few_numbers", said, self.column)] if few and not task_was_given else []
        return [
            Note(
                "rare_class",
                f'The class "{label}" has only {counted(size, "row")}, too few to learn or test '
                "well.",
                self.column,
            )
            for label, size in counts.filter(pl.col("count") < 5).head(10).iter_rows()
        ]


def require_enough_rows(rows: int) -> None:
    if rows < limits.FEWEST_ROWS:
        raise TabmillError(
            f"the table has {counted(rows, 'usable row')}, and training needs at least "
            f"{limits.FEWEST_ROWS}."
        )


def _positive(labels: list[str], counts: list[int], chosen: str | None) -> str:
    lowered = [label.lower() for label in labels]
    if chosen is not None:
        # YAML reads an unquoted yes as true.
        aliases = {"true": _YES | {"on"}, "false": {"false", "no", "n", "f", "off"}}
        wanted = aliases.get(chosen.lower(), {chosen.lower()})
        match = [a for a, low in zip(labels, lowered, strict=True) if a == chosen or low in wanted]
        if not match:
            raise TabmillError(
                f'`positive` is "{chosen}", which is no class. {suggest(chosen, labels)}'
            )
        return chosen if chosen in match else match[0]
    if sorted(lowered) in (["0", "1"], ["-1", "1"]):
        return "1"
    plain = [label for label, low in zip(labels, lowered, strict=True) if low in _YES]
    return plain[0] if plain else labels[int(counts[1] <= counts[0])]
