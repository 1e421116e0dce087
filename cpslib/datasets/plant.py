"""A plant's readings and faults on a grid of 15-minute steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

SAMPLING_INTERVAL = pd.Timedelta(minutes=15)
SIGNALS = ("S1", "S2", "S3", "S4", "R1", "R2", "R3", "R4")
FAULT_CODES = (1, 2, 3, 4, 5, 6)


@dataclass(frozen=True)
class Plant:
    """A plant's signals and fault log.

    Attributes:
        readings: One row per step, and columns such as `c2_S1` (component 2, signal S1). A reading
            is NaN where its component did not report.
        faults: The log in file order, with the columns start, end and code.
    """

    readings: pd.DataFrame
    faults: pd.DataFrame

    @property
    def labels(self) -> np.ndarray:
        """Each step's class by the paper's rule, shape (n_steps,). Normal is 0."""
        return label_steps(self.faults, self.readings.index)

    @property
    def active(self) -> pd.DataFrame:
        """Whether each fault code is active, shape (n_steps, 6). `labels` keeps only one."""
        steps = self.readings.index
        faults = self.faults
        codes = {code: label_steps(faults[faults.code == code], steps) > 0 for code in FAULT_CODES}
        return pd.DataFrame(codes, index=steps)

    @property
    def components(self) -> list[list[int]]:
        """The indices of each component's columns."""
        return np.arange(self.readings.shape[1]).reshape(-1, len(SIGNALS)).tolist()


def label_steps(faults: pd.DataFrame, steps: pd.DatetimeIndex) -> np.ndarray:
    """Label steps by the paper's rule: round times, include both ends, let later rows overwrite.

    Args:
        faults: The fault log, with the columns start, end and code.
        steps: The times of the grid.

    Returns:
        Each step's fault code, or 0 for normal, shape (len(steps),).
    """
    labels = np.zeros(len(steps), dtype=np.int64)
    starts = steps.searchsorted(faults.start.dt.round(SAMPLING_INTERVAL))
    stops = steps.searchsorted(faults.end.dt.round(SAMPLING_INTERVAL), side="right")
    for start, stop, code in zip(starts, stops, faults.code, strict=True):
        labels[start:stop] = code
    return labels
