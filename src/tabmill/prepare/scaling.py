"""Steps that set a number's scale. The automatic treatment does not scale their columns again."""

from abc import abstractmethod

import polars as pl

from tabmill.model.columns import Logged, Rescaled
from tabmill.prepare.step import ColumnStep, Context


class NumberStep(ColumnStep):
    def suits(self, column: pl.Series) -> bool:
        return column.dtype.is_numeric()


class Scaling(NumberStep):
    @abstractmethod
    def statistics(self, values: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        """What to subtract, and what to divide by."""

    def learn(self, frame: pl.DataFrame, context: Context) -> Rescaled:
        names = self.chosen(frame)
        if not names:
            return Rescaled([], [], [])
        pairs = [self.statistics(pl.col(name).cast(pl.Float64)) for name in names]
        found = frame.select(
            s.alias(f"{i} {j}") for i, p in enumerate(pairs) for j, s in enumerate(p)
        )
        centres = [centre or 0.0 for centre in found.row(0)[::2]]
        spreads = [
            spread if spread and spread > 1e-14 * abs(centre) else 1.0
            for centre, spread in zip(centres, found.row(0)[1::2], strict=True)
        ]
        return Rescaled(names, centres, spreads)


class Standardize(Scaling):
    """Mean 0 and standard deviation 1."""

    def statistics(self, values: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        return values.mean(), values.std(ddof=0)


class MinMax(Scaling):
    """The training rows' range becomes 0 to 1."""

    def statistics(self, values: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        return values.min(), values.max() - values.min()


class Robust(Scaling):
    """Median 0 and interquartile range 1, so that outliers do not set the scale."""

    def statistics(self, values: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        return values.median(), values.quantile(0.75, "linear") - values.quantile(0.25, "linear")


class Unscaled(Scaling):
    """Keeps the columns in their own units, where the automatic treatment would standardize."""

    def statistics(self, values: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        return pl.lit(0.0), pl.lit(1.0)


class Log(NumberStep):
    """log(1 + x), mirrored for negative numbers."""

    def learn(self, frame: pl.DataFrame, context: Context) -> Logged:
        return Logged(self.chosen(frame))
