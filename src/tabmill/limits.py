"""Stated limits. Input past one is refused at once; docs/reading.md lists them."""

import os
import re

import polars as pl

from tabmill.errors import TabmillError

COLUMNS = 20_000
CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 20_000_000
GZIP_EXPANSION = 500
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 50_000_000
MODEL_BYTES = 1_000_000_000
MODEL_EXPANSION = 200
MODEL_ENTRIES = 50_000
CARRIED_CELLS = 1_000_000
CLASSES = 500
CANDIDATES = 5_000
FEWEST_ROWS = 10


def memory_bytes() -> int:
    """What one run may hold in memory: TABMILL_MEMORY, such as `8GB`, or 2 GB."""
    setting = os.environ.get("TABMILL_MEMORY", "2GB")
    if not (match := re.fullmatch(r"(\d+\.?\d*) ?([MG])B?", setting.upper())):
        raise TabmillError(f'TABMILL_MEMORY is "{setting}". Write it like 500MB or 8GB.')
    return int(float(match[1]) * {"M": 1e6, "G": 1e9}[match[2]])


def cores() -> int:
    """The cores that this process may use, within its container's quota."""
    return pl.thread_pool_size()
