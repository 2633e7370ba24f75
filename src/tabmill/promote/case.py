"""What the gate is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tabmill.evaluate.scores import Scored
from tabmill.metrics import METRICS, Metric
from tabmill.model.file import ModelFile
from tabmill.model.manifest import Manifest
from tabmill.promote.comparison import Export
from tabmill.registry.policy import Gate
from tabmill.registry.version import Version
from tabmill.search.options import chosen_options

Load = Callable[[Version, bool], ModelFile]
"""Gives a version's model or, if asked, the fit that never saw its test rows."""


@dataclass(frozen=True)
class Case:
    challenger: Version
    export: Export
    scored: Scored
    """The challenger's output for the test rows."""
    gate: Gate
    dropped: list[str]
    kept: list[str]
    """The pipeline's `drop` and `keep`."""
    load: Load
    refit: Callable[[Manifest], Scored]
    """Trains another version's pipeline on the export's training rows, and scores its test rows."""

    @property
    def manifest(self) -> Manifest:
        return self.challenger.manifest

    @property
    def metric(self) -> Metric:
        return METRICS[self.manifest.metric]

    @cached_property
    def rows(self) -> pl.DataFrame:
        return pl.concat([self.export.train, self.export.test], how="diagonal_relaxed")


def same_recipe(one: Manifest, other: Manifest) -> bool:
    """Whether the same rows would give both the same model."""

    def recipe(manifest: Manifest) -> object:
        features = set(manifest.inputs.features) - {one.group, other.group}
        return chosen_options(manifest.training), manifest.code, manifest.inputs.sql, features

    return recipe(one) == recipe(other)
