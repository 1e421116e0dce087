"""Bin flattened windows for XGBoost, without holding all of them in memory at once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xgboost

from cpslib.faults.samplers import Samples

BATCH_WINDOWS = 2048  # windows copied at a time
MAX_BINS = 64
MAX_SKETCH_READINGS = 80_000_000  # above this, a subsample sets the bins, to save memory


def make_quantile_matrix(
    samples: Samples,
    codes: np.ndarray,
    weights: np.ndarray,
    reference: xgboost.DMatrix | None = None,
) -> xgboost.DMatrix:
    """Bin the flattened windows at one byte per reading, with the bins of `reference` if given."""
    if reference is None and len(samples) * samples.spans[0].size > MAX_SKETCH_READINGS:
        stride = 1 + len(samples.ends) // BATCH_WINDOWS
        subsample = replace(samples, ends=samples.ends[::stride], synthetic=())
        batches = _WindowBatchIterator(subsample, codes, weights)
        reference = xgboost.QuantileDMatrix(batches, max_bin=MAX_BINS)
    batches = _WindowBatchIterator(samples, codes, weights)
    return xgboost.QuantileDMatrix(batches, max_bin=MAX_BINS, ref=reference)


class _WindowBatchIterator(xgboost.DataIter):
    """Passes windows to XGBoost in batches. All those of a long plant would take a gigabyte."""

    def __init__(self, samples: Samples, codes: np.ndarray, weights: np.ndarray) -> None:
        self.samples = samples
        self.codes = codes
        self.weights = weights
        self.start = 0
        super().__init__()

    def next(self, input_data: Callable[..., None]) -> bool:
        positions = np.arange(self.start, min(self.start + BATCH_WINDOWS, len(self.samples)))
        if len(positions):
            windows, window_labels = self.samples.take(positions)
            classes = window_labels[:, -1]
            table = windows.reshape(len(windows), -1)
            input_data(data=table, label=self.codes[classes], weight=self.weights[classes])
        self.start += BATCH_WINDOWS
        return len(positions) > 0

    def reset(self) -> None:
        self.start = 0
