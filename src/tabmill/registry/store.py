"""A pipeline's versions, and which of them is the champion."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tabmill.errors import DamagedError, TabmillError, listed
from tabmill.files import UNFINISHED, as_typed, locked, publish_text, publishing, remove, retire
from tabmill.model.file import as_damage
from tabmill.registry.state import State
from tabmill.registry.version import Version


@dataclass(frozen=True)
class Listing:
    """A version as `tabmill models` shows it."""

    version: int
    champion: bool
    gate: str
    created: str | None = None
    metric: str | None = None
    cv_score: float | None = None
    test_score: float | None = None
    damage: str | None = None


class Registry:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self._versions = folder / "versions"
        self._state = folder / "state.json"

    @property
    def state(self) -> State:
        # Versions are listed first, since the state is written before the first of them.
        if not self.versions() and not self._state.exists():
            return State([])
        try:
            with as_damage():
                return msgspec.json.decode(self._state.read_bytes(), type=State)
        except DamagedError as error:
            raise DamagedError(
                f"{as_typed(self._state)}: {error} It says which version is the champion. Restore "
                f"it from a backup, or choose one with `tabmill promote {self.name} VERSION`; "
                f"`tabmill models {self.name}` lists them."
            ) from None

    @contextmanager
    def changing(self, afresh: bool = False) -> Iterator[State]:
        """The state, for one writer at a time. It is published if the block succeeds.

        With `afresh`, an empty state takes the place of a damaged one.
        """
        with self._lock():
            try:
                state = self.state
            except DamagedError:
                if not afresh:
                    raise
                state = State([])
            yield state
            self._publish(state)

    def _publish(self, state: State) -> None:
        publish_text(self._state, msgspec.json.format(msgspec.json.encode(state)).decode())

    def _lock(self) -> AbstractContextManager[Any]:
        return locked(self.folder / "lock")

    def versions(self) -> list[Version]:
        folders = (folder for folder in self._versions.glob("[0-9]*") if folder.name.isdigit())
        return sorted((Version(self.name, f) for f in folders), key=lambda version: version.number)

    def version(self, number: int) -> Version:
        found = {version.number: version for version in self.versions()}
        if number not in found:
            raise TabmillError(
                f"there is no version {number}. Stored: {listed(found, 20) or 'none'}."
            )
        return found[number]

    def expected(self, number: int) -> Version:
        """A version that the state names, which is damaged if its folder is gone."""
        return Version(self.name, self._versions / f"{number:04}")

    @property
    def champion(self) -> Version | None:
        champions = self.state.champions
        return self.expected(champions[-1]) if champions else None

    def history(self, state: State) -> list[Listing]:
        numbers = {version.number for version in self.versions()}.union(state.champions[-2:])
        return [_listing(self.expected(number), state) for number in sorted(numbers)]

    @contextmanager
    def adding(self) -> Iterator[tuple[int, Path]]:
        """The next version's number, and a folder to fill, which then becomes that version."""
        with self._lock():
            state = self.state
            self._publish(state)
            for abandoned in self._versions.glob(f"{UNFINISHED}*"):
                remove(abandoned)
            stored = (version.number for version in self.versions())
            number = max([0, *stored, *state.champions, *state.verdicts]) + 1
            with publishing(self.expected(number).folder, durable=True) as draft:
                draft.mkdir()
                yield number, draft

    def promote(self, number: int) -> None:
        with self.changing(afresh=True) as state:
            self.version(number).require_usable()
            if state.champions[-1:] != [number]:
                _withdraw_champion(state)
                state.champions.append(number)
                state.withdrawn = [other for other in state.withdrawn if other != number]

    def rollback(self) -> int:
        with self.changing() as state:
            if len(state.champions) < 2:
                raise TabmillError("there is no earlier champion to roll back to.")
            self.expected(state.champions[-2]).require_usable()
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


def _listing(version: Version, state: State) -> Listing:
    verdict = state.verdicts.get(version.number)
    row = Listing(
        version.number,
        [version.number] == state.champions[-1:],
        verdict.reason if verdict else "not judged",
    )
    try:
        manifest = version.manifest
        row = replace(
            row, created=manifest.created, metric=manifest.metric, cv_score=manifest.cv_score
        )
        row = replace(row, test_score=version.scores.get(manifest.metric))
        version.check_files(scored=verdict is not None)
    except TabmillError as error:
        return replace(row, damage=str(error))
    return row
