"""Opens a stored version for scoring, with its project's sources and contract as they are now."""

from dataclasses import replace
from functools import partial
from typing import Any

from tabmill.contract.rules import failures
from tabmill.errors import TabmillError, listed, naming
from tabmill.files import fingerprint
from tabmill.model.file import ModelFile
from tabmill.model.manifest import Rules
from tabmill.notes import Note
from tabmill.project.project import Project
from tabmill.project.scoring_keys import input_files, trust_of
from tabmill.read.source import Source
from tabmill.registry.version import Version
from tabmill.score.predictor import Predictor
from tabmill.score.surroundings import Surroundings


def chosen_version(project: Project, name: str, number: int | None = None) -> Version:
    """That version, or else the champion."""
    registry = project.registry(name)
    if number is not None:
        return registry.version(number)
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


def open_predictor(project: Project, version: Version) -> Predictor:
    return Predictor(*open_version(project, version))


def open_version(project: Project, version: Version) -> tuple[ModelFile, Surroundings, list[Note]]:
    name = version.name
    settings = project.settings(name) if project.pipeline_file(name).exists() else {}
    project.make_importable()
    stored = version.load(trust_of(settings))
    joins = len(stored.manifest.inputs.formats) > 1 and "source" in settings
    sources = _sources(project, name, settings) if joins else {}
    around = _with_contract(
        project,
        stored,
        Surroundings(Rules(), project.root, sources, protected=input_files(settings)),
    )
    if project.sql(name) == stored.manifest.inputs.sql:
        return stored, around, []
    return stored, *_spared(stored, around)


def _sources(project: Project, name: str, settings: dict[str, Any]) -> dict[str, Source]:
    from tabmill.project.sources import Sources  # Only side tables are worth importing pydantic.

    with naming(project.label(project.pipeline_file(name))):
        return Sources.checked(source=settings["source"]).sources


def _with_contract(project: Project, stored: ModelFile, around: Surroundings) -> Surroundings:
    manifest = stored.manifest
    path = project.contract_file(manifest.name)
    if not path.exists():
        return around
    if manifest.rules.source == fingerprint(path) and not manifest.rules.in_code:
        return replace(around, rules=manifest.rules)
    from tabmill.contract.schema import Contract  # pandera takes longer than most scoring does.

    with naming(project.label(path)):
        contract = Contract.load(path).for_scoring(manifest.inputs.features)
    coded = partial(contract.failures, training=False) if contract.rules.in_code else None
    return replace(around, rules=contract.rules, coded_checks=coded)


def _spared(stored: ModelFile, around: Surroundings) -> tuple[Surroundings, list[Note]]:
    """Without the rules that were written for another query, as the model's own values show."""
    own, rules, coded = (
        stored.probe.typical_rows(stored.manifest.inputs),
        around.rules,
        around.coded_checks,
    )
    unfit = set(failures(rules, own)["column"])
    if coded and (also := set(coded(own)["column"])):
        unfit, coded = unfit | (also & set(own.columns)), None
    kept = replace(rules, columns={n: each for n, each in rules.columns.items() if n not in unfit})
    said = (
        f"Version {stored.manifest.version} uses its own, older SQL, so the contract's rules for "
        f"{listed(sorted(unfit))} do not apply to it."
    )
    return replace(around, rules=kept, coded_checks=coded), [
        Note("older_sql", said)
    ] if unfit else []
