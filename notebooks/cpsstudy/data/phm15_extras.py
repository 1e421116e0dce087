"""The parts of the PHM 2015 data that the chapters show and no model reads."""

import numpy as np
import pandas as pd

from cpslib.datasets.phm15 import PLANT_1_STEPS, align_to_grid, get_source, read_part
from cpslib.datasets.plant import SAMPLING_INTERVAL, label_steps

PLANT_1_LOG = get_source(1, "c")


def load_zone_power(plant: int) -> pd.DataFrame:
    """Return the power of each zone of `plant`, shape (n_steps, n_zones)."""
    return align_to_grid(read_part(get_source(plant, "b"), "b"), "zone")["power"]


def load_plant_1_labels() -> np.ndarray:
    """Return the labels of the paper's own plant, which need only its fault log."""
    steps = pd.date_range("2009-08-18 18:15", periods=PLANT_1_STEPS, freq=SAMPLING_INTERVAL)
    return label_steps(read_part(PLANT_1_LOG, "c"), steps)
