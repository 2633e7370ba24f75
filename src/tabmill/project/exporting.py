"""Writes a stored version as one file that scores without its project."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tabmill import limits
from tabmill.errors import DamagedError, TabmillError, listed
from tabmill.files import publishing
from tabmill.model.estimator import Estimator
from tabmill.model.file import SUFFIX, ModelFile
from tabmill.model.manifest import Inputs
from tabmill.model.probe import Cells
from tabmill.model.scikit import Scikit, holds_rows
from tabmill.model.transforms import KernelProjection
from tabmill.model.walking import operations
from tabmill.notes import Note
from tabmill.project.project import Project
from tabmill.project.serving import open_version
from tabmill.registry.version import Version
from tabmill.score.surroundings import Surroundings
from tabmill.sql.query import Query, table_names
from tabmill.table.formats import DTYPES, as_text
from tabmill.table.parts import FILE, LINE, PROBLEM, ROW, Table, user_columns

_LIBRARIES = ["numpy", "polars", "onnxruntime", "msgspec"]


@dataclass(frozen=True)
class Exported:
    libraries: list[str]
    """What scoring it needs beside tabmill."""
    carried: list[str]
    """The side tables that it holds."""
    needed: list[str]
    """The side tables that whoever scores must give."""
    trust: list[str]
    """The user's own classes, which whoever scores must name."""
    notes: list[Note]


def export_version(project: Project, version: Version, path: Path) -> Exported:
    if path.suffix != SUFFIX or path.is_dir():
        raise TabmillError(f"{path}: the output must be a file that ends in {SUFFIX}.")
    stored, around, notes = open_version(project, version)
    inputs = _without_unused_sources(stored.manifest.inputs)
    # The sources' addresses and queries, and the filter on them, are the project's business.
    manifest = replace(
        stored.manifest,
        inputs=inputs,
        rules=around.rules,
        scores=_scores(version),
        pipeline={},
        row_files={},
    )
    stored = replace(stored, manifest=manifest)
    _, *joined = inputs.formats
    if inputs.sql:
        stored = replace(stored, tables=_carried(stored, around))
    with publishing(path) as draft:
        stored.write(draft)
    members = {member.kind: member for member in operations(stored.model, Scikit)}
    libraries = [*_LIBRARIES, *(["duckdb", "pyarrow"] if inputs.sql else [])]
    libraries += ["scikit-learn", "skops"] if members else []
    needed = [name for name in joined if name not in stored.tables]
    own = [kind for kind in members if not kind.startswith("sklearn.")]
    return Exported(
        libraries, list(stored.tables), needed, own, notes + _caveats(stored, needed, own)
    )


def _without_unused_sources(inputs: Inputs) -> Inputs:
    main, used = next(iter(inputs.formats)), table_names(inputs.sql) if inputs.sql else set()
    return replace(
        inputs, formats={n: f for n, f in inputs.formats.items() if n == main or n.lower() in used}
    )


def _carried(stored: ModelFile, around: Surroundings) -> dict[str, Cells]:
    """The side tables that are small, and not the training table under another name."""
    inputs = stored.manifest.inputs
    main, target = next(iter(inputs.formats)), set(inputs.labels)
    with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
        tables = around.side_tables(stored, Path(folder))
        _require_self_contained(inputs, tables, Path(folder, "main"))
        return {
            name: {
                c.name: as_text(c).to_list()
                for c in user_columns(table.scan().collect())
                if c.name in inputs.formats[name]
            }
            for name, table in tables.items()
            if table.height * len(table.schema) <= limits.CARRIED_CELLS
            and around.sources[name] != around.sources.get(main)
            and not (
                target and target <= set(table.schema) and set(inputs.needs) <= set(table.schema)
            )
        }


def _require_self_contained(inputs: Inputs, tables: dict[str, Table], scratch: Path) -> None:
    assert inputs.sql
    schema = {name: DTYPES[format.type] for name, format in inputs.main_formats.items()}
    schema |= {ROW: pl.Int64(), LINE: pl.Int64(), FILE: pl.String(), PROBLEM: pl.String()}
    main = Table.write(scratch, [pl.DataFrame(schema=schema)])
    try:
        list(
            Query(inputs.sql, inputs.tracked_sql, sealed=True).run(
                {next(iter(inputs.formats)): main, **tables}
            )
        )
    except TabmillError as error:
        raise TabmillError(
            "an exported model's SQL may read only its named sources, and this one does not run "
            f"so ({str(error).splitlines()[0]}). Name each table that it reads under `source`, "
            "and train again."
        ) from None


def _caveats(stored: ModelFile, needed: list[str], own: list[str]) -> list[Note]:
    model, in_code = stored.model, stored.manifest.rules.in_code
    holding = (
        any(each.holds_rows for each in operations(model, Estimator))
        or any(holds_rows(each.fitted) for each in operations(model, Scikit))
        or any(operations(model, KernelProjection))
    )
    notes = [
        Note(
            "carried_table",
            f'It carries the side table "{name}" as it is now. Score with `--with {name}=FILE` to '
            "use a newer one.",
        )
        for name in stored.tables
    ]
    notes += [
        Note(
            "needed_table",
            f'Its SQL joins "{name}", which it does not carry. Score with `--with {name}=FILE`.',
        )
        for name in needed
    ]
    if holding:
        said = (
            "It holds prepared training rows, as kernels and neighbours do. For a model without "
            "any, set `search: {hold_rows: false}` or leave those out of `models` and `prepare`."
        )
        notes.append(Note("holds_rows", said))
    if in_code:
        notes.append(
            Note("rules_left_out", f"The contract's checks in code stay behind: {listed(in_code)}.")
        )
    if own:
        said = (
            f"It holds your {listed(own)}, which must be importable there and named with --trust."
        )
        notes.append(Note("own_classes", said))
    return notes


def _scores(version: Version) -> dict[str, float | None]:
    """They are only for people to read, so their loss does not stop an export."""
    try:
        return version.scores
    except DamagedError:
        return {}
