"""How one column's cells become values. A model stores these, and scoring reuses them."""

import functools
import unicodedata
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

import polars as pl

Type = Literal["integer", "float", "boolean", "date", "datetime", "text"]
DTYPES: dict[Type, pl.DataType] = {
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "datetime": pl.Datetime("us"),
    "text": pl.String(),
}
Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?"}
    | {"-", "--", "\u2013", "\u2014", ".", "..", "...", "*", "**", "***", "****"}
)
"""Lower-case cells that mean missing among numbers and dates. In text, they are levels."""
MANY_LEVELS = 2_000
FEW_ROWS = 32
"""Up to this many values are handled faster in Python than by a call into Polars."""

_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY)"
_DIGITS = {  # Plain, or grouped in threes; the Indian 12,34,567 too.
    ".": r"(?:\d+|[1-9]\d{0,2}(?:(?:,\d{2})*,\d{3}|(?:,\d{3})+|(?:[ ']\d{3})+))(?:\.\d*)?|\.\d+",
    ",": r"(?:\d+|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ ']\d{3})+))(?:,\d*)?|,\d+",
}
ISO = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"]
PADDING = " \t\r\n\0\x1a\u00a0\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Format:
    type: Type
    decimal: Mark = "."
    patterns: list[str] = field(default_factory=list)
    """strptime patterns, tried in order."""
    spellings: list[str] = field(default_factory=list)
    """The usual spelling of each word, which its other spellings are read as."""
    missing: list[str] = field(default_factory=list)
    """The user's own markers of a missing value."""
    strays: bool = False
    """Whether some cells held words instead, which were read as missing."""

    @cached_property
    def by_fold(self) -> dict[str, str]:
        return {fold(spelling): spelling for spelling in self.spellings}

    @property
    def day_order(self) -> str | None:
        """Which comes first, in dates that could be read either way."""
        orders = {"%d%m": "day_first", "%m%d": "month_first", "%y%m": "year_first"}
        return next(filter(None, (orders.get(p[:2] + p[3:5]) for p in self.patterns)), None)

    def describe(self) -> str:
        details = [*self.patterns[:2], *(["decimal comma"] if self.decimal == "," else [])]
        return f"{self.type} ({', '.join(details)})" if details else self.type

    def read(
        self, cells: pl.Series, levels: set[str] | None = None
    ) -> tuple[pl.Series, pl.Series | None]:
        """The values, and a mask of the cells that did not fit, or None if all did.

        `levels` are the distinct cells, if the caller has already found them.
        """
        dtype = DTYPES[self.type]
        if cells.dtype != pl.String:
            if cells.dtype == dtype:
                return self._unmarked(cells), None
            numbers = cells.dtype.is_numeric() and self.type == "float"
            if numbers or (cells.dtype.is_temporal() and dtype.is_temporal()):
                return self._unmarked(cells.cast(dtype)), None
            return replace(self, decimal=".").read(as_text(cells))
        if self.type == "text":
            return self._text(cells, levels), None
        values = self._plain(cells)
        if values is None or values.null_count() > cells.null_count():
            values, misfits = self._thorough(cells, values)
            return self._unmarked(values), misfits
        return self._unmarked(values), None

    def _plain(self, cells: pl.Series) -> pl.Series | None:
        """One cast, which is all that most cells need."""
        if self.type in ("date", "datetime"):
            return _moments(cells, (self.patterns or ISO)[:1]).cast(DTYPES[self.type])
        if self.type == "boolean" or self.decimal == ",":
            return None
        return without_infinities(cells.cast(DTYPES[self.type], strict=False))

    def _thorough(
        self, cells: pl.Series, values: pl.Series | None
    ) -> tuple[pl.Series, pl.Series | None]:
        """Each distinct cell that the plain cast missed is cleaned and parsed once."""
        left = (cells if values is None else cells.filter(values.is_null())).drop_nulls().unique()
        clean = left.str.strip_chars(PADDING).str.normalize("NFKC")
        parsed = self._parse(clean).set(clean.is_in(self.missing), None)
        absent = clean.str.to_lowercase().is_in(MISSING) | clean.is_in(self.missing)
        unfit = left.filter(parsed.is_null() & ~absent)
        if values is None or parsed.null_count() < len(parsed):
            found = cells.replace_strict(left, parsed, default=None, return_dtype=parsed.dtype)
            values = found if values is None else values.fill_null(found)
        return values, cells.is_in(unfit.implode()).fill_null(False) if len(unfit) else None

    def _parse(self, clean: pl.Series) -> pl.Series:
        if self.type == "boolean":
            truth = {"true": True, "false": False}
            return clean.str.to_lowercase().replace_strict(
                truth, default=None, return_dtype=pl.Boolean
            )
        if self.type in ("date", "datetime"):
            return _moments(clean, self.patterns or ISO).cast(DTYPES[self.type])
        digits = _digits(clean, self.decimal)
        return without_infinities(digits.cast(DTYPES[self.type], strict=False))

    def _unmarked(self, values: pl.Series) -> pl.Series:
        if not self.missing or not values.dtype.is_numeric():
            return values
        markers = pl.Series(self.missing).cast(pl.Float64, strict=False).drop_nulls()
        return values.set(values.cast(pl.Float64).is_in(markers.implode()).fill_null(False), None)

    def level(self, cell: str) -> str | None:
        text = unicodedata.normalize("NFC", cell.strip(PADDING))
        return None if not text or text in self.missing else self.by_fold.get(fold(text), text)

    def _text(self, cells: pl.Series, levels: set[str] | None) -> pl.Series:
        if levels is None and len(cells) > FEW_ROWS and not self.spellings and many_levels(cells):
            clean = cells.str.strip_chars(PADDING)
            if (clean.str.len_bytes() != clean.str.len_chars()).any():
                clean = clean.str.normalize("NFC")
            return clean.set(clean.is_in(["", *self.missing]).fill_null(False), None)
        levels = distinct(cells) if levels is None else levels
        changes = {cell: level for cell in levels if (level := self.level(cell)) != cell}
        return cells.replace(changes) if changes else cells


def many_levels(cells: pl.Series) -> bool:
    return cells.head(2 * MANY_LEVELS).n_unique() > MANY_LEVELS / 2


def distinct(cells: pl.Series) -> set[str]:
    return set((cells.unique() if len(cells) > FEW_ROWS else cells).to_list()) - {None}


def fold(text: str) -> str:
    """What the spellings of one word have in common."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def type_of(dtype: pl.DataType) -> Type:
    return next(name for name, known in DTYPES.items() if dtype == known)


def without_infinities(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float() or values.is_finite().all():
        return values
    return values.set(~values.is_finite().fill_null(True), None)


def as_text(values: pl.Series) -> pl.Series:
    """Typed values as a file would hold them. pandas turns 7 into 7.0 beside a null."""
    text = values.cast(pl.String)
    return text.str.strip_suffix(".0") if values.dtype.is_float() else text


def plain_type(values: pl.Series) -> pl.Series:
    """A column of any Polars type as one of the six."""
    dtype = values.dtype
    if dtype in (pl.String, pl.Int64, pl.Boolean, pl.Date):
        return values
    if isinstance(dtype, pl.BaseExtension):  # Such as pandas' periods and intervals.
        return plain_type(values.ext.storage())
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        narrow = values.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == values.null_count() else values.cast(pl.String)
    if dtype.is_numeric():
        return without_infinities(values.cast(pl.Float64))
    if isinstance(dtype, pl.Datetime):
        utc = values.dt.convert_time_zone("UTC") if dtype.time_zone else values
        return utc.dt.replace_time_zone(None).dt.cast_time_unit("us")
    if isinstance(dtype, pl.Duration):
        return values.dt.total_microseconds() / 1e6
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return pl.Series(
            values.name, [v if v is None else str(v) for v in values.to_list()], pl.String
        )
    return values.cast(pl.String)


def _digits(clean: pl.Series, decimal: str) -> pl.Series:
    """Money, percentages and grouped digits as a plain numeral, or null."""
    bare = (
        pl.first()
        .str.replace_all("\u2212", "-")
        .str.replace_all("\u2019", "'")
        .str.replace(rf"^{_CURRENCY}\s*-$|^-\s*{_CURRENCY}$", "0")
        .str.replace(rf"^([-+(]?)\s*{_CURRENCY}\s*", "$1")
        .str.replace(rf"\s*(?:{_CURRENCY}|%)(\)?)$", "$1")
        .str.replace(r"^\(\s*(.*?)\s*\)$", "-$1")
        .str.replace(r"^(\d[\d.,' ]*)-$", "-$1")  # As accounting systems write it.
    )
    grouping = "[, ']" if decimal == "." else "[. ']"
    numeral = pl.first().str.replace_all(grouping, "").str.replace(",", ".", literal=True)
    fits = pl.first().str.contains(rf"^[-+]?(?:{_DIGITS[decimal]})(?:[eE][-+]?\d+)?$")
    return clean.to_frame().select(bare).select(pl.when(fits).then(numeral)).to_series()


def _moments(cells: pl.Series, patterns: list[str]) -> pl.Series:
    def parse(pattern: str) -> pl.Series:
        if ":" in pattern:
            found = cells.str.to_datetime(pattern, strict=False, time_unit="us")
            found = found.dt.replace_time_zone(None)
        else:
            found = cells.str.to_date(pattern, strict=False)  # Several times faster.
        found = found.cast(pl.Datetime("us"))
        too_early = found < datetime(1000, 1, 1)  # %Y would take 24 for the year 24.
        return found.scatter(too_early.arg_true(), None) if too_early.any() else found

    return functools.reduce(pl.Series.fill_null, map(parse, patterns))
