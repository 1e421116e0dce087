"""Parse delimited text into columns of cells, whole or in batches of lines."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from cpslib.datasets.table.cells import (
    MISSING_LABEL_TOKENS,
    STRING_DTYPE,
    ReaderOptions,
    normalize_name,
)
from cpslib.datasets.table.header import HEAD_ROW_COUNT, find_header, find_separator
from cpslib.datasets.table.line_filter import MAX_CELL_LINES, LineFilter, split_line, split_records
from cpslib.datasets.table.numbers import detect_decimal_mark

CHUNK_BYTES = 2**25  # parsed at a time
_PLAIN_NUMBER_PATTERN = re.compile(r"-?\d+\.?\d*(e[-+]?\d+)?|\??|NA")
_NULL_TOKENS = [*MISSING_LABEL_TOKENS, *map(str.upper, MISSING_LABEL_TOKENS), "NaN"]
# These dtypes wrap Arrow's memory without a copy.
_PANDAS_DTYPES = {pa.large_string(): STRING_DTYPE, pa.float64(): pd.ArrowDtype(pa.float64())}


def make_decoder(encoding: str, prefix: bytes) -> io.IncrementalNewlineDecoder:
    """Return a decoder for `encoding`, or for UTF-16 if `prefix` has its byte-order mark."""
    is_utf16 = prefix.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        decoder = codecs.getincrementaldecoder("utf-16" if is_utf16 else encoding)()
    except LookupError:
        raise ValueError(f"`encoding={encoding!r}` is not a known encoding.") from None
    return io.IncrementalNewlineDecoder(decoder, translate=True)


def transcode_to_utf8(
    chunk: bytes, decoder: io.IncrementalNewlineDecoder, is_last: bool = True
) -> bytes:
    """Decode `chunk`, the final one if `is_last`, and return it as UTF-8 without NUL padding."""
    with suppress(UnicodeError):
        text = decoder.decode(chunk, is_last)
        if text[:1000].count("\0") <= len(text[:1000]) / 4:
            return text.replace("\0", "").encode()
    raise ValueError(
        "The file is not text in the expected encoding. Name its own, as in `encoding='cp1252'`. "
        "Excel and Parquet files need their usual suffix."
    )


class CsvParser:
    """A parser whose `separator` and column `names` are inferred from the first lines.

    Args:
        data: The start of the text, in UTF-8.
        options: The reader's options.
        known_names: The column names to use if the text has no header.
    """

    def __init__(self, data: bytes, options: ReaderOptions, known_names: Sequence[str]) -> None:
        lines = [line.decode() for line in islice(io.BytesIO(data), HEAD_ROW_COUNT)]
        try:
            self.separator = find_separator(lines)
            records = split_records("".join(lines), self.separator)
            rows = [split_line(record, self.separator) for record in records]
        except csv.Error as error:
            raise ValueError(f"The file is not a table: {error}.") from None
        self.names, self._header_size = find_header(rows, options, known_names)
        self._filter = LineFilter(self.names, rows[: self._header_size], self.separator)
        body = [row for row in rows[self._header_size :] if len(row) == len(self.names)][:50]
        self._float_columns = _find_float_columns(self.names, body, options)

    def parse_cells(self, data: bytes, first_line: int, is_last: bool) -> pd.DataFrame:
        """Parse a batch of lines.

        Args:
            data: Whole lines, in UTF-8.
            first_line: The one-based number of the first of these lines.
            is_last: Whether the text ends here.

        Returns:
            One row per data line, indexed by line number. Columns hold strings or floats.
        """
        skip_rows = self._header_size if first_line == 1 else 0
        newlines = sum(np.count_nonzero(chunk == ord("\n")) for chunk in _iter_chunks(data))
        line_count = int(newlines) + (not data.endswith(b"\n"))
        line_numbers = pd.RangeIndex(first_line + skip_rows, first_line + line_count)
        tail = split_records(data[-20_000:].decode(errors="ignore"), self.separator)
        is_regular = tail and self._float_columns and not self._filter.column_order
        if is_regular and not self._filter.ends_with_footer(tail[-MAX_CELL_LINES:], is_last):
            with suppress(ValueError):  # the fast path, for text that needs no filtering
                return self._parse(data, self._float_columns, skip_rows).set_axis(line_numbers)
        text = data.split(b"\n", skip_rows)[-1].decode() if len(line_numbers) else ""
        lines = self._filter.select_data_lines(text, first_line + skip_rows, is_last)
        data = "\n".join([*lines.values(), "\n"]).encode()
        for float_columns in (self._float_columns, []):  # as strings, an invalid cell can be named
            with suppress(pa.ArrowInvalid):
                return self._parse(data, float_columns).set_axis(pd.Index(list(lines), dtype=int))
        raise ValueError("A line is over a megabyte long, or has a misplaced quotation mark.")

    def _parse(self, data: bytes, float_columns: Sequence[str], skip_rows: int = 0) -> pd.DataFrame:
        types = dict.fromkeys(self.names, pa.large_string())
        types |= dict.fromkeys(float_columns, pa.float64())
        convert_options = ConvertOptions(column_types=types, null_values=_NULL_TOKENS)
        parse_options = ParseOptions(delimiter=self.separator)
        tables = []
        for chunk in _iter_chunks(data):
            # An Arrow thread that releases a Python buffer during exit aborts the process.
            buffer = pa.allocate_buffer(len(chunk))
            np.frombuffer(buffer, np.uint8)[:] = chunk
            options = ReadOptions(use_threads=False, skip_rows=skip_rows, column_names=self.names)
            tables.append(read_csv(buffer, options, parse_options, convert_options))
            skip_rows = 0
        return pa.concat_tables(tables).to_pandas(types_mapper=_PANDAS_DTYPES.get)


def _find_float_columns(
    names: list[str], rows: list[list[str]], options: ReaderOptions
) -> list[str]:
    """Return the columns that Arrow may parse as floats: 1.038 cannot mean 1,038 in them."""
    all_cells = pd.Series(list(chain.from_iterable(rows)), dtype=STRING_DTYPE)
    if (options.decimal or detect_decimal_mark(all_cells)) != ".":
        return []
    categorical = {normalize_name(name) for name in (options.label, options.group) if name}
    return [
        name
        for name, *cells in list(zip(names, *rows, strict=True))[1:]
        if normalize_name(name) not in categorical
        and all(map(_PLAIN_NUMBER_PATTERN.fullmatch, cells))
    ]


def _iter_chunks(data: bytes) -> Iterator[np.ndarray]:
    """Yield views of `data` that end at line boundaries."""
    stop = 0
    while (start := stop) < len(data):
        stop = data.find(b"\n", start + CHUNK_BYTES) + 1 or len(data)
        yield np.frombuffer(data, np.uint8)[start:stop]
