"""Read delimited text from a pipe, as one `Table` for each batch of lines that has arrived."""

import io
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread

from cpslib.datasets.table.cells import LineError, ReaderOptions
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.csv_parser import CsvParser, make_decoder, transcode_to_utf8
from cpslib.datasets.table.messages import defer_messages
from cpslib.datasets.table.multi_file import concatenate_tables
from cpslib.datasets.table.ordering import clean_times, is_newest_first
from cpslib.datasets.table.read import validate_column_names
from cpslib.datasets.table.schema import Schema
from cpslib.datasets.table.timestamps import AmbiguousDateError, TimestampParser

SCHEMA_LINE_COUNT = 60  # lines from which the column types are inferred
BATCH_BYTES = 2**21
MAX_BUFFER_BYTES = 2**26
MAX_BACKLOG_BYTES = 2**24
POLL_INTERVAL_SECONDS = 0.1
LIVE_TIMEOUT_SECONDS = 1.0  # a source that pauses this long is live, and not a file being copied


class StdinReader:
    """Iterates over tables of rows, in the order of their arrival.

    Args:
        descriptor: The file descriptor to read.
        options: How to parse the text.
        header: The column names of a stream to continue, whose continuation may lack a header.
        timestamp_parser: That stream's parser.
        read_backlog: Whether the first batch waits up to LIVE_TIMEOUT_SECONDS for more input. A
            file that is copied into the pipe then starts with a large batch, whatever the timing.

    Attributes:
        is_stopped: Set it to end the iteration after the next batch.
        on_idle: Called repeatedly while waiting for input.
    """

    def __init__(
        self,
        descriptor: int,
        options: ReaderOptions,
        header: Sequence[str] = (),
        timestamp_parser: TimestampParser | None = None,
        read_backlog: bool = False,
    ) -> None:
        self.options = options
        self.header = list(header)
        self.timestamp_parser = timestamp_parser
        self.read_backlog = read_backlog
        self.is_stopped = False
        self.on_idle: Callable[[], None] = lambda: None
        self._chunks: Queue[bytes] = Queue(4)
        self._buffer = bytearray()
        self._is_at_end = False
        self._parsers: tuple[CsvParser, Schema] | None = None
        self._last_row: Table | None = None
        self._decoder: io.IncrementalNewlineDecoder | None = None
        Thread(target=self._enqueue_chunks, args=[descriptor], daemon=True).start()

    def __iter__(self) -> Iterator[Table]:
        first_line = 1
        are_columns_known = self.header or self.options.columns
        self._wait_for_lines(1 if are_columns_known else SCHEMA_LINE_COUNT)
        if self.read_backlog:
            self._receive_backlog()
        while self._is_at_end or b"\n" in self._buffer:
            is_last = self.is_stopped or self._is_at_end
            data = bytes(self._buffer[: None if self._is_at_end else self._buffer.rfind(b"\n") + 1])
            line_count = data.count(b"\n")
            try:
                yield from self._parse_batch(data, first_line, self._is_at_end)
            except ValueError as error:
                if self._receive_more_after(error, line_count):
                    continue
                if isinstance(error, LineError):
                    valid_lines = data.splitlines(keepends=True)[: error.line - first_line]
                    with suppress(ValueError):
                        yield from self._parse_batch(b"".join(valid_lines), first_line, True)
                raise
            if is_last:
                return
            first_line += line_count
            del self._buffer[: len(data)]
            self._wait_for_lines(1)

    def _parse_batch(self, data: bytes, first_line: int, is_last: bool) -> Iterator[Table]:
        with defer_messages():  # a batch that fails may be parsed again with more lines
            if self._parsers:
                parser, schema = self._parsers
            else:
                parser = CsvParser(data, self.options, self.header)
                schema = Schema(parser.names, self.options, parser.separator, self.timestamp_parser)
            cells = parser.parse_cells(data, first_line, is_last)
            if self._parsers and not len(cells) and not (is_last and schema.pivot):
                return
            table = self._clean_batch(schema.convert(cells, is_last))
            validate_column_names(self.options, [table])
        self._parsers = parser, schema
        if len(table):
            self._last_row = table.take(slice(-1, None))
            yield table

    def _clean_batch(self, table: Table) -> Table:
        """Drop duplicate rows, also across batches. A pipe's rows cannot be sorted."""
        if table.times is None or not len(table):
            return table
        if self._last_row is not None:
            return clean_times(concatenate_tables([self._last_row, table])).take(slice(1, None))
        if is_newest_first(table):
            raise ValueError("The newest row comes first. Give the file by its name, and not as -.")
        return clean_times(table)

    def _receive_more_after(self, error: ValueError, line_count: int) -> bool:
        """Wait for input that may resolve `error`, and return whether any arrived."""
        if not self._parsers and line_count < SCHEMA_LINE_COUNT:
            self._wait_for_lines(line_count + 1)
            return self._buffer.count(b"\n") > line_count
        size = len(self._buffer)
        target_size = (
            min(2 * size, MAX_BUFFER_BYTES) if isinstance(error, AmbiguousDateError) else 0
        )
        while len(self._buffer) < target_size and self._receive_chunk(LIVE_TIMEOUT_SECONDS):
            pass
        return len(self._buffer) > size

    def _receive_backlog(self) -> None:
        deadline = time.monotonic() + LIVE_TIMEOUT_SECONDS
        while (
            len(self._buffer) < MAX_BACKLOG_BYTES and (timeout := deadline - time.monotonic()) > 0
        ):
            if not self._receive_chunk(timeout):
                return

    def _wait_for_lines(self, line_count: int) -> None:
        """Block until `line_count` whole lines are buffered, then add what is already queued."""
        while not (self._is_at_end or self.is_stopped) and self._buffer.count(b"\n") < line_count:
            if len(self._buffer) > MAX_BUFFER_BYTES:
                raise ValueError("Standard input has megabytes without the end of a line.")
            self._receive_chunk(POLL_INTERVAL_SECONDS)
            self.on_idle()
        while len(self._buffer) < BATCH_BYTES and self._receive_chunk(0):
            pass

    def _receive_chunk(self, timeout: float) -> bool:
        """Append the next chunk to the buffer. Return False on a timeout or at the end of input."""
        if self._is_at_end:
            return False
        try:
            chunk = self._chunks.get(timeout=timeout)
        except Empty:
            return False
        self._is_at_end = not chunk
        self._decoder = self._decoder or make_decoder(self.options.encoding, chunk)
        self._buffer += transcode_to_utf8(chunk, self._decoder, self._is_at_end)
        return bool(chunk)

    def _enqueue_chunks(self, descriptor: int) -> None:
        try:
            while chunk := os.read(descriptor, BATCH_BYTES):
                self._chunks.put(chunk)
        finally:
            self._chunks.put(b"")
