"""Turn a detector's event into a described change, or dismiss it as part of a cycle."""

from typing import cast

import numpy as np

from cpscli.drift.changes import (
    ChangeEvent,
    ColumnChange,
    describe_column_change,
    find_step_index,
)
from cpscli.drift.column_group import ColumnGroupDetector
from cpscli.drift.cycles import DAYS_PER_WEEK
from cpscli.drift.row_buffer import RowBuffer
from cpslib.drift.events import DriftEvent

REFERENCE_WINDOWS = 8  # before an onset, from which the old values are computed
MAX_REPORTED_COLUMNS = 8
MIN_ATTRIBUTION_FRACTION = 0.2  # of the largest attribution, for IKASL, which names no aspects
MAX_REPEAT_MISMATCH = 0.5  # as a fraction of the change
MIN_RETURN_STEP = 5  # standard deviations
MIN_LEVEL_Z_SCORE = 1.5  # relative to the noise that the noise floor adds to a window's mean
MAX_FROZEN_CHANGE_FRACTION = 0.25  # of the rows, since the onset is approximate
MIN_FROZEN_LEVEL_CHANGE = 4  # standard deviations; a sensor may freeze at any of its values

type Aspects = dict[int, tuple[str, ...]]
type Segment = tuple[int, int]  # the stream indices of a first row and of the row after the last


class EventExplainer:
    """Compares the rows before and after one event of `group`. `buffer` holds those rows."""

    def __init__(self, group: ColumnGroupDetector, event: DriftEvent, buffer: RowBuffer) -> None:
        self.group = group
        self.event = event
        self.buffer = buffer
        threshold = MIN_ATTRIBUTION_FRACTION * max(event.features.values())
        aspects = event.moved or {
            index: () for index, fraction in event.features.items() if fraction >= threshold
        }
        # The keys are indices among the group's columns, the largest change first.
        self.aspects = self._find_returning_levels() or cast(Aspects, aspects)
        self.leader = next(iter(self.aspects))
        # Subtraction dominates the cost of an event, so skip it if no described value needs it.
        self._needs_residuals = any(
            self._get_cycle_days(index) or "correlation" in aspects
            for index, aspects in self.aspects.items()
        )
        self.onset = self._refine_onset()
        self.before, self.after = self._select_segments()

    def describe(self, column_names: list[str]) -> ChangeEvent | None:
        """Return the event with the changes that are clear, or else with its largest change.

        Without a clear change, an abrupt event in a cyclic column is an error of the profile or an
        effect of the noise floor, and the result is None.
        """
        config = self.group.config
        names = [column_names[column] for column in config.columns]
        before = self._get_signals(self.before)
        after = self._get_signals(self.after)
        changes = []
        for index, aspects in list(self.aspects.items())[:MAX_REPORTED_COLUMNS]:
            cycle_days = self._get_cycle_days(index)
            if cycle_days and (_is_frozen(before[:, index]) or _is_frozen(after[:, index])):
                column_changes = self._describe_frozen(names, index)
            else:
                column_changes = describe_column_change(before, after, names, index, aspects)
                for change in column_changes:
                    if cycle_days and change.description.startswith("level"):
                        change.removed_cycle = "daily" if cycle_days == 1 else "weekly"
                        change.is_clear &= self._exceeds_cycle_variation(before, after, index)
            for change in column_changes:
                change.is_counter = config.columns[index] in config.counters
            changes += column_changes
        clear_changes = [change for change in changes if change.is_clear]
        event = self.event
        has_cycle = bool(self._get_cycle_days(self.leader))
        if has_cycle and not clear_changes and event.kind != "gradual":
            return None
        onset = self.onset if has_cycle else event.onset
        changes = clear_changes or changes[:1]
        return ChangeEvent(event.detected_at, onset, event.kind, changes, event.distance)

    def is_part_of_cycle(self, may_have_undetected_cycle: bool) -> bool:
        """Return whether the event only shows a cycle that the profile does not describe.

        That happens before a profile exists, and after the cycle itself has changed.
        """
        return all(
            self._repeats_earlier_change(index, days=1)
            or self._repeats_earlier_change(index, days=DAYS_PER_WEEK)
            or self._is_still_flat(index)
            if self._get_cycle_days(index)
            else may_have_undetected_cycle and self._repeats_earlier_change(index, days=1)
            for index in self.aspects
        )

    def _repeats_earlier_change(self, index: int, days: int) -> bool:
        """Return whether the column had the same values around the same time, `days` earlier."""
        earlier_onset = self.buffer.find_earlier_row(self.onset, days)
        if earlier_onset is None:
            return False
        lag = self.onset - earlier_onset
        segments = [self.before, self.after]
        segments += [(start - lag, stop - lag) for start, stop in segments]
        before, after, earlier_before, earlier_after = (
            _compute_moments(self._get_signals(segment)[:, index]) for segment in segments
        )
        mismatch = abs(before - earlier_before).sum() + abs(after - earlier_after).sum()
        return bool(mismatch < MAX_REPEAT_MISMATCH * abs(after - before).sum())

    def _is_still_flat(self, index: int) -> bool:
        """Return whether the column has not followed its cycle since the previous event.

        The residual of a stopped machine is the negated cycle, which is no further change.
        """
        if self.event.kind == "reoccurring" and not self.event.concept:
            return False
        segment = (self.group.concept_onset + self.group.config.window, self.after[1])
        _, raw_spread = _compute_moments(self._get_signals(segment, remove_cycles=False)[:, index])
        _, residual_spread = _compute_moments(self._get_signals(segment)[:, index])
        return bool(raw_spread < residual_spread / 2)

    def _exceeds_cycle_variation(self, before: np.ndarray, after: np.ndarray, index: int) -> bool:
        config = self.group.config
        noise_floor = self.group.cycle_removers[config.columns[index]].profile.noise_floor
        level_change = _compute_moments(after[:, index])[0] - _compute_moments(before[:, index])[0]
        return bool(abs(level_change) > MIN_LEVEL_Z_SCORE * noise_floor / np.sqrt(config.window))

    def _describe_frozen(self, names: list[str], index: int) -> list[ColumnChange]:
        """A frozen sensor has no cycle, so describe its raw values next to the onset."""
        window = self.group.config.window
        before = self._get_signals((self.onset - window, self.onset), remove_cycles=False)
        after = self._get_signals((self.onset, self.onset + window), remove_cycles=False)
        old_level, old_spread = _compute_moments(before[:, index])
        new_level, new_spread = _compute_moments(after[:, index])
        aspects = ["spread"]
        if abs(new_level - old_level) > MIN_FROZEN_LEVEL_CHANGE * max(old_spread, new_spread):
            aspects = ["level", "spread"]
        return describe_column_change(before, after, names, index, aspects)

    def _find_returning_levels(self) -> Aspects:
        """Return the columns that step back after a brief concept, the largest step first.

        The detector has too few rows of such a concept to say what differs from it.
        """
        event = self.event
        window = self.group.config.window
        start = self.group.concept_onset + window // 2
        is_brief = start < event.onset < start + REFERENCE_WINDOWS * window
        if event.kind != "reoccurring" or not is_brief:
            return {}
        during = self.group.extract_signals(self.buffer.get_range(start, start + window // 2))
        after = self.group.extract_signals(
            self.buffer.get_range(event.detected_at + 1 - window // 2, event.detected_at + 1)
        )
        if not len(during):
            return {}
        noise = np.maximum(during.std(axis=0), after.std(axis=0)) + np.finfo(float).eps
        steps = abs(after.mean(axis=0) - during.mean(axis=0)) / noise
        return {i: ("level",) for i in np.argsort(-steps).tolist() if steps[i] > MIN_RETURN_STEP}

    def _refine_onset(self) -> int:
        """Locate a step exactly. Rows on the wrong side of the onset would make it look smaller."""
        event = self.event
        is_step = event.kind != "gradual" and self.aspects[self.leader][:1] in ((), ("level",))
        if not is_step or self._get_remaining_period():
            return event.onset
        window = self.group.config.window
        start = max(event.onset - window, self.buffer.start)
        stop = min(event.onset + 2 * window, event.detected_at + 1)
        return start + find_step_index(self._get_signals((start, stop))[:, self.leader])

    def _select_segments(self) -> tuple[Segment, Segment]:
        window = self.group.config.window
        onset = self.onset
        stop = self.event.detected_at + 1
        after_start = max(onset, stop - window) if self.event.kind == "gradual" else onset
        if period := self._get_remaining_period():  # compare with the same phase of earlier cycles
            lag = -((onset - stop) // period) * period
            if stop - lag > window:
                return (after_start - lag, stop - lag), (after_start, stop)
        start = max(self.group.concept_onset + window // 2, onset - REFERENCE_WINDOWS * window)
        return (min(start, onset - window), onset), (after_start, stop)

    def _get_remaining_period(self) -> int:
        """Return the period in rows of a cycle that has no profile, or 0."""
        return 0 if self._get_cycle_days(self.leader) else self.group.config.cycle_rows

    def _get_cycle_days(self, index: int) -> int:
        remover = self.group.cycle_removers.get(self.group.config.columns[index])
        return remover.profile.days if remover else 0

    def _get_signals(self, segment: Segment, remove_cycles: bool = True) -> np.ndarray:
        rows = self.buffer.get_range(*segment)
        return self.group.extract_signals(rows, remove_cycles and self._needs_residuals)


def _is_frozen(values: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(values)) < MAX_FROZEN_CHANGE_FRACTION * len(values))


def _compute_moments(values: np.ndarray) -> np.ndarray:
    """Return the mean and standard deviation of the non-missing values, or NaN."""
    values = values[~np.isnan(values)]
    return np.array([values.mean(), values.std()] if len(values) else [np.nan, np.nan])
