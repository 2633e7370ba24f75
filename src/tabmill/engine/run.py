"""One run of one pipeline: computes each stage at most once, and reuses what has not changed."""

import time
import uuid
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tabmill import progress
from tabmill.engine.cache import Cache
from tabmill.engine.graph import STAGES, Stage, stages_of
from tabmill.engine.journal import Journal
from tabmill.files import fingerprint
from tabmill.project.pipeline import read_pipeline
from tabmill.project.project import Project
from tabmill.stages.job import Job
from tabmill.stages.result import Result
from tabmill.stages.summary import Results, Summary, summarize


@dataclass(frozen=True)
class Overrides:
    budget: float | None = None
    cluster: str | None = None
    files: tuple[str, ...] = ()
    """Files to score, in place of all that are waiting."""


class Run:
    def __init__(
        self,
        project: Project,
        name: str,
        run_id: str | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        self._project, self._name, self._overrides = project, name, overrides or Overrides()
        self._journal_file = project.folder(name) / "runs" / f"{run_id or uuid.uuid4().hex}.json"
        self._results: dict[str, Result] = {}
        self.started = time.time()
        """The moment from which a budget counts. Set it before asking for any result."""
        self.error: Exception | None = None
        """What stopped the run. Dagster keeps only its text."""

    @property
    def _journal(self) -> Journal:
        return Journal(self._journal_file, self.started)

    @cached_property
    def job(self) -> Job:
        pipeline, asked = read_pipeline(self._project, self._name), self._overrides
        search = pipeline.search.model_copy(
            update={"budget": asked.budget or pipeline.search.budget}
        )
        pipeline = pipeline.model_copy(
            update={"search": search, "cluster": asked.cluster or pipeline.cluster}
        )
        return Job(self._project, self._name, pipeline, self._journal.read().started, asked.files)

    def result(self, name: str) -> Any:
        """A stage's result in this run, or None if the pipeline does not want that stage."""
        try:
            if name not in self._results and STAGES[name].wanted(self.job.pipeline):
                self._results[name] = self._bring_up(STAGES[name])
        except Exception as error:
            self.error = error
            raise
        return self._results.get(name)

    def finish(self) -> Summary:
        for stage in stages_of(self.job.pipeline):
            self.result(stage.name)
        results = Results(**{each.name: self.result(each.name) for each in fields(Results)})
        return summarize(self.job, results, (self.result("predictions"), self.result("drift")))

    def _bring_up(self, stage: Stage) -> Result:
        job, journal = self.job, self._journal
        cache = Cache(job.folder / "stages" / stage.name, stage.result_type)
        if done := journal.read().outputs.get(stage.name):
            return cache.load(done)
        job.project.make_home()
        inputs = {name: self.result(name) for name in stage.inputs}

        def compute(folder: Path) -> Result:
            progress.advance(f"{job.name}: {stage.name}")
            return stage.compute(job, folder, **inputs)

        key = None
        if stage.settings:
            upstream = [result.fingerprint for result in inputs.values()]
            key = fingerprint(
                stage.name, upstream, stage.settings(job, **inputs), version("tabmill")
            )
        journal.record(stage.name, entry := cache.entry(key, compute))
        return cache.load(entry)
