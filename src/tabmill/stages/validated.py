"""The `validated` stage."""

import shutil
from pathlib import Path

import polars as pl

from tabmill.data.contract import Contract
from tabmill.data.draft import draft_contract
from tabmill.data.table import Table, user_columns
from tabmill.data.validation import Validation, validate
from tabmill.errors import TabmillError, counted, listed, suggest
from tabmill.files import fingerprint, publishing
from tabmill.project.drafts import Drafts
from tabmill.stages.result import Check, FailedChecks, Result
from tabmill.stages.run import Run

REJECTED = "rejected.csv"


def settings(run: Run) -> object:
    """The contract is drafted here if there is none, since the result depends on its text."""
    pipeline, path = run.pipeline, run.project.contract_file(run.name)
    if not path.exists():
        raw = run.result("raw")
        sample = user_columns(Table(raw.folder / raw.state["table"]).sample(100_000))
        if sample.is_empty():
            raise TabmillError(f"{run.name}: the SQL or `where` leaves no rows.")
        text = draft_contract(run.name, sample.drop(pipeline.drop), pipeline.target, pipeline.key)
        Drafts(run.project, run.name).write(path, text)
    return fingerprint(path), pipeline.target, pipeline.max_rejected, pipeline.drop


def validated(run: Run, out: Path) -> Result:
    """The rows that keep the contract in schemas/. The others are listed with their reasons."""
    raw, pipeline, path = run.result("raw"), run.pipeline, run.project.contract_file(run.name)
    table, file = Table(raw.folder / raw.state["table"]), run.project.label(path)
    with run.blaming(path):
        contract = Contract.load(path)
    columns = _columns_check(contract, list(table.schema), pipeline.drop, file)
    if not columns.passed:
        raise FailedChecks([columns])
    with run.blaming(path):
        found = validate(table, contract, pipeline.target, Table(out / "valid"), out / REJECTED)
    rejects = run.folder / REJECTED
    with publishing(rejects) as draft:
        shutil.copyfile(out / REJECTED, draft)
    rules = pl.DataFrame(
        [(*rule, rows) for rule, rows in found.by_rule.most_common()],
        ["column", "rule", "rows"],
        orient="row",
    )
    whole = "; ".join(found.whole_table[:5])
    checks = [
        columns,
        _rows_check(found, table.height, pipeline.max_rejected, file, run.project.label(rejects)),
        Check(
            "contract_table",
            not whole,
            f"{whole}. Mend the export, or the rule in {file}."
            if whole
            else "No column is broken as a whole.",
        ),
    ]
    if not all(check.passed for check in checks):
        raise FailedChecks(checks)
    notes = [checks[1].message] if found.rejected else []
    if found.unlabelled:
        notes.append(
            f'Set aside for having no "{pipeline.target}": {counted(found.unlabelled, "row")}.'
        )
    if new := [
        c for c in table.schema if c not in contract.schema.columns and c not in pipeline.drop
    ]:
        notes.append(f"In the table but not in {file}, and so unchecked: {listed(new)}.")
    if raw.state["test"]:
        notes += _test_rows(Table(raw.folder / raw.state["test"]), contract, pipeline.target, out)
    valid = Table(out / "valid").height
    facts = {
        "rows": valid,
        "rejected": found.rejected,
        "without a target": found.unlabelled,
        "rejected rows": str(rejects),
    }
    return Result(
        facts=facts, tables={"Broken rules": rules}, checks=checks, notes=notes, schema=raw.schema
    )


def _columns_check(contract: Contract, present: list[str], dropped: list[str], file: str) -> Check:
    if absent := [
        name for name in contract.required if name not in present and name not in dropped
    ]:
        unknown = [name for name in present if name not in contract.schema.columns]
        hint = suggest(absent[0], unknown) if unknown else ""
        hint = f" {hint}" if hint.startswith("Did") else ""
        return Check(
            "contract_columns",
            False,
            f"The table has no column {listed(absent)}, which {file} requires.{hint} Mend the "
            "export, or take it out of the contract.",
        )
    return Check("contract_columns", True, "The table has every column of the contract.")


def _rows_check(found: Validation, rows: int, limit: float, file: str, rejects: str) -> Check:
    if not found.rejected:
        return Check("contract_rows", True, "Every row keeps the contract.")
    (column, rule), _ = found.by_rule.most_common(1)[0]
    said = (
        f"Rejected {found.rejected:,} of {rows:,} rows, most for the rule "
        f"`{f'{column} {rule}'.strip()}`; see {rejects}."
    )
    if found.rejected <= max(limit * rows, 1 if limit else 0):
        return Check("contract_rows", True, said)
    return Check(
        "contract_rows",
        False,
        f"{said} That is past the limit of {limit:.0%}: mend the export, or change {file} or "
        "`max_rejected`.",
    )


def _test_rows(table: Table, contract: Contract, target: str, out: Path) -> list[str]:
    found = validate(
        table,
        contract.for_scoring(table.schema),
        target,
        Table(out / "test"),
        out / "rejected_test.csv",
    )
    lost = found.rejected + found.unlabelled
    return (
        [
            f"The test file has {counted(lost, 'row')} with no target or against the contract, "
            "left out."
        ]
        if lost
        else []
    )
