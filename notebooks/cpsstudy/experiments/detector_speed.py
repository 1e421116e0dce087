"""The time that our detectors take, beside river's ADWIN on each column."""

import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy from river.drift import ADWIN

from cpslib.datasets.simulated_stream import random_changes, simulate_stream
from cpslib.drift.base import Detector
from cpslib.validation import FloatArray
from cpsstudy.experiments.detector_scores import DETECTOR_CLASSES
from cpsstudy.records import Experiment, Result
from cpsstudy.timing import Jobs, time_calls
lazy from cpslib.study.drift.peers import per_column

SEED = 8128  # not one that the detectors were tuned or profiled on


def _generate_stream(rows: int, columns: int) -> FloatArray:
    """With a change about every 2,000 rows, so that alarms and the archive are timed too."""
    return simulate_stream(rows, columns, random_changes(rows, columns, 2000, SEED), seed=SEED).rows


def _update_row_by_row(
    create_detector: Callable[[], Detector], rows: Sequence[Any] | FloatArray
) -> int:
    detector = create_detector()
    alarm_count = 0
    for row in rows:
        detector.update(row)
        if detector.drift_detected:
            alarm_count += 1
    return alarm_count


def _update_in_batches(create_detector: Callable[[], Detector], streams: FloatArray) -> None:
    for rows in streams:
        create_detector().update_many(rows)


@dataclass(frozen=True)
class DetectorSpeed(Experiment):
    """Microseconds a row, for each detector through each interface, from a new detector on."""

    recipe = 3

    columns: int
    rows: int

    def data(self) -> str:
        return "simulated streams"

    def seconds(self) -> float:
        return 3 + 3e-6 * self.rows * (self.columns + 15)

    def compute(self) -> Result:
        array = _generate_stream(self.rows, self.columns)
        lists = array.tolist()
        names = [f"x{column}" for column in range(self.columns)]
        dicts = [dict(zip(names, row, strict=True)) for row in lists]
        jobs: Jobs = {"ADWIN": partial(per_column, ADWIN, lists, 250)}
        jobs["One plain pass"] = array.sum
        for name, create_detector in DETECTOR_CLASSES.items():
            jobs[f"{name} update_many"] = partial(_update_in_batches, create_detector, array[None])
            for row_type, rows in (("list", lists), ("dict", dicts), ("array", array)):
                jobs[f"{name} update({row_type})"] = partial(
                    _update_row_by_row, create_detector, rows
                )
        return {
            "timings": {
                name: 1e6 * seconds / self.rows for name, seconds in time_calls(jobs).items()
            }
        }


@dataclass(frozen=True)
class DetectorGrowth(Experiment):
    """Seconds and peak memory of one batch, at each size: rows, columns and window.

    A shorter size is the mean over the chunks of the longest stream, so both see the same changes.
    """

    recipe = 3

    sizes: tuple[tuple[int, int, int], ...] = (
        (200_000, 10, 50),
        (2_000_000, 10, 50),
        (200_000, 100, 50),
        (200_000, 10, 500),
    )

    def data(self) -> str:
        return "simulated streams"

    def seconds(self) -> float:
        return 30.0

    def compute(self) -> Result:
        max_rows = {columns: rows for rows, columns, _ in sorted(self.sizes)}
        streams = {columns: _generate_stream(rows, columns) for columns, rows in max_rows.items()}
        timings = {}
        for name, create_detector in DETECTOR_CLASSES.items():
            create_detector().update_many(
                _generate_stream(10_000, 2)
            )  # loading the compiled code is not counted
            jobs: Jobs = {}
            megabytes = []
            chunk_counts = []
            for rows, columns, window in self.sizes:
                chunks = streams[columns].reshape(-1, rows, columns)
                jobs[rows, columns, window] = partial(
                    _update_in_batches, partial(create_detector, window), chunks
                )
                megabytes.append(_measure_peak_megabytes(create_detector(window), chunks[0]))
                chunk_counts.append(len(chunks))
            seconds = np.divide(list(time_calls(jobs, rounds=2).values()), chunk_counts)
            timings[name] = {"seconds": seconds, "megabytes": megabytes}
        return {"timings": timings}


def _measure_peak_megabytes(detector: Detector, rows: FloatArray) -> float:
    """The peak memory that the detector allocates, without its events."""
    tracemalloc.start()
    try:
        detector.update_many(rows)
        final, peak = tracemalloc.get_traced_memory()
        detector.events.clear()
        return (peak - final + tracemalloc.get_traced_memory()[0]) / 1e6
    finally:
        tracemalloc.stop()
