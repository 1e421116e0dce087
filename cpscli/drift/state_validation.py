"""Check that the parts of a loaded state fit each other. The archive has checked each part."""

from collections.abc import Iterable

import numpy as np

from cpscli.drift.column_group import ColumnGroupDetector
from cpscli.drift.monitor import StreamMonitor
from cpscli.drift.processed_ranges import ProcessedTimeRanges
from cpscli.drift.row_buffer import RowBuffer
from cpslib.drift.base import Detector
from cpslib.serialization.validation import require, require_indices


def validate_stream(monitor: StreamMonitor, ranges: ProcessedTimeRanges) -> None:
    """Raise DamagedFileError if a group's stream has a wrong shape or index."""
    buffer = monitor.buffer
    column_count = len(monitor.column_names)
    time_shape = None if buffer.times is None else (2,)
    for rows in (buffer, ranges.initial_rows or buffer):
        _validate_rows(rows, column_count)
    require(
        all(
            time_range.shape == time_shape and _have_same_kind(time_range, buffer.times)
            for time_range in ranges.ranges
        ),
        "A processed time range must be two times of the stream's type.",
    )
    initial_times = (ranges.initial_rows or buffer).times
    require(
        initial_times is None or _have_same_kind(initial_times, buffer.times),
        "The stream's first and latest times must have the same type.",
    )
    for stall_detector in monitor.stall_detectors:
        for runs in (stall_detector.missing_runs, stall_detector.constant_runs):
            require(min(vars(runs).values()) >= 0, f"A count cannot be negative; got {runs}.")
    require(
        len(monitor.stall_detectors) <= column_count,
        f"{column_count} columns cannot have {len(monitor.stall_detectors)} stall detectors.",
    )
    for group in monitor.groups:
        _validate_group(group, buffer, column_count)


def _validate_rows(rows: RowBuffer, column_count: int) -> None:
    row_count = len(rows.values)
    require(
        rows.values.ndim == 2
        and rows.values.dtype.kind == "f"
        and rows.values.shape[1] <= column_count
        and rows.line_numbers.shape == (row_count,)
        and (rows.times is None or rows.times.shape == (row_count,))
        and rows.start >= 0,
        f"The stored rows must be floats in {column_count} columns, each with a time and a line; "
        f"got {rows.values.dtype} of shape {rows.values.shape}.",
    )


def _validate_group(group: ColumnGroupDetector, buffer: RowBuffer, column_count: int) -> None:
    config = group.config
    detector = group.detector
    require(isinstance(detector, Detector), f"A detector cannot be {detector!r:.40}.")
    _require_columns([*config.columns, *config.counters, *group.cycle_removers], column_count)
    require(
        config.window == detector.window,
        f"A detector must have the window {config.window}; got {detector.window}.",
    )
    require(
        detector.columns in (None, tuple(range(len(config.columns)))),
        f"A detector's columns must be numbered from 0; got {detector.columns!r:.60}.",
    )
    next_row = group.start + detector.rows_seen
    require(
        buffer.start <= next_row <= buffer.stop,
        f"A detector is at row {next_row}, outside rows {buffer.start} to {buffer.stop}.",
    )
    for remover in group.cycle_removers.values():
        profile = remover.profile
        require(
            profile.days > 0
            and profile.offsets.ndim == 1
            and len(profile.offsets) > 0
            and _have_same_kind(profile.origin, buffer.times),
            "A cycle's profile must have a period, offsets and an origin in the stream's time.",
        )


def _require_columns(indices: Iterable[int], column_count: int) -> None:
    require_indices("A column index", np.fromiter(indices, int), column_count)


def _have_same_kind(value: np.ndarray | np.generic, times: np.ndarray | None) -> bool:
    return times is not None and value.dtype.kind == times.dtype.kind
