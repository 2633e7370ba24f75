"""The one adapter from a stage's result to what the Dagster UI shows."""

import re
from typing import Any

import dagster as dg
import polars as pl

from tabmill.report.page import data_uri
from tabmill.stages.result import Check, Result

_MOST_ROWS = 50


def materialization(result: Result, blocking: bool) -> dg.MaterializeResult[None]:
    display = result.display()
    metadata: dict[str, Any] = {
        "dagster/row_count" if name == "rows" else name: value
        for name, value in display.facts.items()
        if value is not None
    }
    metadata["dagster/uri"] = result.folder.as_uri()
    if display.schema:
        columns = [dg.TableColumn(name, kind) for name, kind in list(display.schema.items())[:500]]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    if result.notes:
        metadata["notes"] = _table(pl.DataFrame(result.notes).select("message", "column", "code"))
    metadata |= {title: _table(table) for title, table in display.tables.items() if table.height}
    if display.figures:  # In one value, so that one click shows them all.
        metadata = {"figures": images(*display.figures.values())} | metadata
    return dg.MaterializeResult(
        metadata=metadata,
        data_version=dg.DataVersion(result.fingerprint),
        check_results=[check_result(check, blocking) for check in result.checks],
    )


def check_result(check: Check, blocking: bool) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity.ERROR if blocking else dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(
        check_name=check.name, passed=check.passed, severity=severity, description=check.message
    )


def images(*svgs: str) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(" ".join(f"![figure]({data_uri(svg)})" for svg in svgs))


def _table(table: pl.DataFrame) -> dg.TableMetadataValue:
    rounded = table.head(_MOST_ROWS).with_columns(
        pl.selectors.float().round_sig_figs(5).fill_nan(None)
    )
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rounded.iter_rows(named=True)])


def safe_name(name: str) -> str:
    """Dagster's names take no hyphen."""
    return re.sub(r"\W", "_", name)
