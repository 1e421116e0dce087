"""Windows and samples of a table of readings (Section 2.2), as views and never as copies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

SAMPLE_WINDOWS = 20


def sliding_windows(X: np.ndarray, length: int, step: int = 1) -> np.ndarray:
    """Return a view of overlapping windows. Window i ends at row i * step + length - 1.

    Args:
        X: Readings, shape (n_rows, n_channels).
        length: Rows in a window.
        step: Rows between the starts of consecutive windows.

    Returns:
        Shape (n_windows, length, n_channels).
    """
    return np.moveaxis(sliding_window_view(X, length, axis=0)[::step], -1, 1)


def samples(X: np.ndarray, length: int, step: int) -> np.ndarray:
    """Return a view of samples of 20 consecutive windows. Consecutive samples share 19.

    Args:
        X: Readings, shape (n_rows, n_channels).
        length: Rows in a window.
        step: Rows between the starts of consecutive windows.

    Returns:
        Shape (n_samples, 20, length, n_channels).
    """
    return sliding_windows(sliding_windows(X, length, step), SAMPLE_WINDOWS)


def compute_sample_span(length: int, step: int) -> int:
    """Return the number of rows in a sample whose windows have the given `length` and `step`."""
    return length + (SAMPLE_WINDOWS - 1) * step


def pad_start(X: np.ndarray, span: int, value: float = 0) -> np.ndarray:
    """Prepend `span - 1` rows of `value`, so that a window of `span` rows ends at each row of X."""
    return np.concatenate([np.full((span - 1, *X.shape[1:]), value, dtype=X.dtype), X])


@dataclass(frozen=True)
class ChannelScaler:
    """Standardises each channel, and forward-fills its missing readings.

    Attributes:
        mean: Shape (n_channels,).
        std: Shape (n_channels,). It is infinite for a channel that was constant or empty in
            training, which therefore scales to zero.
    """

    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> "ChannelScaler":
        """Return a scaler for the training readings `X`, shape (n_rows, n_channels)."""
        table = pd.DataFrame(X, dtype=float)
        std = table.std(ddof=0).where(table.max() > table.min(), np.inf)
        return cls(table.mean().fillna(0).to_numpy(), std.to_numpy())

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return `X`, shape (n_rows, n_channels), scaled and filled, as float32."""
        scaled = pd.DataFrame((X - self.mean) / self.std).ffill().fillna(0)
        return np.ascontiguousarray(scaled, dtype=np.float32)
