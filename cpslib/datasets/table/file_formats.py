"""Open a file of any supported format as named columns of cells."""

import bz2
import gzip
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from cpslib.datasets.table.cells import STRING_DTYPE, ReaderOptions, format_names, resolve_name
from cpslib.datasets.table.csv_parser import CsvParser, make_decoder, transcode_to_utf8
from cpslib.datasets.table.header import make_unique_names
from cpslib.datasets.table.messages import logger

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class RawTable(NamedTuple):
    """Column names and a deferred parser, so that limits can be checked before parsing."""

    names: list[str]
    parse_cells: Callable[[], pd.DataFrame]
    separator: str = ""


def open_table(file: Path, options: ReaderOptions) -> RawTable:
    """Read `file` by its suffix, with the encoding or sheet in `options`."""
    if file.is_dir() or not file.exists() and str(file) != "-":
        raise ValueError(f"There is no file {str(file)!r}.")
    if file.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(file)
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        data = _read_workbook(file, options.sheet)
    else:
        data = _read_bytes(file)
        if not data.isascii() or re.search(rb"\r[^\n]|\0", data[:100_000]):
            data = transcode_to_utf8(data, make_decoder(options.encoding, data))
    parser = CsvParser(data, options, [])
    return RawTable(parser.names, lambda: parser.parse_cells(data, 1, True), parser.separator)


def _read_bytes(file: Path) -> bytes:
    """Return the decompressed content of `file`."""
    if str(file) == "-":
        return sys.stdin.buffer.read()
    suffix = file.suffix.lower()
    try:
        if suffix != ".zip":
            decompress = {".gz": gzip.decompress, ".bz2": bz2.decompress}.get(suffix, bytes)
            return decompress(file.read_bytes())
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not re.search("^__MACOSX|/$", name)]
            if len(names) != 1:
                raise ValueError(f"The zip holds {len(names)} files, not one. Unpack it first.")
            return archive.read(names[0])
    except (zipfile.BadZipFile, zlib.error, gzip.BadGzipFile, EOFError, RuntimeError) as error:
        raise ValueError(f"The file cannot be read as a {suffix}: {error}") from None


def _read_workbook(file: Path, sheet_name: str | None) -> bytes:
    """Return the named sheet, or else the longest, as tab-separated text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(file) as book:
            names = book.sheet_names
            names = [resolve_name(sheet_name, names, "sheet")] if sheet_name else names
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise ValueError(f"The file cannot be read as a workbook: {error}.") from None
    longest = max(sheets, key=lambda name: sheets[name].height)
    if others := [name for name, sheet in sheets.items() if sheet.height and name != longest]:
        message = "Read the longest sheet, %r. `sheet` reads %s."
        logger.warning(message, longest, format_names(others, "or"))
    rows = sheets[longest].to_python(skip_empty_area=False)
    return "\n".join("\t".join(map(_format_workbook_cell, row)) for row in rows).encode()


def _format_workbook_cell(cell: object) -> str:
    """Return `cell` as unambiguous text: 1.524 becomes 1.5240, which cannot mean 1,524."""
    text = str(cell)
    if isinstance(cell, float):
        has_three_decimals = text[-4:-3] == "." and "e" not in text
        return text + "0" if has_three_decimals else text.removesuffix(".0")
    return " ".join(text.replace('"', "").split())


def _read_parquet(file: Path) -> RawTable:
    try:
        frame = pd.read_parquet(file)
    except pa.ArrowException as error:
        raise ValueError(f"The file cannot be read as Parquet: {error}") from None
    has_default_index = frame.index.dtype.kind == "i" and not frame.index.name
    frame = frame.reset_index(drop=has_default_index, allow_duplicates=True)
    frame.columns = make_unique_names([str(name) for name in frame.columns])
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    for name, column in frame.items():
        if column.dtype.kind == "m":
            frame[name] = column.dt.total_seconds()
        elif column.dtype == object:  # dates, decimals, lists or bytes
            frame[name] = column.map(str, na_action="ignore").astype(STRING_DTYPE)
        elif column.dtype.kind not in "fiu":
            frame[name] = column.astype(STRING_DTYPE)
    return RawTable(list(frame.columns), lambda: frame)
