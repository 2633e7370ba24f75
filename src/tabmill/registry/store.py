"""A pipeline's versions, and which of them is the champion."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from tabmill.errors import TabmillError, listed
from tabmill.files import UNFINISHED, flush_to_disk, publish_text, publishing, remove, retire
from tabmill.metrics import finite
from tabmill.promote.gate import Verdict
from tabmill.registry.version import Version


class State(BaseModel):
    champions: list[int] = []
    """Each champion in turn. The last one serves, and a rollback returns to the one before."""
    verdicts: dict[int, Verdict] = {}
    judged: str = ""
    """The challenger and gate settings that were judged last, and need not be again."""
    withdrawn: list[int] = []
    """Versions that a person replaced. Only a person brings them back."""
    debt: float = 0.0
    """Small losses accepted since the last clear gain, as a share of the error."""
    test_uses: dict[str, int] = {}
    """How often the gate has looked at the test rows of each ledger."""


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._versions = folder / "versions"
        self._state = folder / "state.json"

    @property
    def state(self) -> State:
        return (
            State.model_validate_json(self._state.read_bytes()) if self._state.exists() else State()
        )

    @contextmanager
    def changing(self) -> Iterator[State]:
        """The state, for one writer at a time. It is published if the block succeeds."""
        with self._lock():
            state = self.state
            yield state
            publish_text(self._state, state.model_dump_json(indent=2))

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "lock")

    def versions(self) -> list[Version]:
        return sorted(
            map(Version, self._versions.glob("[0-9]*")), key=lambda version: version.number
        )

    def version(self, number: int) -> Version:
        found = {version.number: version for version in self.versions()}
        if number not in found:
            raise TabmillError(
                f"there is no version {number}. Stored: {listed(found, 20) or 'none'}."
            )
        return found[number]

    @property
    def champion(self) -> Version | None:
        champions = self.state.champions
        return self.version(champions[-1]) if champions else None

    def history(self) -> list[dict[str, Any]]:
        """A row for each version: its scores, and what the gate said."""
        state = self.state
        said = {number: verdict.reason for number, verdict in state.verdicts.items()}
        return [
            {
                "version": version.number,
                "champion": [version.number] == state.champions[-1:],
                "created": version.manifest.created,
                "metric": version.manifest.metric,
                "cv_score": finite(version.manifest.cv_score),
                "test_score": version.scores.get(version.manifest.metric),
                "gate": said.get(version.number, "not judged"),
            }
            for version in self.versions()
        ]

    def find(self, fingerprint: str) -> Version | None:
        return next((v for v in self.versions() if v.manifest.fingerprint == fingerprint), None)

    @contextmanager
    def adding(self) -> Iterator[Path]:
        """A folder to fill, which becomes the next version."""
        with self._lock():
            for abandoned in self._versions.glob(f"{UNFINISHED}*"):
                remove(abandoned)
            number = max((version.number for version in self.versions()), default=0) + 1
            with publishing(self._versions / f"{number:04}") as draft:
                draft.mkdir()
                yield draft
                for file in draft.iterdir():
                    flush_to_disk(file)

    def promote(self, number: int) -> None:
        with self.changing() as state:
            self.version(number)
            if state.champions[-1:] != [number]:
                _withdraw_champion(state)
                state.champions.append(number)
                state.withdrawn = [other for other in state.withdrawn if other != number]

    def rollback(self) -> int:
        with self.changing() as state:
            if len(state.champions) < 2:
                raise TabmillError("there is no earlier champion to roll back to.")
            _withdraw_champion(state)
            state.champions.pop()
            return state.champions[-1]

    def prune(self, keep: int) -> list[int]:
        """Remove all but the newest, sparing the champion and its fallback."""
        with self.changing() as state:
            old = [v for v in self.versions()[:-keep] if v.number not in state.champions[-2:]]
            gone = [version.number for version in old]
            state.champions = [number for number in state.champions if number not in gone]
        for version in old:
            retire(version.folder)
        return gone


def _withdraw_champion(state: State) -> None:
    state.withdrawn += state.champions[-1:]
    state.debt = 0.0
