"""One drift detector on a subset of a stream's columns, and the preprocessing of its input."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

import cpslib
from cpscli.drift.counters import compute_increments, is_counter
from cpscli.drift.cycles import MAX_SEARCH_ROWS, find_cycles
from cpscli.drift.profile import ColumnProfile, CycleRemover, fit_profile
from cpscli.drift.row_buffer import RowBuffer
from cpslib.drift.base import Detector
from cpslib.drift.events import DriftEvent

BLOCK_ROWS = 2**16  # rows processed at a time, which bounds memory


class DetectorConfig(NamedTuple):
    """The columns and window of one detector. States store the fields by position.

    Attributes:
        columns: Indices of the monitored columns.
        window: The detector's window, in rows.
        counters: Indices of the columns that are monitored by their increments.
        cycle_rows: The period for which the window was lengthened, or 0.
        cycle_name: That cycle's name in messages.
        cycle_days: That period in days, or 0 if it does not follow the calendar.
    """

    columns: list[int]
    window: int
    counters: list[int]
    cycle_rows: int = 0
    cycle_name: str = ""
    cycle_days: int = 0


def configure_detectors(
    buffer: RowBuffer, window: int, detect_cycles: bool
) -> tuple[list[DetectorConfig], dict[int, ColumnProfile]]:
    """Choose the detectors for a stream from its first rows, and fit its columns' profiles.

    All columns share one detector with `window`, except those with a cycle that cannot be
    subtracted. They share a second detector, whose window is long enough to ignore it.
    """
    values = buffer.values
    columns = range(values.shape[1])
    counters = [column for column in columns if is_counter(values[:MAX_SEARCH_ROWS, column])]
    times = buffer.get_calendar_times()
    if counters and detect_cycles:
        values = values.copy()
        for column in counters:
            values[:, column] = compute_increments(values[:, column])

    profiles = {}
    remaining_cycles = {}
    for column, cycle in find_cycles(values, times).items() if detect_cycles else ():
        is_removable = False
        if cycle.days and times is not None:
            profiles[column], is_removable = fit_profile(values[:, column], times, cycle, window)
        if not is_removable:
            remaining_cycles[column] = cycle

    configs = [DetectorConfig([c for c in columns if c not in remaining_cycles], window, [])]
    if remaining_cycles:
        longest = max(remaining_cycles.values())
        long_window = max(longest.window, window)
        configs.append(DetectorConfig(sorted(remaining_cycles), long_window, [], *longest))
    return [
        config._replace(counters=[column for column in counters if column in config.columns])
        for config in configs
        if config.columns
    ], profiles


@dataclass
class ColumnGroupDetector:
    """A detector and the state of its preprocessing. The dictionaries are keyed by column index.

    Attributes:
        start: The stream index of the detector's first row.
        concept: The detector's current concept.
        concept_onset: The stream index at which that concept began.
    """

    config: DetectorConfig
    detector: Detector
    start: int = 0
    concept: int = 0
    concept_onset: int = 0
    counter_totals: dict[int, float] = field(default_factory=dict)
    cycle_removers: dict[int, CycleRemover] = field(default_factory=dict)

    @classmethod
    def create(
        cls,
        detector_name: str,
        config: DetectorConfig,
        profiles: dict[int, ColumnProfile],
        start: int = 0,
    ) -> ColumnGroupDetector:
        removers = {c: CycleRemover(profiles[c]) for c in config.columns if c in profiles}
        detector = getattr(cpslib, detector_name)(config.window)
        return cls(config, detector, start, concept_onset=start, cycle_removers=removers)

    def process_new_rows(self, buffer: RowBuffer) -> list[DriftEvent]:
        """Pass the unseen rows to the detector, and return its events with stream indices."""
        for start in range(self.start + self.detector.rows_seen, buffer.stop, BLOCK_ROWS):
            rows = buffer.get_range(start, start + BLOCK_ROWS)
            signals = self._transform(rows, self.counter_totals, self.cycle_removers)
            for column, remover in self.cycle_removers.items():
                if remover.profile.noise_floor:
                    noise = remover.generate_noise(column, rows.start, rows.stop)
                    signals[:, self.config.columns.index(column)] += noise
            self.detector.update_many(signals)
        events = self.detector.events
        self.detector.events = []
        if not self.start:
            return events
        return [
            replace(
                event, detected_at=event.detected_at + self.start, onset=event.onset + self.start
            )
            for event in events
        ]

    def extract_signals(self, rows: RowBuffer, remove_cycles: bool = True) -> np.ndarray:
        """Return the group's columns of any `rows`, without changing the preprocessing state."""
        removers = self.cycle_removers.items() if remove_cycles else ()
        return self._transform(rows, {}, {c: CycleRemover(each.profile) for c, each in removers})

    def _transform(
        self, rows: RowBuffer, totals: dict[int, float], removers: dict[int, CycleRemover]
    ) -> np.ndarray:
        """Select the columns, difference the counters and subtract the cycles."""
        columns = self.config.columns
        if len(columns) == rows.values.shape[1] and not self.config.counters and not removers:
            return rows.values
        signals = rows.values[:, columns]
        for column in self.config.counters:
            values = rows.values[:, column]
            previous_total = totals.get(column, np.nan)
            signals[:, columns.index(column)] = compute_increments(values, previous_total)
            totals[column] = float(np.append(previous_total, values[~np.isnan(values)])[-1])
        if removers and (times := rows.get_calendar_times()) is not None:
            for column, remover in removers.items():
                index = columns.index(column)
                signals[:, index] = remover.subtract(signals[:, index], times)
        return signals
