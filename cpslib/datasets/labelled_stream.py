"""A stream whose true concept is known at every row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class LabelledStream:
    """One recording with the true concept of each row.

    Attributes:
        name: The recording's name.
        user: The number of the recorded person, or else the stream's index in its data set.
        rows: The signals, shape (n_rows, n_signals).
        labels: Each row's concept, shape (n_rows,).
    """

    name: str
    user: int
    rows: pd.DataFrame
    labels: NDArray[np.int64]
