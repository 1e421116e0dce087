"""Run a univariate drift detector, such as river's, on a stream of several columns."""

from collections.abc import Callable
from typing import Any


def per_column(make: Callable[[], Any], rows: list[list[float]], quiet: int) -> list[int]:
    """Run one detector on each column, and raise an alarm when any of them detects a drift.

    All detectors are reset after an alarm.

    Args:
        make: Returns a new detector with river's `update` and `drift_detected`.
        rows: The stream, as a list of rows.
        quiet: The number of rows after an alarm in which no further alarm is raised.

    Returns:
        The row indices of the alarms.
    """
    alarms: list[int] = []
    detectors = [make() for _ in rows[0]]
    for row_index, row in enumerate(rows):
        drift_detected = False
        for detector, value in zip(detectors, row, strict=False):
            detector.update(value)
            if detector.drift_detected:
                drift_detected = True
        if drift_detected and (not alarms or row_index - alarms[-1] > quiet):
            alarms.append(row_index)
            detectors = [make() for _ in row]
    return alarms
