"""The `validated` stage."""

import shutil
from pathlib import Path

import polars as pl

from tabmill.contract.draft import draft_contract
from tabmill.contract.schema import Contract
from tabmill.contract.validation import Validation, validate
from tabmill.engine.run import Run
from tabmill.errors import TabmillError, counted, listed, near_miss
from tabmill.files import fingerprint, publishing
from tabmill.project.drafts import Drafts
from tabmill.stages.holdout import validate_test_file
from tabmill.stages.result import Check, FailedChecks, Result
from tabmill.table.parts import Table, user_columns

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
    rows = _rows_check(found, table.height, pipeline.max_rejected, file, run.project.label(rejects))
    checks = [columns, rows, _table_check(found, file)]
    if not all(check.passed for check in checks):
        raise FailedChecks(checks)
    notes = [rows.message] if found.rejected else []
    if found.unlabelled:
        aside = counted(found.unlabelled, "row")
        notes.append(f'Set aside for having no "{pipeline.target}": {aside}.')
    known = {*contract.schema.columns, *pipeline.drop}
    if new := [name for name in table.schema if name not in known]:
        notes.append(f"In the table but not in {file}, and so unchecked: {listed(new)}.")
    if test := raw.state["test"]:
        notes += validate_test_file(Table(raw.folder / test), contract, pipeline.target, out)
    broken = [(*rule, count) for rule, count in found.by_rule.most_common()]
    return Result(
        facts={
            "rows": Table(out / "valid").height,
            "rejected": found.rejected,
            "without a target": found.unlabelled,
            "rejected rows": str(rejects),
        },
        tables={"Broken rules": pl.DataFrame(broken, ["column", "rule", "rows"], orient="row")},
        checks=checks,
        notes=notes,
        schema=raw.schema,
    )


def _columns_check(contract: Contract, present: list[str], dropped: list[str], file: str) -> Check:
    absent = [name for name in contract.required if name not in present and name not in dropped]
    if not absent:
        return Check("contract_columns", True, "The table has every column of the contract.")
    hint = near_miss(absent[0], [name for name in present if name not in contract.schema.columns])
    said = f"The table has no column {listed(absent)}, which {file} requires. {hint}".strip()
    advice = "Mend the export, or take it out of the contract."
    return Check("contract_columns", False, f"{said} {advice}")


def _table_check(found: Validation, file: str) -> Check:
    broken = "; ".join(found.whole_table[:5])
    said = broken and f"{broken}. Mend the export, or the rule in {file}."
    return Check.unless("contract_table", said, "No column is broken as a whole.")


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
