"""What every stage may use beside its inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tabmill.errors import naming
from tabmill.model.file import ModelFile
from tabmill.model.scikit import Trust
from tabmill.project.own_code import code_fingerprint
from tabmill.project.pipeline import Pipeline
from tabmill.project.project import Project
from tabmill.project.scoring_keys import own_classes
from tabmill.registry.store import Registry
from tabmill.registry.version import Version


@dataclass(frozen=True)
class Job:
    project: Project
    name: str
    pipeline: Pipeline
    started: float
    """The moment from which a budget counts."""
    files: tuple[str, ...] = ()
    """Files to score, in place of all that are waiting."""
    _loaded: dict[tuple[int, bool], ModelFile] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.project.folder(self.name)

    @property
    def registry(self) -> Registry:
        return self.project.registry(self.name)

    @property
    def code(self) -> str:
        """A digest of the user's own classes that the pipeline names."""
        return code_fingerprint(own_classes(self.pipeline.training))

    @property
    def trust(self) -> Trust:
        return Trust(own_classes(self.pipeline.training), self.pipeline.trust)

    def load(self, version: Version, scored: bool = False) -> ModelFile:
        """The model or, with `scored`, the fit that never saw the test rows. Each is read once."""
        key = version.number, scored and version.manifest.refitted
        if key not in self._loaded:
            self._loaded[key] = (version.load_scored if key[1] else version.load)(self.trust)
        return self._loaded[key]

    @contextmanager
    def blaming(self, path: Path | None = None) -> Iterator[None]:
        """Errors in the block name this file; by default, the pipeline file."""
        with naming(self.project.label(path or self.project.pipeline_file(self.name))):
            yield
