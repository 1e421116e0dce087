"""Detect sensors that are silent or stuck. A drift detector ignores missing values."""

from dataclasses import dataclass, field

import numpy as np

MIN_STALL_WINDOWS = 2
# A stall is this many times longer than the column's longest normal idle run. Repeated values are
# more common than missing ones.
STALL_FACTORS = {"silent": 3, "stuck": 10}
MIN_ACTIVITY_COUNT = 20  # active rows, before which no idle run is a stall


@dataclass
class IdleRunTracker:
    """Tracks runs of rows in which a column is idle (missing, or constant) across batches."""

    current_length: int = 0
    max_normal_length: int = 0
    activity_count: int = 0

    def find_stalls(
        self, kind: str, is_idle: np.ndarray, active_rows: np.ndarray, window: int
    ) -> list[tuple[int, int]]:
        """Return each stall's onset and alarm, as indices relative to the start of this batch."""
        if not len(is_idle):
            return []
        edges = np.flatnonzero(np.diff(is_idle, prepend=self.current_length > 0, append=False))
        if self.current_length:
            edges = np.append(-self.current_length, edges)
        starts, stops = edges.reshape(-1, 2).T
        lengths = stops - starts
        stalls = []
        candidates = np.flatnonzero(lengths > self.max_normal_length)
        while len(candidates):
            run = candidates[0]
            candidates = candidates[1:]
            threshold = max(
                MIN_STALL_WINDOWS * window, STALL_FACTORS[kind] * self.max_normal_length
            )
            activity_count = self.activity_count + active_rows.searchsorted(starts[run])
            if lengths[run] >= threshold and activity_count >= MIN_ACTIVITY_COUNT:
                alarm = int(starts[run]) + threshold - 1
                if alarm >= 0:
                    stalls.append((int(starts[run]), alarm))
            elif stops[run] < len(is_idle):
                self.max_normal_length = int(lengths[run])
                candidates = candidates[lengths[candidates] > self.max_normal_length]
        self.activity_count += len(active_rows)
        self.current_length = int(lengths[-1]) if is_idle[-1] else 0
        return stalls


@dataclass
class StallDetector:
    """Monitors one column for missing values and for exactly repeated values.

    Only a column that has often changed direction can be stuck, so a set-point never is.
    """

    missing_runs: IdleRunTracker = field(default_factory=IdleRunTracker)
    constant_runs: IdleRunTracker = field(default_factory=IdleRunTracker)
    last_value: float = np.nan
    is_rising: bool = False

    def find_stalls(self, column: np.ndarray, window: int) -> list[tuple[str, int, int]]:
        """Return each stall's kind, onset and alarm, relative to the start of `column`."""
        is_missing = np.isnan(column)
        rows = np.flatnonzero(~is_missing)
        silences = self.missing_runs.find_stalls("silent", is_missing, rows, window)
        stalls = [("silent", onset, alarm) for onset, alarm in silences]

        differences = np.diff(column[rows], prepend=self.last_value)
        reversals = rows[:0]
        if self.constant_runs.activity_count < MIN_ACTIVITY_COUNT and differences.any():
            changed = np.flatnonzero(differences)
            reversals = changed[np.diff(differences[changed] > 0, prepend=self.is_rising)]
            self.is_rising = bool(differences[changed[-1]] > 0)
        repeats = self.constant_runs.find_stalls("stuck", differences == 0, reversals, window)
        for start, alarm in repeats:
            onset = int(rows[start - 1]) if start > 0 else start - 1  # the value that is repeated
            stalls.append(("stuck", onset, int(rows[alarm])))
        if len(rows):
            self.last_value = float(column[rows[-1]])
        return stalls
