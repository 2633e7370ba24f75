"""The `validated` stage."""

import shutil
from pathlib import Path

import polars as pl

from tabmill.contract.draft import draft_contract, with_later_columns
from tabmill.contract.schema import Contract
from tabmill.contract.validation import Validation, validate
from tabmill.errors import TabmillError, counted, listed, near_miss
from tabmill.files import publishing
from tabmill.model.manifest import Rules
from tabmill.notes import Note
from tabmill.project.drafts import Drafts
from tabmill.project.own_code import imports_fingerprint
from tabmill.stages.holdout import validate_test_file
from tabmill.stages.job import Job
from tabmill.stages.raw import Raw
from tabmill.stages.result import Check, Display, FailedChecks, Frame, Result
from tabmill.table.parts import Table, user_columns

REJECTED = "rejected.csv"


class Validated(Result):
    rows: int
    rejected: int
    unlabelled: int
    rejects_file: str
    broken_rules: Frame
    rules: Rules
    types: dict[str, str]

    @property
    def table(self) -> Table:
        return Table(self.folder / "valid")

    @property
    def test_file(self) -> Table:
        return Table(self.folder / "test")

    def display(self) -> Display:
        facts = {
            "rows": self.rows,
            "rejected": self.rejected,
            "without a target": self.unlabelled,
            "rejected rows": self.rejects_file,
        }
        return Display(facts, {"Broken rules": self.broken_rules}, schema=self.types)


def settings(job: Job, raw: Raw) -> object:
    """The contract is drafted or extended here, since the result depends on its text."""
    pipeline, path = job.pipeline, job.project.contract_file(job.name)
    drafts = Drafts(job.project, job.name)
    if not path.exists():
        sample = user_columns(raw.table.sample(100_000))
        if sample.is_empty():
            raise TabmillError(f"{job.name}: the SQL or `where` leaves no rows.")
        text = draft_contract(job.name, sample.drop(pipeline.drop), pipeline.target, pipeline.key)
        drafts.write(path, text)
    elif drafts.untouched(path):
        known = Contract.load(path).schema.columns
        if new := [name for name in raw.types if name not in (*known, *pipeline.drop)]:
            sample, text = raw.table.sample(100_000)[new], path.read_text(encoding="utf-8")
            drafts.write(
                path, with_later_columns(text, sample, len(known), pipeline.target, pipeline.key)
            )
    return imports_fingerprint(path), pipeline.target, pipeline.max_rejected, pipeline.drop


def validated(job: Job, out: Path, raw: Raw) -> Validated:
    """The rows that keep the contract in schemas/. The others are listed with their reasons."""
    pipeline, path = job.pipeline, job.project.contract_file(job.name)
    table, file = raw.table, job.project.label(path)
    with job.blaming(path):
        contract = Contract.load(path)
    columns = _columns_check(contract, list(table.schema), pipeline.drop, file)
    if not columns.passed:
        raise FailedChecks([columns])
    with job.blaming(path):
        found = validate(table, contract, pipeline.target, Table(out / "valid"), out / REJECTED)
    rejects = job.folder / REJECTED
    with publishing(rejects) as draft:
        shutil.copyfile(out / REJECTED, draft)
    rows = _rows_check(found, table.height, pipeline.max_rejected, file, job.project.label(rejects))
    checks = [columns, rows, _table_check(found, file)]
    if not all(check.passed for check in checks):
        raise FailedChecks(checks)
    notes = [Note("rejected", rows.message)] if found.rejected else []
    if found.unlabelled:
        said = f'Set aside for having no "{pipeline.target}": {counted(found.unlabelled, "row")}.'
        notes.append(Note("no_target", said, pipeline.target))
    known = {*contract.schema.columns, *pipeline.drop}
    if Drafts(job.project, job.name).untouched(path) and (
        later := [
            name
            for name in table.schema
            if name in contract.schema.columns and name not in contract.required
        ]
    ):
        notes.append(
            Note(
                "later_columns",
                f"Added to {file} since it was first drafted: {listed(later)}.",
                later[0],
            )
        )
    if new := [name for name in table.schema if name not in known]:
        said = f"In the table but not in {file}, and so unchecked: {listed(new)}."
        notes.append(Note("unchecked", said, new[0]))
    if raw.test_file:
        notes += validate_test_file(raw.test_file, contract, pipeline.target, out)
    broken = [(*rule, count) for rule, count in found.by_rule.most_common()]
    return Validated(
        checks=checks,
        notes=notes,
        rows=Table(out / "valid").height,
        rejected=found.rejected,
        unlabelled=found.unlabelled,
        rejects_file=str(rejects),
        broken_rules=pl.DataFrame(broken, ["column", "rule", "rows"], orient="row"),
        rules=contract.rules,
        types=raw.types,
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
