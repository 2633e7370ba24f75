"""A table on disk: a folder of Parquet parts, each small enough to hold in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabmill.files import fingerprint

ROW = "__row__"
"""A row's position in its source, over all files."""
LINE = "__line__"
"""The line of its file on which a row starts."""
FILE = "__file__"
"""The file that a row came from."""
PROBLEM = "__problem__"
"""Why a row cannot be trusted, or null."""
BOOKKEEPING = (ROW, LINE, FILE, PROBLEM)
MAIN = "source"
"""The main source's name in SQL, beside any name that the pipeline gives it."""
GROUP = "__unit__"
"""In training and test rows: equal for duplicates and within a group, which share a fold."""
TIME = "__time__"
"""In training and test rows: what orders them, under a time split."""

In = TypeVar("In")
Out = TypeVar("Out")


@dataclass(frozen=True)
class Table:
    folder: Path

    @classmethod
    def write(cls, folder: Path, batches: Iterable[pl.DataFrame]) -> "Table":
        table = cls(folder)
        for number, batch in enumerate(batches):
            table.write_part(number, batch)
        return table

    def write_part(self, number: int, batch: pl.DataFrame) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        batch.write_parquet(
            self.folder / f"{number:06}.parquet",
            compression="lz4",
            statistics=False,
            row_group_size=1_000_000,
        )

    @property
    def parts(self) -> list[Path]:
        return sorted(self.folder.glob("*.parquet"))

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.parts, glob=False)

    def batches(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            yield pl.read_parquet(part, columns=columns, glob=False)

    @property
    def schema(self) -> dict[str, pl.DataType]:
        """The user's columns, without the bookkeeping."""
        everything = pl.scan_parquet(self.parts[0], glob=False).collect_schema()
        return {name: dtype for name, dtype in everything.items() if name not in BOOKKEEPING}

    @property
    def height(self) -> int:
        return int(self.scan().select(pl.len()).collect().item())

    def head(self, rows: int) -> pl.DataFrame:
        return self.scan().head(rows).collect()

    def column(self, name: str) -> pl.Series:
        return self.scan().select(name).collect().to_series()

    def value_counts(self, name: str, most: int) -> pl.DataFrame:
        """Each `value` with its `count`, in order. It stops early past `most` different ones."""
        total = pl.DataFrame(schema={"value": self.schema[name], "count": pl.Int64})
        for batch in self.batches([name]):
            counts = batch.to_series().alias("value").value_counts().cast({"count": pl.Int64})
            total = pl.concat([total, counts]).group_by("value").sum()
            if total.height > most:
                break
        return total.sort("value")

    def where(self, mask: NDArray[np.bool_]) -> Iterator[pl.DataFrame]:
        start = 0
        for batch in self.batches():
            yield batch.filter(mask[start : start + batch.height])
            start += batch.height

    def sample(self, rows: int, seed: int = 0) -> pl.DataFrame:
        """At most `rows` rows, drawn evenly and kept in order."""
        height = self.height
        if height <= rows:
            return self.scan().collect()
        mask = np.zeros(height, bool)
        mask[np.random.default_rng(seed).choice(height, rows, replace=False, shuffle=False)] = True
        return pl.concat(self.where(mask), rechunk=True)

    def fingerprint(self) -> str:
        """Of the files as they are, so also of each row's line. `digests` knows rows by value."""
        return fingerprint(*self.parts)


def user_columns(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.drop(BOOKKEEPING, strict=False)


def pipelined(work: Callable[[In], Out], items: Iterable[In], depth: int = 2) -> Iterator[Out]:
    """`map` in order on a few threads, holding only `depth` items ahead of the consumer."""
    pending: deque[Future[Out]] = deque()
    with ThreadPoolExecutor(depth) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
