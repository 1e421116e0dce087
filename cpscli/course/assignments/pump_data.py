"""The simulated pump of weeks 1, 2 and 4: labelled weeks, then weeks whose labels are withheld."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from cpslib.faults.splits import WEEK
from cpslib.study.course.pump import simulate_pump

LABELLED_WEEKS = 24
WITHHELD_WEEKS = 12
LABELLED_ROWS = LABELLED_WEEKS * WEEK
DESCRIPTION = (
    f"A pump's four sensors report every 15 minutes, so a week has {WEEK} rows. In the first "
    f"{LABELLED_WEEKS} weeks, `label` is 0 (normal), 1 (bearing), 2 (blockage) or 3 (leak). In the "
    f"last {WITHHELD_WEEKS} weeks it is empty. Use the labelled rows unless a question says "
    "otherwise."
)


def draw_seed(rng: np.random.Generator) -> int:
    """Draw a simulator's seed from a range that is too large to search."""
    return int(rng.integers(2**63))


def simulate_weeks(
    rng: np.random.Generator, duties: Sequence[int] = (0,), withheld_duty: int = 0
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return all the readings, the labels that students get, and the withheld labels."""
    # The two parts are simulated separately, so that each has every fault.
    readings, labels = simulate_pump(LABELLED_WEEKS, draw_seed(rng), duties)
    later_readings, withheld_labels = simulate_pump(WITHHELD_WEEKS, draw_seed(rng), [withheld_duty])
    all_readings = pd.concat([readings, later_readings], ignore_index=True)
    return all_readings.round(3), labels, withheld_labels


def fit_model(features: pd.DataFrame, labels: np.ndarray, **options: Any) -> Pipeline:
    """Fit a logistic regression with `options` on the first `len(labels)` rows of `features`."""
    model = make_pipeline(StandardScaler(), LogisticRegression(**options))
    return model.fit(features[: len(labels)], labels)


def compute_hourly_means(readings: pd.DataFrame) -> pd.DataFrame:
    """Return each sensor's mean over the latest four rows."""
    return readings.rolling(4, min_periods=1).mean()


def make_table(readings: pd.DataFrame, **columns: np.ndarray) -> pd.DataFrame:
    """Append `columns`, which cover only the labelled rows, to the readings."""
    return readings.join(pd.DataFrame(columns).convert_dtypes())
