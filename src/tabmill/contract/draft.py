"""Drafts a contract: loose enough for next month's rows, tight enough for a broken export."""

import json
import keyword
import math
import re

import numpy as np
import polars as pl

from tabmill.table.identifiers import looks_like_identifier

_ANNOTATIONS = {
    pl.String: "str",
    pl.Boolean: "bool",
    pl.Date: "pl.Date",
    pl.Datetime: "pl.Datetime",
}
_SIGNED = re.compile(r"(?i)temp|balance|profit|margin|change|delta|diff|growth|return|lat|lon|net")
_RESERVED = {
    "pa",
    "pl",
    "str",
    "float",
    "int",
    "bool",
    "validate",
    "empty",
    "example",
    "strategy",
    "Config",
}
_ROWS_FOR_BOUNDS = 100
_LONG_TAIL = 5
"""Times the span of the middle nine tenths."""
_HEAD = '''"""The contract of the {name} pipeline, drafted from its data and yours to edit.

A row that breaks a rule is rejected. A training run stops if a column is emptier than its
`max_missing`, or if most of its values are not among the `usual` ones.
"""

import pandera.polars as pa
'''


def draft_contract(name: str, sample: pl.DataFrame, target: str, keys: list[str]) -> str:
    lines = [_field(position, sample[c], target, keys) for position, c in enumerate(sample.columns)]
    dated = any(dtype.is_temporal() for dtype in sample.dtypes)
    head = _HEAD.format(name=name) + ("import polars as pl\n" if dated else "")
    return f"{head}\n\nclass Contract(pa.DataFrameModel):\n" + "".join(lines)


def with_later_columns(
    draft: str, new: pl.DataFrame, known: int, target: str, keys: list[str]
) -> str:
    """A draft with these columns added. Exports without them still keep it."""
    if any(dtype.is_temporal() for dtype in new.dtypes) and "\nimport polars" not in draft:
        draft = draft.replace("as pa\n", "as pa\nimport polars as pl\n", 1)
    return draft + "".join(_field(known + n, c, target, keys, " | None") for n, c in enumerate(new))


def _field(
    position: int, column: pl.Series, target: str, keys: list[str], optional: str = ""
) -> str:
    name, values = column.name, column.drop_nulls()
    plain = (
        name.isascii() and name.isidentifier() and name[0] != "_" and not keyword.iskeyword(name)
    )
    plain = plain and name not in _RESERVED and not re.match(r"to_|from_|get_|build_", name)
    attribute = name if plain else f"{_snake(name)}_{position + 1}_"
    rules: dict[str, object] = {} if plain else {"alias": name}
    rules["nullable"] = True
    identifier = name in keys or looks_like_identifier(column)
    if column.dtype.is_numeric() and len(values) >= _ROWS_FOR_BOUNDS and not identifier:
        rules |= _bounds(values)
    metadata: dict[str, object] = {}
    if name != target and (share := round(2 * column.null_count() / len(column) + 0.1, 2)) < 1:
        metadata["max_missing"] = share
    if (
        column.dtype == pl.String
        and name != target
        and 1 < values.n_unique() <= min(8, len(values) / 20)
    ):
        metadata["usual"] = sorted(values.unique())
    rules |= {"metadata": metadata} if metadata else {}
    # A column of whole numbers may hold a fraction next month, and an empty one anything.
    annotation = _ANNOTATIONS.get(column.dtype.base_type(), "float")
    annotation = "int" if identifier and column.dtype.is_integer() else annotation
    arguments = [f"{key}={_python(value)}" for key, value in rules.items()]
    line = f"    {attribute}: {annotation}{optional} = pa.Field({', '.join(arguments)})\n"
    if len(line) <= 100:
        return line
    spread = "".join(f"        {argument},\n" for argument in arguments)
    return f"    {attribute}: {annotation}{optional} = pa.Field(\n{spread}    )\n"


def _bounds(values: pl.Series) -> dict[str, float]:
    """Ten times the observed span on each side: far from new extremes, short of a wrong unit."""
    low, high = values.cast(pl.Float64).sort().gather([0, -1])
    if values.n_unique() < 3:
        return {}
    reach, never_negative = (
        10 * max(high - low, abs(high) / 10),
        low >= 0 and not _SIGNED.search(values.name),
    )
    inner_low, inner_high = np.quantile(values.to_numpy(), [0.05, 0.95])
    if high - low > _LONG_TAIL * (inner_high - inner_low) or reach > 1e300:
        # The next extreme may be a hundred times the last, and a ratio may turn negative.
        return {"ge": 0} if never_negative and values.equals(values.round(2)) else {}
    return {"ge": 0 if never_negative else -_round_up(reach - low), "le": _round_up(high + reach)}


def _round_up(value: float) -> float:
    if value <= 0:
        return 0
    step = 10.0 ** math.floor(math.log10(value))
    rounded = float(f"{math.ceil(value / step) * step:.1g}")
    return int(rounded) if 1 <= rounded < 1e15 else rounded


def _snake(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_").lstrip("0123456789_") or "column"


def _python(value: object) -> str:
    """JSON's strings, lists and objects are also Python's, and escape whatever users wrote."""
    return repr(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
