"""The output of `cpslib drift`: event rows, its configuration, and what it could not monitor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpscli.drift.monitor import StreamMonitor
from cpscli.drift.state import MonitoredRun
from cpscli.drift.windows import MIN_WINDOW, MIN_WINDOW_COUNT
from cpscli.io.output import escape_csv_formula
from cpslib.datasets.table.cells import format_count, format_names
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.segments import compute_sampling_interval
from cpslib.datasets.table.timestamps import format_duration, format_timestamps

BLIND_WINDOWS = 2  # at each end of a stream, in which a change may go undetected
MAX_LISTED_SEGMENTS = 6


class UnmonitoredSegment(NamedTuple):
    """Rows of a run's table in which a change of `columns` could not be detected."""

    start: int
    stop: int
    columns: list[str]
    reason: str


def build_header(table: Table, has_several_files: bool) -> list[str]:
    alarm_column = "row" if table.times is None else "time"
    header = [alarm_column, "onset", "kind", "concept", "columns", "what"]
    if has_several_files:
        header.append("file")
    if table.groups is not None:
        header.append("group")
    return header


def format_event_rows(runs: Sequence[MonitoredRun]) -> list[list[object]]:
    """Return the CSV rows, ordered by file and then by alarm."""
    file_order = {run.file: index for index, run in enumerate(runs)}
    events = [(run, event) for run in runs for event in run.events]
    if any(run.group for run in runs):
        events.sort(key=lambda pair: (file_order[pair[0].file], pair[1].timestamps[0]))
    # One call formats all timestamps with the same precision.
    timestamps = iter(format_timestamps(np.ravel([event.timestamps for _, event in events])))
    rows = []
    for run, event in events:
        texts = ["; ".join(event.columns), event.description, *filter(None, [run.file, run.group])]
        cells = [next(timestamps), next(timestamps), event.kind, event.concept]
        rows.append([*cells, *map(escape_csv_formula, texts)])
    return rows


def describe_configuration(run: MonitoredRun) -> list[str]:
    """Return messages that name each detector's columns, window, cycles and counters."""
    monitor = run.monitor
    interval = compute_sampling_interval(run.table)
    messages = []
    for group in monitor.groups:
        config = group.config
        names = {column: monitor.column_names[column] for column in config.columns}
        subject = format_count(len(names), "column")
        if len(monitor.groups) > 1:
            subject = format_names(list(names.values()))
        window = f"{config.window} rows"
        if isinstance(interval, np.timedelta64):
            window += f" ({format_duration(config.window * interval)})"
        reason = (
            f"to take in {config.cycle_name}" if config.cycle_rows else _explain_window(monitor)
        )
        messages.append(
            f"{monitor.detector_name} watches {subject} with a window of {window}, {reason}."
        )
        for days, adjective in [(1, "daily"), (7, "weekly")]:
            removers = group.cycle_removers.items()
            if cyclic := [names[c] for c, remover in removers if remover.profile.days == days]:
                messages.append(f"Subtracted the {adjective} cycle from {format_names(cyclic)}.")
        if counters := [names[column] for column in config.counters]:
            messages.append(
                f"Watched by the increments, as they only move one way: {format_names(counters)}."
            )
    return messages


def explain_too_short(monitor: StreamMonitor) -> str | None:
    """Return why the stream has too few rows for a result, or None if it has enough."""
    min_row_count = MIN_WINDOW_COUNT * max(monitor.base_window, MIN_WINDOW)
    if monitor.valid_row_count >= min_row_count:
        return None
    message = (
        f"Too short to judge: {format_count(monitor.valid_row_count, 'row')} with readings, and a "
        f"window of {monitor.base_window:,} needs at least {min_row_count:,}."
    )
    if monitor.valid_row_count >= MIN_WINDOW_COUNT * MIN_WINDOW:
        message += " Give a smaller --window."
    return message


def format_change_count(event_count: int, row_count: int) -> str:
    if not row_count:
        return "No new row has come, so there was nothing to judge."
    changes = format_count(event_count, "change") if event_count else "no change"
    return f"Found {changes} in {format_count(row_count, 'row')}."


def find_unmonitored_segments(run: MonitoredRun) -> list[UnmonitoredSegment]:
    """Return the segments at both ends of a whole run, and its long gaps."""
    monitor = run.monitor
    row_count = len(run.table)
    columns_by_segment: dict[tuple[int, int, str], list[str]] = {}
    for config in (group.config for group in monitor.groups):
        blind_rows = BLIND_WINDOWS * config.window
        for name in (monitor.column_names[column] for column in config.columns):
            is_missing = np.isnan(run.table.values[:, run.table.names.index(name)])
            gaps = np.flatnonzero(np.diff(is_missing, prepend=False, append=False)).reshape(-1, 2)
            long_gaps = gaps[gaps[:, 1] - gaps[:, 0] >= BLIND_WINDOWS * monitor.base_window]
            for segment in [
                (0, min(config.cycle_rows or blind_rows, row_count), "too early"),
                (max(row_count - blind_rows, 0), row_count, "too recent"),
                *((start, stop, "no readings") for start, stop in long_gaps.tolist()),
            ]:
                columns_by_segment.setdefault(segment, []).append(name)
    return [
        UnmonitoredSegment(start, stop, columns, reason)
        for (start, stop, reason), columns in sorted(columns_by_segment.items())
    ]


def describe_unmonitored_segments(run: MonitoredRun) -> str:
    table = run.table
    segments = find_unmonitored_segments(run)
    timestamps = table.rows if table.times is None else table.times
    unit = "row " if table.times is None else ""
    descriptions = []
    for start, stop, columns, reason in segments[:MAX_LISTED_SEGMENTS]:
        first, last = format_timestamps(timestamps[[start, stop - 1]])
        description = f"from {unit}{first} to {last} ({reason})"
        if len(columns) < len(run.monitor.column_names):
            description = f"{format_names(columns, max_names=3)} {description}"
        descriptions.append(description)
    if len(segments) > MAX_LISTED_SEGMENTS:
        descriptions.append(f"and {len(segments) - MAX_LISTED_SEGMENTS:,} more")
    return f"Not judged: {'; '.join(descriptions)}."


def _explain_window(monitor: StreamMonitor) -> str:
    if not monitor.window:
        return "the default"
    return "as the file is short" if monitor.is_window_automatic else "as asked"
