"""Lab 1's data and network: Wu et al.'s plant 1, or a small simulated substitute."""

from dataclasses import dataclass, replace

import numpy as np

from cpslib.datasets.download import DataError
from cpslib.datasets.phm15 import load_plant
from cpslib.datasets.plant import FAULT_CODES
from cpslib.datasets.simulated_plant import Building, simulate_plant
from cpslib.faults.base import Model
from cpslib.faults.methods import make_model
from cpslib.faults.splits import WEEK, Split
from cpslib.faults.task import EFFORTS, Settings, Task, TrainingConfig

CLASS_COUNT = len(FAULT_CODES) + 1
# Wide enough to memorise the substitute's training samples, as `full` does those of plant 1.
_SUBSTITUTE_CONFIG = replace(EFFORTS["standard"], filters=2, outer=(64, 64), passes=28)


class _TwoUnitBuilding(Building):
    unit_count = 2


@dataclass(frozen=True, eq=False)
class LabPlant:
    """A plant, and a training budget that suits its size.

    Attributes:
        description: Says whether the data is real or simulated.
        readings: Shape (n_rows, n_sensors), with NaN where a sensor did not report.
        labels: Each row's fault code, shape (n_rows,). Normal is 0.
        config: The network's size and training budget.
    """

    description: str
    readings: np.ndarray
    labels: np.ndarray
    config: TrainingConfig


def load_lab_plant(use_real_data: bool, seed: int = 0) -> LabPlant:
    """Load plant 1, or simulate a substitute.

    Args:
        use_real_data: Whether to load plant 1, downloading it if necessary. If that fails, the
            cause is printed and the substitute is returned.
        seed: Seed of the substitute.

    Returns:
        The plant.
    """
    if use_real_data:
        try:
            plant = load_plant(1)
        except DataError as error:
            print(f"Plant 1 is unavailable, so a simulated plant replaces it. {error}")
        else:
            description = "PHM 2015 plant 1, as in the paper"
            return LabPlant(description, plant.readings.to_numpy(), plant.labels, EFFORTS["full"])
    plant = simulate_plant(4 * WEEK, seed, building=_TwoUnitBuilding())
    description = "simulated plant, instead of the paper's plant 1"
    return LabPlant(description, plant.readings.to_numpy(), plant.labels, _SUBSTITUTE_CONFIG)


def train_wlrcl_d(plant: LabPlant, split: Split, seed: int = 0) -> Model:
    """Train the paper's wLRCL-D on windows of 24 rows, with a step of 2.

    Args:
        plant: The data and the training budget.
        split: The training and validation samples, and the rows whose labels the loss may use.
        seed: Seed of the initial weights and of the under-sampling.

    Returns:
        The model. `model.predict(readings, rows)` gives a class for each of the ascending `rows`.
    """
    is_slow = plant.config is not _SUBSTITUTE_CONFIG
    settings = Settings(window_length=24, step=2, effort=plant.config, seed=seed, progress=is_slow)
    model = make_model("wLRCL-D", settings)
    readings, labels = split.mask_held_out(plant.readings, plant.labels)
    model.fit(Task(readings, labels, split.train, split.validation, split.labelled, CLASS_COUNT))
    return model
