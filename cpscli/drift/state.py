"""Distribute a table's rows to one `StreamMonitor` per group. `--state` saves a `MonitorState`."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from cpscli.drift.changes import ChangeEvent
from cpscli.drift.column_group import ColumnGroupDetector, DetectorConfig
from cpscli.drift.legacy_state import LegacyProfile
from cpscli.drift.monitor import ReportedEvent, StreamMonitor
from cpscli.drift.processed_ranges import ProcessedTimeRanges, TimeRewoundError
from cpscli.drift.profile import ColumnProfile, CycleRemover
from cpscli.drift.row_buffer import RowBuffer
from cpscli.drift.stalls import IdleRunTracker, StallDetector
from cpscli.drift.state_validation import validate_stream
from cpslib.datasets.table.cells import ReaderOptions, format_names, normalize_name
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.id_columns import format_group_error
from cpslib.datasets.table.leakage import find_label_columns
from cpslib.datasets.table.timestamps import TimestampParser
from cpslib.serialization.validation import require, validate_instance

DETECTOR_CLASS_NAMES = {"tracker": "ConceptTracker", "ikasl": "IKASLDetector"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class MonitoredRun:
    """Consecutive rows of one group, and the events that they raised."""

    group: str | None
    table: Table
    monitor: StreamMonitor
    events: list[ChangeEvent]
    file: str | None = None

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.file, self.group]))


@dataclass
class MonitorState:
    """Everything that `cpslib drift` needs to continue a stream. Groups are keyed by name.

    Attributes:
        detector_name: The name of the detector class in cpslib.
        window: The window in rows, or None for the default.
        reader_arguments: The arguments of `ReaderOptions` that the user has given, and the
            decimal marks that the reader has inferred.
        is_resumable: Whether the state is saved, so that a later run can continue it.
        is_window_automatic: Whether `window` was chosen for a short file, and not by the user.
        header: The columns of the latest table, for a continuation without a header.
        line_count: The number of data lines so far.
        label_columns: The columns that were left out as labels.
    """

    stored_parts: ClassVar = (
        ColumnGroupDetector,
        ColumnProfile,
        CycleRemover,
        DetectorConfig,
        IdleRunTracker,
        LegacyProfile,
        ProcessedTimeRanges,
        ReportedEvent,
        RowBuffer,
        StallDetector,
        StreamMonitor,
        TimestampParser,
    )

    detector_name: str = DETECTOR_CLASS_NAMES["tracker"]
    window: int | None = None
    reader_arguments: dict[str, Any] = field(default_factory=dict)
    is_resumable: bool = False
    is_window_automatic: bool = False
    timestamp_parser: TimestampParser | None = None
    header: list[str] = field(default_factory=list)
    line_count: int = 0
    monitors: dict[str | None, StreamMonitor] = field(default_factory=dict)
    processed_ranges: dict[str | None, ProcessedTimeRanges] = field(default_factory=dict)
    label_columns: list[str] = field(default_factory=list)

    @property
    def monitored_columns(self) -> list[str]:
        names = (name for monitor in self.monitors.values() for name in monitor.column_names)
        return list(dict.fromkeys(names))

    def validate_loaded_state(self) -> None:
        """Raise DamagedFileError unless the parts of a state that was just opened fit together."""
        require(self.detector_name in DETECTOR_CLASS_NAMES.values(), "Its detector is unknown.")
        validate_instance(ReaderOptions(**self.reader_arguments))
        for group, monitor in self.monitors.items():
            require(monitor.detector_name == self.detector_name, "Its detectors differ.")
            validate_stream(monitor, self.processed_ranges[group])

    def process_table(self, table: Table) -> list[MonitoredRun]:
        """Pass each group's rows to its monitor."""
        if table.likely_group:
            raise ValueError(format_group_error(table.likely_group))
        self.timestamp_parser = table.timestamp_parser
        self.header = table.header
        self._exclude_label_columns(table)
        runs = []
        for group, group_table in split_by_group(table).items():
            new_monitor = StreamMonitor(self.detector_name, self.window, self.is_window_automatic)
            monitor = self.monitors.setdefault(group, new_monitor)
            known = {normalize_name(name) for name in (*monitor.column_names, *self.label_columns)}
            for name, column in zip(group_table.names, group_table.values.T, strict=True):
                if normalize_name(name) not in known and not np.isnan(column).all():
                    monitor.column_names.append(name)
            rows = self._align_columns(group_table, monitor)
            events = monitor.process_rows(rows, can_defer=self.is_resumable)
            runs.append(MonitoredRun(group, group_table, monitor, events))
            if self.is_resumable:
                ranges = self.processed_ranges.setdefault(group, ProcessedTimeRanges())
                ranges.add_rows(rows, monitor.buffer)
        return runs

    def drop_processed_rows(self, table: Table, group: str | None, rewind: bool) -> Table:
        """Return the rows of one group without the leading rows that were processed before.

        With `rewind`, rows that precede the stream's end but differ from it are kept as new.
        """
        monitor = self.monitors[group]
        ranges = self.processed_ranges[group]
        if _get_time_kind(monitor.buffer.times) != _get_time_kind(table.times):
            raise ValueError("These rows do not tell the time as the saved stream's did.")
        if table.times is None:
            return table
        times = table.times
        if times.dtype.kind == "m" and table.timestamp_parser:
            times = times + ranges.infer_day_offset(
                self._align_columns(table, monitor), monitor.buffer
            )
            table.timestamp_parser.last_time = int(times[-1].astype(int))
            table = replace(table, times=times)
        try:
            count = ranges.count_processed_rows(self._align_columns(table, monitor), monitor.buffer)
        except TimeRewoundError as error:
            if not rewind:
                raise ValueError(f"{error} To process them anyway, give --rewind.") from None
            ranges.rewind(times[0])
            return table
        return table.take(slice(count, None))

    def _align_columns(self, table: Table, monitor: StreamMonitor) -> RowBuffer:
        """Return the table's rows with the monitor's columns. An absent column is NaN."""
        values = table.values
        if table.names != monitor.column_names:
            columns = dict(zip(map(normalize_name, table.names), values.T, strict=True))
            values = np.full((len(table), len(monitor.column_names)), np.nan, order="F")
            for column, name in zip(values.T, monitor.column_names, strict=True):
                column[:] = columns.get(normalize_name(name), np.nan)
        return RowBuffer(values, table.times, table.rows + self.line_count)

    def _exclude_label_columns(self, table: Table) -> None:
        """Leave out columns of integers that are named like a label."""
        monitored = set(map(normalize_name, self.monitored_columns))
        names = find_label_columns(table)
        if self.reader_arguments.get("columns") or len(names) == len(table.names):
            return
        for name in names:
            if normalize_name(name) not in monitored and name not in self.label_columns:
                self.label_columns.append(name)
                logger.info(
                    f"Left out as a label: {format_names([name])}. --label scores the events "
                    "against it, and --columns watches it."
                )


def split_by_group(table: Table) -> dict[str | None, Table]:
    """Return one table per group, or the whole table under None if it has no groups."""
    if table.groups is None:
        return {None: table}
    order = np.argsort(table.groups.codes, kind="stable")
    group_rows = np.split(order, np.flatnonzero(np.diff(table.groups.codes[order])) + 1)
    return {table.groups[rows[0]]: table.take(rows) for rows in group_rows}


def resolve_detector_name(name: str | None) -> str:
    """Return the class name for a value of `--detector`."""
    for option_value, class_name in DETECTOR_CLASS_NAMES.items():
        if normalize_name(name or "tracker") in (option_value, normalize_name(class_name)):
            return class_name
    raise ValueError(
        f"Unknown detector {name!r}. The detectors: {', '.join(DETECTOR_CLASS_NAMES)}."
    )


def _get_time_kind(times: np.ndarray | None) -> str | None:
    return None if times is None else times.dtype.kind
