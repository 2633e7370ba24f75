"""One run of one pipeline: computes each stage at most once, and reuses what has not changed."""

import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tabmill import progress
from tabmill.errors import TabmillError, naming
from tabmill.files import UNFINISHED, fingerprint, publish_text, remove, retire, scratch
from tabmill.model.fitted import Model
from tabmill.project.pipeline import Pipeline
from tabmill.project.project import Project
from tabmill.registry.store import Registry
from tabmill.registry.version import Version
from tabmill.stages.result import Result

_IDLE_SECONDS = 3600
"""A stage's older outputs are removed once no run has used them for this long."""


@dataclass(frozen=True)
class Stage:
    name: str
    compute: Callable[["Run", Path], Result]
    """Writes its files into the folder, which is published only if it returns."""
    upstream: tuple[str, ...] = ()
    settings: Callable[["Run"], object] | None = None
    """All that it depends on beside its upstream results. Without this, it always computes."""
    kinds: tuple[str, ...] = ()
    checks: Mapping[str, str] = field(default_factory=dict)
    blocking: bool = False
    wanted: Callable[[Pipeline], object] = lambda pipeline: True


@dataclass(frozen=True)
class Overrides:
    budget: float | None = None
    cluster: str | None = None
    files: tuple[str, ...] = ()
    """Files to score, in place of all that are waiting."""


class Run:
    """Dagster may run each stage in a process of its own, so a run's results are noted on disk."""

    def __init__(
        self,
        stages: Mapping[str, Stage],
        project: Project,
        name: str,
        run_id: str | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        self.stages, self.project, self.name = stages, project, name
        self.overrides = overrides or Overrides()
        self.folder = project.folder(name)
        self.notes: list[str] = []
        self.error: Exception | None = None
        """What stopped the run. Dagster keeps only its text."""
        self._journal = self.folder / "runs" / f"{run_id or uuid.uuid4().hex}.json"
        self._results: dict[str, Result] = {}
        self._models: dict[int, Model] = {}
        self._created = time.time()

    @cached_property
    def pipeline(self) -> Pipeline:
        pipeline = self.project.pipeline(self.name)
        search = pipeline.search.model_copy(
            update={"budget": self.overrides.budget or pipeline.search.budget}
        )
        return pipeline.model_copy(
            update={"search": search, "cluster": self.overrides.cluster or pipeline.cluster}
        )

    @property
    def registry(self) -> Registry:
        return self.project.registry(self.name)

    @property
    def started(self) -> float:
        return float(self._noted().get("started", self._created))

    def begin(self, started: float) -> None:
        """Count a budget from this moment, such as the start of the command."""
        self._note(started=started)

    def model(self, stored: Version) -> Model:
        if stored.number not in self._models:
            self._models[stored.number] = stored.load(self.pipeline.trusted, self.notes)
        return self._models[stored.number]

    @contextmanager
    def blaming(self, path: Path | None = None) -> Iterator[None]:
        """Errors in the block name this file; by default, the pipeline file."""
        with naming(self.project.label(path or self.project.pipeline_file(self.name))):
            yield

    def result(self, name: str) -> Result:
        """A stage's result in this run. Whatever it needs is brought up to date first."""
        if name not in self._results:
            noted = self._noted().get(name)
            try:
                folder = (
                    self.folder / "stages" / name / noted
                    if noted
                    else self._bring_up(self.stages[name])
                )
            except Exception as error:
                self.error = error
                raise
            self._results[name] = Result.load(folder)
        return self._results[name]

    def finish(self) -> dict[str, Result]:
        return {
            name: self.result(name)
            for name, stage in self.stages.items()
            if stage.wanted(self.pipeline)
        }

    def _bring_up(self, stage: Stage) -> Path:
        self.project.make_home()
        inputs = [
            self.result(name).fingerprint
            for name in stage.upstream
            if stage.settings and self.stages[name].wanted(self.pipeline)
        ]
        key = stage.settings and fingerprint(
            stage.name, inputs, stage.settings(self), version("tabmill")
        )
        shelf = self.folder / "stages" / stage.name
        with _alone(shelf):
            folder = (
                shelf / key if key and (shelf / key).exists() else self._compute(stage, shelf, key)
            )
            folder.touch()
            _tidy(shelf)
        self._note(**{stage.name: folder.name})
        return folder

    def _compute(self, stage: Stage, shelf: Path, key: str | None) -> Path:
        with scratch(shelf / "new") as draft:
            draft.mkdir()
            progress.advance(f"{self.name}: {stage.name}")
            result = stage.compute(self, draft)
            result = replace(result, fingerprint=result.fingerprint or key or "")
            result.save(draft)
            folder = shelf / (key or fingerprint(result.to_json()))
            if not folder.exists():
                draft.rename(folder)
        return folder

    def _noted(self) -> dict[str, Any]:
        return dict(json.loads(self._journal.read_bytes())) if self._journal.exists() else {}

    def _note(self, **entries: object) -> None:
        with _alone(self._journal.parent):
            _tidy(self._journal.parent)
            publish_text(
                self._journal, json.dumps({"started": self._created} | self._noted() | entries)
            )


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """The system frees the lock of a killed run, so anything unfinished here is abandoned."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        progress.advance("waiting for another run of this pipeline")
        lock.acquire()
    try:
        for abandoned in folder.glob(f"{UNFINISHED}*"):
            remove(abandoned)
        yield
    finally:
        lock.release()


def _tidy(shelf: Path) -> None:
    by_use = sorted(shelf.iterdir(), key=lambda path: path.stat().st_mtime)
    for old in by_use[:-2]:
        if old.stat().st_mtime < time.time() - _IDLE_SECONDS:
            retire(old)


def require_champion(project: Project, name: str) -> Version:
    registry = project.registry(name)
    if champion := registry.champion:
        return champion
    project.require(name)
    if verdicts := registry.state.verdicts:
        last = max(verdicts)
        raise TabmillError(
            f"{name} has no champion: version {last} was refused, because {verdicts[last].reason} "
            f"`tabmill promote {name} {last}` uses it anyway."
        )
    raise TabmillError(f"{name} has no trained model yet. Run `tabmill run {name}` first.")
