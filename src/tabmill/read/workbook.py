"""A sheet of a workbook to a block of text cells, which are then read like any other."""

import re
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

import fastexcel
import polars as pl

from tabmill import limits
from tabmill.errors import TabmillError, listed, suggest
from tabmill.notes import Note
from tabmill.read.layout import HEAD_ROWS, find_layout
from tabmill.read.records import Record
from tabmill.read.source import Source
from tabmill.read.trimming import data_rows
from tabmill.table.parts import LINE, PROBLEM


def read_workbook(
    path: Path, source: Source, known: Collection[str]
) -> Iterator[pl.DataFrame | Note]:
    try:
        _refuse_huge(path)
        book = fastexcel.read_excel(path)
        sheet = source.sheet or _first_table(book)
        if sheet not in book.sheet_names:
            raise TabmillError(f'it has no sheet "{sheet}". {suggest(sheet, book.sheet_names)}')
        cells = _cells(book, sheet)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise TabmillError(
            f"it is not a readable workbook ({str(error).splitlines()[0]})."
        ) from None
    if source.sheet is None and len(book.sheet_names) > 1:
        message = f'Read the sheet "{sheet}". `sheet` picks from {listed(book.sheet_names)}.'
        yield Note("chosen_sheet", message)
    head = [Record.of(line, row) for line, row in enumerate(cells.head(HEAD_ROWS).rows(), 1)]
    layout = find_layout(head, source.header, known)
    yield from layout.notes
    cells.columns = layout.names
    block = cells.with_columns(
        pl.int_range(1, cells.height + 1).alias(LINE), pl.lit(None, pl.String).alias(PROBLEM)
    )
    yield from data_rows([block.slice(layout.heading_ends)], layout)


def _first_table(book: fastexcel.ExcelReader) -> str:
    """The first sheet that is more than a cover or a column of notes."""
    names = book.sheet_names
    for name in names if len(names) > 1 else []:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        if sheet.visible == "visible" and sheet.width > 1 and sheet.height > 1:
            return name
    return names[0]


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    text = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    exact = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # As text, fastexcel rounds numbers to nine decimals.
    return text.select(
        pl.when(pl.col(name).cast(pl.Float64, strict=False) != exact[name])
        .then(exact[name].cast(pl.String))
        .otherwise(pl.col(name))
        .alias(name)
        for name in text.columns
    )


def _refuse_huge(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise TabmillError(f"it expands past the limit of {limits.WORKBOOK_BYTES:,} bytes.")
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                if width * int(corner[2]) > limits.WORKBOOK_CELLS:
                    raise TabmillError(
                        f"a sheet is past the limit of {limits.WORKBOOK_CELLS:,} cells."
                    )
