"""Monitor one machine's stream for drift, counter jumps and stalled sensors.

Counters and cycles are estimated from the stream's first rows, so those rows stay buffered. When
the estimates change, new detectors replay the stream from its first row. A file, a pipe and nightly
files therefore end with the same detectors in the same state.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cpscli.drift.changes import ChangeEvent, ColumnChange, format_from_to
from cpscli.drift.column_group import (
    BLOCK_ROWS,
    ColumnGroupDetector,
    DetectorConfig,
    configure_detectors,
)
from cpscli.drift.counters import find_jumps, is_counter
from cpscli.drift.cycles import (
    DAY,
    DAYS_PER_WEEK,
    MAX_SEARCH_DAYS,
    MAX_SEARCH_ROWS,
    MIN_CYCLE_COUNT,
    may_repeat_daily,
)
from cpscli.drift.explanation import REFERENCE_WINDOWS, EventExplainer
from cpscli.drift.row_buffer import RowBuffer
from cpscli.drift.stalls import StallDetector
from cpscli.drift.windows import DEFAULT_WINDOW
from cpslib.drift.events import DriftEvent

MAX_BUFFERED_CELLS = 4_000_000
MAX_ONSET_WINDOWS = 160  # between an onset and its alarm
RECONFIGURE_GROWTH_FACTOR = 1.05  # the detectors are reconfigured when the stream has grown by this


class ReportedEvent(NamedTuple):
    """Identifies an event that a replay must not report again."""

    start: int
    stop: int
    columns: list[str]


@dataclass
class StreamMonitor:
    """The detectors of one stream, and the rows that they still need.

    Attributes:
        detector_name: The name of the detector class in cpslib.
        window: The window in rows, or None for the default.
        is_window_automatic: Whether `window` was chosen for a short file, and not by the user.
        column_names: The columns that have had a value.
        concept_ids: The output's concept number for each combination of the groups' concepts.
        configured_row_count: The number of rows from which the detectors were configured.
        is_config_final: Whether the stream is past the rows that decide the configuration.
        valid_row_count: The number of rows with at least one value.
        reported_events: The events that were reported while the configuration was not final.
        replay_stop: The number of rows that had been processed before the latest replay.
        min_alarm_index: A replay reports no event with an earlier alarm.
        deferred_event_count: The number of events withheld until a second day is complete.
    """

    detector_name: str
    window: int | None
    is_window_automatic: bool = False
    column_names: list[str] = field(default_factory=list)
    buffer: RowBuffer = field(
        default_factory=lambda: RowBuffer(np.empty((0, 0)), None, np.empty(0))
    )
    groups: list[ColumnGroupDetector] = field(default_factory=list)
    stall_detectors: list[StallDetector] = field(default_factory=list)
    concept_ids: dict[tuple[int, ...], int] = field(default_factory=dict)
    max_concept_id: int = 0
    configured_row_count: int = 0
    is_config_final: bool = False
    valid_row_count: int = 0
    reported_events: list[ReportedEvent] = field(default_factory=list)
    replay_stop: int = 0
    min_alarm_index: int = 0
    deferred_event_count: int = 0

    @property
    def base_window(self) -> int:
        """The window of the columns that need no longer one."""
        return self.window or DEFAULT_WINDOW

    @property
    def detects_cycles(self) -> bool:
        return self.is_window_automatic or not self.window

    def process_rows(self, rows: RowBuffer, can_defer: bool = False) -> list[ChangeEvent]:
        """Process the next rows, and return the new events in the order of their alarms.

        Args:
            rows: The rows, with one column for each of `column_names`.
            can_defer: Whether a later call will follow, so that events which may belong to a daily
                cycle can be withheld until the second day confirms or refutes it.
        """
        start = self.buffer.stop
        self.buffer = self.buffer.concatenate(rows)
        self._update_config(start)
        alarms: list[tuple[int, ColumnGroupDetector | None, DriftEvent | ChangeEvent]] = [
            (event.detected_at, group, event)
            for group in self.groups
            for event in group.process_new_rows(self.buffer)
        ]
        for block_start in range(start, self.buffer.stop, BLOCK_ROWS):
            for sensor_event in self._find_stalls(block_start) + self._find_jumps(block_start):
                alarms.append((sensor_event.alarm, None, sensor_event))

        is_cycle_undecided = self._is_cycle_undecided()
        deferred_columns = self._find_possible_cycles() if can_defer and is_cycle_undecided else ()
        self.deferred_event_count = 0
        changes = []
        for _, group, event in sorted(alarms, key=lambda alarm: alarm[0]):
            if isinstance(event, ChangeEvent):
                event.concept = self._get_concept_id()
                changes.append(event)
            elif group and (change := self._convert_event(group, event, is_cycle_undecided)):
                if set(change.columns).issubset(deferred_columns):
                    self.deferred_event_count += 1
                else:
                    changes.append(change)
                    self._record_reported(change)

        for change in changes:
            change.timestamps = self.buffer.get_timestamps([change.alarm, change.onset])
        if self.is_config_final:
            self.buffer = self.buffer.get_range(self.buffer.stop - self._get_retained_row_count())
        return changes

    def _convert_event(
        self, group: ColumnGroupDetector, event: DriftEvent, is_cycle_undecided: bool
    ) -> ChangeEvent | None:
        """Switch `group` to the event's concept, and describe the event unless it is not new."""
        change = None
        if event.detected_at >= self.min_alarm_index:
            first_row = event.detected_at + 1 - self._get_retained_row_count()
            rows = self.buffer if is_cycle_undecided else self.buffer.get_range(first_row)
            explainer = EventExplainer(group, event, rows)
            if not explainer.is_part_of_cycle(is_cycle_undecided):
                change = explainer.describe(self.column_names)

        self._get_concept_id()  # numbers the concept that ends here
        known_concept_count = len(self.concept_ids)
        group.concept = event.concept
        group.concept_onset = event.onset
        concept_id = self._get_concept_id()
        self.max_concept_id = max(self.max_concept_id, concept_id)
        if change is None or self._was_reported(change):
            return None
        change.concept = concept_id
        # One group's return is a new concept if another group has changed in the meantime.
        if change.kind == "reoccurring" and len(self.concept_ids) > known_concept_count:
            change.kind = "abrupt"
        return change

    def _get_concept_id(self) -> int:
        """Return the number of the groups' combined concept. A single group keeps its own."""
        concepts = [group.concept for group in self.groups]
        if len(concepts) < 2:
            return sum(concepts)
        while concepts and not concepts[-1]:  # so that adding a group changes no number
            concepts.pop()
        return self.concept_ids.setdefault(tuple(concepts), len(self.concept_ids))

    def _record_reported(self, change: ChangeEvent) -> None:
        if not self.is_config_final:
            # With another profile, the onset of a ramp can move by as much as its alarm's delay.
            margin = change.alarm - change.onset if change.kind == "gradual" else 0
            start = change.onset - margin - self.base_window
            self.reported_events.append(ReportedEvent(start, change.alarm + margin, change.columns))

    def _was_reported(self, change: ChangeEvent) -> bool:
        """Return whether detectors that have since been replaced reported this change."""
        return any(
            reported.start <= change.alarm
            and change.onset <= min(reported.stop, self.replay_stop)
            and not set(reported.columns).isdisjoint(change.columns)
            for reported in self.reported_events
            if reported.start < self.replay_stop
        )

    def _is_cycle_undecided(self) -> bool:
        if self.is_config_final or not self.detects_cycles:
            return False
        return 0 < self._count_days(self.buffer.stop) < MIN_CYCLE_COUNT

    def _find_possible_cycles(self) -> list[str]:
        """Return the columns whose rows so far are consistent with a daily cycle."""
        times = self.buffer.get_calendar_times()
        assert times is not None
        return [
            self.column_names[group.config.columns[index]]
            for group in self.groups
            for index in np.flatnonzero(may_repeat_daily(group.extract_signals(self.buffer), times))
        ]

    def _find_jumps(self, block_start: int) -> list[ChangeEvent]:
        window = self.base_window
        rows = self.buffer.get_range(block_start - window - 2, block_start + BLOCK_ROWS)
        events = []
        for column in (column for group in self.groups for column in group.config.counters):
            values = rows.values[:, column]
            for row in find_jumps(values, rows.times, window).tolist():
                description = f"level {format_from_to(values[row - 1], values[row])}"
                change = ColumnChange(self.column_names[column], description)
                onset = rows.start + row
                events.append(ChangeEvent(onset + 1, onset, "abrupt", [change]))
        return events

    def _find_stalls(self, block_start: int) -> list[ChangeEvent]:
        rows = self.buffer.get_range(block_start, block_start + BLOCK_ROWS)
        while len(self.stall_detectors) < len(self.column_names):
            self.stall_detectors.append(StallDetector())
        values = rows.values
        indices = np.arange(rows.start, rows.stop)
        is_empty = np.isnan(values).all(axis=1)
        self.valid_row_count += int((~is_empty).sum())
        if rows.times is None and is_empty.any():  # an empty line is not a silent sensor
            values = values[~is_empty]
            indices = indices[~is_empty]

        events: dict[tuple[int, str], ChangeEvent] = {}  # simultaneous stalls are one event
        columns = zip(self.column_names, self.stall_detectors, values.T, strict=True)
        for name, detector, column in columns:
            for kind, onset, alarm in detector.find_stalls(column, self.base_window):
                description = f"stuck at {column[alarm]:.10g}" if kind == "stuck" else "no readings"
                onset_index = int(indices[onset] if onset >= 0 else rows.start + onset)
                event = ChangeEvent(int(indices[alarm]), onset_index, kind, [])
                event = events.setdefault((alarm, kind), event)
                event.column_changes.append(ColumnChange(name, description))
        return list(events.values())

    def _get_retained_row_count(self) -> int:
        """Return how many rows before an alarm are available to explain it."""
        window = max([DEFAULT_WINDOW, *(group.config.window for group in self.groups)])
        row_count = MAX_ONSET_WINDOWS * window
        for group in self.groups:
            for remover in group.cycle_removers.values():
                slots_per_day = len(remover.profile.offsets) // remover.profile.days
                row_count = max(row_count, (DAYS_PER_WEEK + 1) * slots_per_day)
        max_row_count = MAX_BUFFERED_CELLS // len(self.column_names)
        return max(min(row_count, max_row_count), 2 * REFERENCE_WINDOWS * window)

    def _update_config(self, start: int) -> None:
        """Create or replace the detectors, given the new rows from index `start`."""
        monitored_count = sum(len(group.config.columns) for group in self.groups)
        new_columns = list(range(monitored_count, len(self.column_names)))
        if self.is_config_final:
            if new_columns:
                self._add_group(new_columns, start)
            return
        if not self.column_names:
            return

        row_count = self.buffer.stop
        cell_count = self.buffer.values.size
        days = self._count_days(row_count)
        needs_more_days = (
            0 < days < MAX_SEARCH_DAYS and MIN_CYCLE_COUNT * cell_count / days < MAX_BUFFERED_CELLS
        )
        self.is_config_final = cell_count > MAX_BUFFERED_CELLS or (
            row_count >= MAX_SEARCH_ROWS and not needs_more_days
        )
        if (
            self.is_config_final
            or new_columns
            or self.deferred_event_count
            or int(days) > int(self._count_days(self.configured_row_count))
            or row_count > RECONFIGURE_GROWTH_FACTOR * self.configured_row_count
        ):
            self._reconfigure(start)

    def _reconfigure(self, start: int) -> None:
        """Estimate counters and cycles again, and start a replay if that can change the result."""
        self.configured_row_count = self.buffer.stop
        configs, profiles = configure_detectors(self.buffer, self.base_window, self.detects_cycles)
        is_unchanged = configs == [group.config for group in self.groups]
        had_profiles = any(group.cycle_removers for group in self.groups)
        if is_unchanged and not (profiles or had_profiles or self.deferred_event_count):
            return
        self.groups = [
            ColumnGroupDetector.create(self.detector_name, config, profiles) for config in configs
        ]
        self.concept_ids = {}
        self.replay_stop = start
        if start:  # a better profile may reveal a recent change, but older rows stay as reported
            recent_start = self.buffer.find_earlier_row(start - 1, MIN_CYCLE_COUNT) or 0
            has_profiles = profiles or had_profiles or self.deferred_event_count
            self.min_alarm_index = max(
                self.min_alarm_index, recent_start if has_profiles else start
            )

    def _add_group(self, columns: list[int], start: int) -> None:
        """Give columns that appear after the configuration is final their own detector."""
        values = self.buffer.get_range(start).values[:MAX_SEARCH_ROWS]
        counters = [column for column in columns if is_counter(values[:, column])]
        config = DetectorConfig(columns, self.base_window, counters)
        if len(self.groups) == 1:
            self.concept_ids = {(n,) if n else (): n for n in range(self.max_concept_id + 1)}
        self.groups.append(ColumnGroupDetector.create(self.detector_name, config, {}, start))

    def _count_days(self, row_count: int) -> float:
        """Return the duration of the first rows, including the last one's interval, or 0."""
        if (
            row_count < 2
            or (times := self.buffer.get_range(0, row_count).get_calendar_times()) is None
        ):
            return 0
        return float((times[-1] - times[0]) / DAY) * (row_count + 0.5) / (row_count - 1)
