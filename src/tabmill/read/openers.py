"""Opens any source as blocks of cells whose types are not yet decided."""

import base64
import shutil
import string
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

import polars as pl

from tabmill.errors import TabmillError, naming, suggest
from tabmill.notes import Note
from tabmill.read.delimited import find_separator, read_delimited
from tabmill.read.json_lines import read_json
from tabmill.read.layout import column_names, renaming_notes, require_width
from tabmill.read.source import Source
from tabmill.table.parts import LINE, PROBLEM

Blocks = Iterator[pl.DataFrame]
_BLOCK_CELLS = 4_000_000
_SKLEARN_TABLES = ["breast_cancer", "diabetes", "digits", "iris", "wine"]


@dataclass(frozen=True)
class Piece:
    """One file of a source."""

    label: str
    blocks: Callable[[Collection[str]], Iterator[pl.DataFrame | Note]]
    """Given the columns known from training, yields blocks and notes. It can be called again."""
    separator: str | None = None


@contextmanager
def open_source(source: Source, root: Path) -> Iterator[list[Piece]]:
    location = source.location
    if location.startswith("sklearn:"):
        yield [frame_piece(_sklearn_table(location.partition(":")[2]), source.label)]
    elif location.startswith(("postgres://", "postgresql://")):
        from tabmill.read.databases import read_postgres  # It imports DuckDB, which is slow.

        yield [_plain_piece(source.label, partial(read_postgres, source))]
    elif location.startswith(("http://", "https://")):
        with tempfile.TemporaryDirectory(prefix="tabmill-") as folder:
            yield [_file_piece(_download(source, Path(folder)), source, source.label)]
    elif "://" in location:
        raise TabmillError(f"{source.label}: a URL must be http, https or postgresql.")
    else:
        files = source.files(root)
        yield [
            _file_piece(path, source, path.name if len(files) > 1 else source.label)
            for path in files
        ]


def frame_piece(frame: pl.DataFrame, label: str) -> Piece:
    rows = max(1, _BLOCK_CELLS // max(1, frame.width))
    slices = [frame.slice(start, rows) for start in range(0, max(1, frame.height), rows)]
    return _plain_piece(label, lambda: iter(slices))


def _file_piece(path: Path, source: Source, label: str) -> Piece:
    # A reader is imported when its kind of file turns up, to keep start-up short.
    with naming(label):
        match Path(path.name.lower().removesuffix(".gz")).suffix:
            case ".parquet" | ".pq":
                return _plain_piece(label, partial(_read_parquet, path))
            case ".jsonl" | ".ndjson" | ".json":
                return Piece(label, lambda _: read_json(path, source.encoding))
            case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
                from tabmill.read.workbook import read_workbook

                return Piece(label, partial(read_workbook, path, source))
            case ".duckdb" | ".ddb" | ".db" | ".sqlite" | ".sqlite3":
                from tabmill.read.databases import read_database

                return _plain_piece(label, partial(read_database, path, source))
            case ".zip" | ".7z" | ".bz2" | ".xz" | ".zst" | ".tar":
                raise TabmillError("it is an archive. Unpack it first; only .gz is read directly.")
            case _:
                settled = replace(source, separator=find_separator(path, source))
                return Piece(label, partial(read_delimited, path, settled), settled.separator)


def _plain_piece(label: str, blocks: Callable[[], Blocks]) -> Piece:
    """A source that holds a table and nothing else, so has no layout to find."""
    return Piece(label, lambda _: _numbered(blocks()))


def _numbered(blocks: Blocks) -> Iterator[pl.DataFrame | Note]:
    """Rows of a source without lines are numbered from 1."""
    line, names = 1, None
    for block in blocks:
        require_width(block.width)
        if not block.width:
            raise TabmillError("the table is empty.")
        if names is None:
            names = column_names(block.columns)
            yield from renaming_notes(block.columns)
        block = block.clone()
        block.columns = names
        yield block.with_columns(
            pl.int_range(line, line + block.height).alias(LINE),
            pl.lit(None, pl.String).alias(PROBLEM),
        )
        line += block.height


def _read_parquet(path: Path) -> Blocks:
    try:
        table = pl.scan_parquet(path, glob=False)
        rows = max(1, _BLOCK_CELLS // max(1, len(table.collect_schema())))
        for start in range(0, max(1, table.select(pl.len()).collect().item()), rows):
            yield table.slice(start, rows).collect()
    except pl.exceptions.PolarsError as error:
        raise TabmillError(f"it is not a whole Parquet file ({error}).") from None


def _download(source: Source, folder: Path) -> Path:
    # These bring in ssl and email, which a local file does not need.
    import http.client
    import urllib.request

    try:
        url = urlsplit(source.location)
        # Only the suffix is kept, since the name may be a secret and other libraries quote it.
        path = folder / f"download{''.join(PurePosixPath(url.path).suffixes[-2:])}"
        address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        request = urllib.request.Request(quote(address, safe=string.punctuation))
        if url.username:
            login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode())
            request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
        with urllib.request.urlopen(request, timeout=source.timeout) as response:
            if response.headers.get_content_type() == "text/html":
                raise TabmillError(f"{source.label} is a web page, not a table.")
            with path.open("wb") as file:
                shutil.copyfileobj(response, file)
            if response.length:
                raise TabmillError(f"{source.label}: the download was cut short.")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise TabmillError(f"{source.label} did not download: {source.scrub(error)}") from None
    return path


def _sklearn_table(name: str) -> pl.DataFrame:
    from sklearn import datasets  # Slow to import, and scoring must not need it.

    if name not in _SKLEARN_TABLES:
        raise TabmillError(f'scikit-learn has no table "{name}". {suggest(name, _SKLEARN_TABLES)}')
    bunch = getattr(datasets, f"load_{name}")()
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    features = pl.DataFrame(bunch.data, [str(n) for n in bunch.feature_names], orient="row")
    return features.with_columns(target=pl.Series(target.tolist()))
