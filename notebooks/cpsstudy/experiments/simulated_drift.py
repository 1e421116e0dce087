"""Our detectors on simulated streams, where the true changes are known exactly.

The seeds start at `FIRST_SEED`, so they differ from those on which the tracker was developed.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cpslib.datasets.simulated_stream import BACKGROUNDS, Change, random_changes, simulate_stream
from cpslib.drift.base import Detector
from cpslib.drift.events import DriftEvent
from cpslib.drift.scoring import RecurrenceScore, Score, changes_of, score, score_recurrence
from cpslib.validation import FloatArray
from cpsstudy.drift.change_scenarios import CHANGE_SCENARIOS
from cpsstudy.experiments.detector_scores import DETECTOR_CLASSES
from cpsstudy.records import Experiment, Result

DetectorFactory = Callable[[int], Detector]  # takes the window

FIRST_SEED = 1_000_000
CHANGED_COLUMNS = (2, 7)
COLUMN_COUNTS = (1, 10, 20, 50, 200)
SPIKES = "spikes"  # a background that only the test for false alarms uses
STATIONARY_BACKGROUNDS = ("gaussian", "student", "autoregressive", "fast cycles", SPIKES)
SMALL_CHANGES = {"shift": 1.0, "scale": 2.0, "correlation": 0.8}
CHANGE_SIZES = {
    "shift": (0.25, 0.5, 0.75, 1.0, 1.5, 2.0),
    "scale": (1.25, 1.5, 1.75, 2.0, 3.0),
    "correlation": (0.3, 0.5, 0.65, 0.8, 0.95),
}


def draw_change_row(seed: int, window: int) -> int:
    """Draw a row from 20 to 40 windows into the stream."""
    return int(window * np.random.default_rng(seed).uniform(20, 40))


def simulate_background(
    background: str, row_count: int, column_count: int, window: int, seed: int
) -> FloatArray:
    """Simulate a stream without changes. `SPIKES` is noise with 30σ added to 1 to 2% of values."""
    if background != SPIKES:
        return simulate_stream(row_count, column_count, [], background, window, seed).rows
    rng = np.random.default_rng(seed)
    shape = row_count, column_count
    return rng.normal(size=shape) + 30 * (rng.random(shape) < rng.uniform(0.01, 0.02))


def measure_false_alarm_rate(
    create_detector: DetectorFactory,
    background: str,
    column_count: int,
    seeds: range,
    row_count: int,
    window: int = 50,
) -> float:
    """Return the alarms per 100,000 rows of streams without changes."""
    alarm_count = 0
    for seed in seeds:
        rows = simulate_background(background, row_count, column_count, window, seed)
        alarm_count += len(create_detector(window).update_many(rows))
    return alarm_count * 100_000 / (len(seeds) * row_count)


def measure_detection_rate(
    create_detector: DetectorFactory, kind: str, size: float, seeds: range, window: int = 50
) -> Result:
    """Change two of ten Gaussian columns. Count detections in five windows, and right columns."""
    detected_count = attributed_count = 0
    for seed in seeds:
        change = Change(draw_change_row(seed, window), kind, CHANGED_COLUMNS, size)
        stream = simulate_stream(change.row + 5 * window + 1, 10, [change], seed=seed)
        events = create_detector(window).update_many(stream.rows)
        if event := get_first_event(events, change.row):
            detected_count += 1
            attributed_count += set(list(event.features)[:2]) == set(CHANGED_COLUMNS)
    return {
        "kind": kind,
        "size": size,
        "found": detected_count / len(seeds),
        "blamed": attributed_count / len(seeds),
    }


def get_first_event(events: list[DriftEvent], start_row: int) -> DriftEvent | None:
    """Return the first event that was raised at or after `start_row`."""
    return next((event for event in events if event.detected_at >= start_row), None)


@dataclass(frozen=True)
class _SimulatedExperiment(Experiment):
    recipe = 4

    detector: str
    window: int = 50

    def data(self) -> str:
        return "simulated streams"

    def _detect_changes(self, rows: FloatArray) -> list[DriftEvent]:
        return DETECTOR_CLASSES[self.detector](self.window).update_many(rows)


@dataclass(frozen=True)
class FalseAlarms(_SimulatedExperiment):
    """Alarms per 100,000 rows of stationary columns. Each stream draws its own periods."""

    streams: int = 40
    rows: int = 25_000
    columns: int = 10

    def compute(self) -> Result:
        detector_class = DETECTOR_CLASSES[self.detector]
        seeds = range(FIRST_SEED, FIRST_SEED + self.streams)
        return {
            background: measure_false_alarm_rate(
                detector_class, background, self.columns, seeds, self.rows, self.window
            )
            for background in dict.fromkeys([*STATIONARY_BACKGROUNDS, *BACKGROUNDS])
        }


@dataclass(frozen=True)
class Sensitivity(_SimulatedExperiment):
    """The fraction of changes that are detected, by their kind and size."""

    trials: int = 200

    def compute(self) -> Result:
        detector_class = DETECTOR_CLASSES[self.detector]
        seeds = range(FIRST_SEED, FIRST_SEED + self.trials)
        rates = [
            measure_detection_rate(detector_class, kind, size, seeds, self.window)
            for kind, sizes in CHANGE_SIZES.items()
            for size in sizes
        ]
        return {"changes": rates}


@dataclass(frozen=True)
class HardKinds(_SimulatedExperiment):
    """For each of `CHANGE_SCENARIOS`: the detection rate, the delay, and what is said to move."""

    trials: int = 100

    def compute(self) -> Result:
        return {"kinds": [self.run_scenario(name) for name in CHANGE_SCENARIOS]}

    def run_scenario(self, name: str) -> Result:
        simulate, max_windows = CHANGE_SCENARIOS[name]
        delays = []
        moved_counts = Counter[str]()
        for seed in range(FIRST_SEED, FIRST_SEED + self.trials):
            rows, change = simulate(np.random.default_rng(seed), self.window)
            events = self._detect_changes(rows[: change + max_windows * self.window + 1])
            if event := get_first_event(events, change):
                delays.append(event.detected_at - change)
                moved_counts.update(event.moved.get(0, ())[:1])
        return {
            "kind": name,
            "windows": max_windows,
            "found": len(delays) / self.trials,
            "delay": np.median(delays) if delays else None,
            "moved": max(moved_counts, key=moved_counts.__getitem__, default=None),
        }


@dataclass(frozen=True)
class SlowRamps(_SimulatedExperiment):
    """Two of ten Gaussian columns rise by 3 standard deviations, then stay for 60 windows."""

    trials: int = 100

    def compute(self) -> Result:
        return {"ramps": [self._run_trials(windows) for windows in (5, 10, 20, 50, 100, 200)]}

    def _run_trials(self, windows: int) -> Result:
        duration = windows * self.window
        outcomes = []
        progress = []
        for trial in range(self.trials):
            start = draw_change_row(trial, self.window)
            end = start + duration
            ramp = Change(start, "ramp", CHANGED_COLUMNS, 3.0, duration)
            stream = simulate_stream(end + 60 * self.window, 10, [ramp], seed=FIRST_SEED + trial)
            events = self._detect_changes(stream.rows)
            is_early = bool(events) and start <= events[0].detected_at < end
            is_gradual = bool(events) and events[0].kind == "gradual"
            is_single = len(events) == 1
            outcomes.append(
                [is_early, is_gradual, is_single, is_early and is_gradual and is_single]
            )
            progress += [(event.detected_at - start) / duration for event in events[:1]]
        rates = zip(("early", "gradual", "once", "all"), np.mean(outcomes, axis=0), strict=True)
        median_progress = np.median(progress) if progress else None
        return {"windows": windows, "progress": median_progress, **dict(rates)}


@dataclass(frozen=True)
class MixedChanges(_SimulatedExperiment):
    """Random shifts, scalings and returns about 20 windows apart, by background and width."""

    streams: int = 4

    def compute(self) -> Result:
        cases = [(name, count) for name in BACKGROUNDS for count in COLUMN_COUNTS]
        return {"cases": [self._score_case(*case) for case in cases]}

    def _score_case(self, background: str, column_count: int) -> Result:
        row_count = 220 * self.window
        tolerance = 5 * self.window
        total = Score()
        recurrence = RecurrenceScore()
        for seed in range(FIRST_SEED, FIRST_SEED + self.streams):
            changes = random_changes(row_count, column_count, 20 * self.window, seed)
            stream = simulate_stream(
                row_count, column_count, changes, background, self.window, seed
            )
            events = self._detect_changes(stream.rows)
            alarms = [event.detected_at for event in events]
            total += score(alarms, changes_of(stream.labels), tolerance)
            recurrence += score_recurrence(events, stream.labels, tolerance)
        return {
            "background": background,
            "columns": column_count,
            "f1": total.f1,
            "recurrence": recurrence.balanced_accuracy,
        }
