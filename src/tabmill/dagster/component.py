"""tabmill as a Dagster component, for a project that is laid out by `dg`."""

import dagster as dg

from tabmill.dagster.definitions import build_definitions


class TabmillComponent(dg.Component, dg.Model, dg.Resolvable):
    """Trains, judges and scores the pipelines of a tabmill project."""

    project: str = "."
    """The folder that holds pipelines/, from the Dagster project's root."""
    pipelines: list[str] | None = None
    upstream: dict[str, list[str]] | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(
            context.project_root / self.project, self.pipelines, self.upstream, executor=None
        )
