"""`cpslib drift` on a pipe, or continuing from a saved state."""

import logging
import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from cpscli.drift.label_scoring import LabelScorer
from cpscli.drift.state import MonitoredRun, MonitorState, resolve_detector_name, split_by_group
from cpscli.drift.summary import (
    BLIND_WINDOWS,
    build_header,
    describe_configuration,
    explain_too_short,
    format_change_count,
    format_event_rows,
)
from cpscli.drift.windows import DEFAULT_WINDOW
from cpscli.io.messages import MessageLog, log_info
from cpscli.io.output import write_csv_rows
from cpscli.io.stdin_reader import StdinReader
from cpslib.datasets.table.cells import ReaderOptions, format_count, format_names, normalize_name
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.multi_file import read_tables
from cpslib.datasets.table.segments import reject_concurrent_segments
from cpslib.serialization import archive
from cpslib.serialization.atomic_write import write_bytes

SAVE_INTERVAL_SECONDS = 30
LOCK_TIMEOUT_SECONDS = 10
CUMULATIVE_ARGUMENTS = ("ignore", "missing")  # a later run adds to these, and replaces the others

logger = logging.getLogger(__name__)


def run_incremental(
    files: list[Path],
    reader_arguments: dict[str, Any],
    detector: str | None,
    window: int | None,
    state_path: Path | None,
    rewind: bool,
) -> None:
    """Process `files` or standard input as one stream, and print events as they are found."""
    with ExitStack() as stack:
        if state_path:
            _lock_state(state_path, stack)
        if state_path and state_path.exists() and state_path.stat().st_size:
            state = archive.load_archive(MonitorState, state_path)
            _validate_same_detector(state, detector, window)
            options = _merge_reader_arguments(state, reader_arguments)
        else:
            detector_name = resolve_detector_name(detector)
            state = MonitorState(detector_name, window, reader_arguments, bool(state_path))
            options = ReaderOptions(**reader_arguments)
        runner = IncrementalRunner(state, state_path, rewind, stack.enter_context(MessageLog()))
        try:
            if files == [Path("-")]:
                runner.process_stdin(options)
            else:
                runner.process_files(files, options)
        except ValueError:  # the rows before an invalid line have been processed
            runner.save_state()
            raise
        runner.save_state()
        runner.print_summary()


def _lock_state(state_path: Path, stack: ExitStack) -> None:
    """Hold the state's lock until `stack` closes. The system releases it if the run is killed."""
    path = state_path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_TIMEOUT_SECONDS)
    try:
        stack.enter_context(lock)
    except Timeout:
        raise ValueError(f"Another run is using {path}. Try again when it has ended.") from None


def _validate_same_detector(state: MonitorState, detector: str | None, window: int | None) -> None:
    saved_window = state.window or DEFAULT_WINDOW
    is_other_detector = detector and resolve_detector_name(detector) != state.detector_name
    if is_other_detector or window not in (None, saved_window):
        raise ValueError(
            f"The state holds a {state.detector_name} with a window of {saved_window}. "
            "Leave out --detector and --window, or start a new state."
        )


def _merge_reader_arguments(state: MonitorState, given: dict[str, Any]) -> ReaderOptions:
    """Add the `given` arguments to those that the state remembers, and return the options."""
    saved = {name: value for name, value in state.reader_arguments.items() if value is not None}
    if "group" in given and normalize_name(given["group"]) != normalize_name(
        saved.get("group", "")
    ):
        raise ValueError("The state was started with another --group, or none. Start a new one.")
    merged = saved | given
    for name in CUMULATIVE_ARGUMENTS:
        merged[name] = sorted({*saved.get(name, ()), *given.get(name, ())})
    state.reader_arguments = merged
    optional = [*merged["ignore"], merged.get("label", "")]
    return ReaderOptions(**merged, optional=optional)


class IncrementalRunner:
    """Passes batches of rows to a `MonitorState`, prints their events, and saves the state."""

    def __init__(
        self, state: MonitorState, state_path: Path | None, rewind: bool, log: MessageLog
    ) -> None:
        self.state = state
        self.state_path = state_path
        self.rewind = rewind
        self.log = log
        self.row_count = 0
        self.skipped_row_count = 0
        self.event_count = 0
        self._input_line_count = 0  # of the current file or pipe
        self._groups_without_new_rows = set(state.monitors)
        self._configurations: dict[str | None, object] = {}  # as last logged, by group
        self._is_header_printed = False
        self._save_time = time.monotonic()
        self._saved_row_count = 0
        self._scorer = LabelScorer()
        if state.monitors:
            row_count = sum(monitor.buffer.stop for monitor in state.monitors.values())
            logger.info(f"The state is going on from row {row_count:,}.")

    def process_stdin(self, options: ReaderOptions) -> None:
        state = self.state
        reader = StdinReader(
            sys.stdin.fileno(), options, state.header, state.timestamp_parser, read_backlog=True
        )
        reader.on_idle = lambda: self.save_state(min_interval=SAVE_INTERVAL_SECONDS)
        for signal_number in (signal.SIGINT, signal.SIGTERM):  # never interrupt a batch
            signal.signal(signal_number, lambda *_: setattr(reader, "is_stopped", True))
        for table in reader:
            self._process_table(table)
            self.save_state(min_interval=SAVE_INTERVAL_SECONDS)

    def process_files(self, files: list[Path], options: ReaderOptions) -> None:
        """Process several files as one stream, oldest first if they have dates."""
        tables = list(read_tables(files, options, self.state.timestamp_parser).values())
        if all(table.times is not None and table.times.dtype.kind == "M" for table in tables):
            tables.sort(key=lambda table: table.times[0])  # type: ignore[index]
        for table in tables:
            if options.sort is not False and not table.likely_group:
                reject_concurrent_segments(table)
            self._groups_without_new_rows = set(self.state.monitors)
            self._input_line_count = 0
            self._process_table(table)

    def save_state(self, min_interval: float = 0) -> None:
        """Save the state if it has new rows and the last save is `min_interval` seconds old."""
        is_due = time.monotonic() >= self._save_time + min_interval
        if self.state_path and self.row_count > self._saved_row_count and is_due:
            write_bytes(self.state_path, archive.serialize_archive(self.state))
            self._save_time = time.monotonic()
            self._saved_row_count = self.row_count

    def print_summary(self) -> None:
        if self.skipped_row_count:
            skipped = format_count(self.skipped_row_count, "row")
            log_info(f"Skipped {skipped} from times that the state has passed.")
        too_short = None if self.event_count else self._explain_too_short()
        if too_short and not self.state_path:
            raise ValueError(too_short)
        log_info(too_short or format_change_count(self.event_count, self.row_count))
        log_info(*self._scorer.describe_score())
        if deferred := sum(
            monitor.deferred_event_count for monitor in self.state.monitors.values()
        ):
            log_info(
                f"Deferred {format_count(deferred, 'change')} that may be part of a daily cycle. "
                "The run that completes the second day prints those that do not repeat."
            )
        if self.row_count and not too_short and not self.event_count:
            log_info(self._describe_unmonitored_rows())
        if self.state_path and self.row_count:
            log_info(f"Saved the state to {self.state_path}.")

    def _process_table(self, table: Table) -> None:
        self._validate_columns(table)
        line_count = int(table.rows.max()) + 1
        table = replace(table, rows=table.rows - self._input_line_count)
        new_tables = self._select_new_rows(table)
        runs = [run for new_table in new_tables for run in self.state.process_table(new_table)]
        self.state.line_count += line_count - self._input_line_count
        self._input_line_count = line_count
        self.state.reader_arguments["known_decimal_marks"] = table.decimal_marks
        new_row_count = sum(map(len, new_tables))
        self.row_count += new_row_count
        self.skipped_row_count += len(table) - new_row_count
        for run in runs:
            self.event_count += len(run.events)
            self._scorer.add_run(run)
            self._log_configuration(run)
        # A pipe that ends while it is too short fails, and must then have printed nothing.
        if self.event_count or self.state_path or not self._explain_too_short():
            self.log.print_pending()
            if not self._is_header_printed:
                write_csv_rows([build_header(table, has_several_files=False)])
                self._is_header_printed = True
            write_csv_rows(format_event_rows(runs))

    def _select_new_rows(self, table: Table) -> list[Table]:
        """Return each group's rows, without any that precede its first new row in this input."""
        new_tables = []
        for group, group_table in split_by_group(table).items():
            if group in self._groups_without_new_rows:
                group_table = self.state.drop_processed_rows(group_table, group, self.rewind)
            if len(group_table):
                self._groups_without_new_rows.discard(group)
                new_tables.append(group_table)
        return new_tables

    def _log_configuration(self, run: MonitoredRun) -> None:
        configuration = [(group.config, list(group.cycle_removers)) for group in run.monitor.groups]
        previous = self._configurations.get(run.group)
        if configuration != previous:
            self._configurations[run.group] = configuration
            prefix = f"From row {run.monitor.buffer.stop:,}: " if previous else ""
            for message in describe_configuration(run):
                logger.info(prefix + message)

    def _validate_columns(self, table: Table) -> None:
        """Refuse an input that lacks a monitored column, which may have been renamed."""
        arguments = self.state.reader_arguments
        if self._input_line_count or table.is_long_format or arguments.get("columns"):
            return
        accounted_for = [*table.header, *",".join(arguments.get("ignore", ())).split(",")]
        removed = {*map(normalize_name, self.state.header)} - {*map(normalize_name, accounted_for)}
        if missing := [n for n in self.state.monitored_columns if normalize_name(n) in removed]:
            raise ValueError(
                f"There is no column {format_names(missing, 'or')}, which the state watches. "
                "To go on without, use --ignore."
            )

    def _explain_too_short(self) -> str | None:
        if not self.state.monitors:
            return "Too short to judge: no row has come."
        monitors = self.state.monitors.values()
        return explain_too_short(max(monitors, key=lambda monitor: monitor.valid_row_count))

    def _describe_unmonitored_rows(self) -> str:
        monitors = self.state.monitors
        window = max(group.config.window for each in monitors.values() for group in each.groups)
        row_count = BLIND_WINDOWS * window
        message = f"Not judged: the stream's first {row_count:,} rows and its latest {row_count:,}"
        if short := [name for name, each in monitors.items() if name and explain_too_short(each)]:
            message += f", nor {format_names(short)}, with too few rows"
        return f"{message}."
