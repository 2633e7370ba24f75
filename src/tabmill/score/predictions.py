"""Scores one batch of typed rows. It holds no files, so a cluster can run it too."""

from dataclasses import dataclass

import polars as pl

from tabmill.model.fitted import Model
from tabmill.model.probabilities import predicted_classes
from tabmill.score.reasons import reasons
from tabmill.table.target import Target

PROBLEM_COLUMN = "problem"


@dataclass(frozen=True)
class Batch:
    keys: list[pl.Series]
    features: pl.DataFrame
    problems: pl.Series | None
    """Why each row gets no prediction, if any gets none."""

    @property
    def unsound(self) -> int:
        return 0 if self.problems is None else self.problems.count()


@dataclass(frozen=True)
class Scorer:
    model: Model
    target: Target
    background: pl.DataFrame | None = None
    """Typical rows to explain against, if explanations are wanted."""

    def score(self, batch: Batch) -> pl.DataFrame:
        """A row for each row given, led by its keys. One with a problem has nothing else."""
        found = self._unkeyed(batch.features, batch.problems)
        keys = [key.alias(f"{key.name}_key") if key.name in found else key for key in batch.keys]
        return pl.DataFrame([*keys, *found]) if keys else found

    def _unkeyed(self, features: pl.DataFrame, problems: pl.Series | None) -> pl.DataFrame:
        if problems is None:
            return self._predictions(features)
        sound = problems.is_null()
        places = (
            (sound.cum_sum() - 1).set(~sound, None)
            if sound.any()
            else pl.repeat(None, len(sound), dtype=pl.UInt32, eager=True)
        )
        predictions = self._predictions(features.filter(sound))
        return predictions.select(pl.all().gather(places)).with_columns(
            problems.alias(PROBLEM_COLUMN)
        )

    def _predictions(self, features: pl.DataFrame) -> pl.DataFrame:
        model, output = self.model, self.model.predict(features)
        if model.classes:
            columns = [self.target.decode(predicted_classes(output, model.threshold))]
            columns += [
                pl.Series(f"probability_{label}", output[:, self.target.labels.index(label)])
                for label in self.target.in_order
            ]
        else:
            assert model.interval
            reach = model.interval.half_width(features, output) if len(output) else output
            columns = [
                pl.Series("prediction", output),
                pl.Series("lower", model.within_range(output - reach)),
                pl.Series("upper", model.within_range(output + reach)),
            ]
        if self.background is not None:
            columns += reasons(model, features, self.background).get_columns()
        return pl.DataFrame(columns)
