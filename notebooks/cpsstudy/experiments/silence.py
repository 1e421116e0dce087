"""How often a component has an outage during each class."""

from dataclasses import dataclass

import numpy as np

from cpslib.datasets.download import DataSource
from cpsstudy.experiments.fault_run import PLANT_CLASS_COUNT
from cpsstudy.imbalance import plants
from cpsstudy.records import Experiment, Result


@dataclass(frozen=True)
class Silence(Experiment):
    plant: int | str = 31

    def sources(self) -> list[DataSource]:
        return plants.get_sources(self.plant)

    def data(self) -> str:
        return plants.describe_plant(self.plant)

    def seconds(self) -> float:
        return 1.0

    def compute(self) -> Result:
        plant = plants.load_plant(self.plant)
        y = plant.labels
        is_missing = plant.readings.isna().to_numpy()
        has_outage = is_missing[:, plant.components].all(axis=2).any(axis=1)
        return {
            "steps": np.bincount(y, minlength=PLANT_CLASS_COUNT),
            "silent": np.bincount(y[has_outage], minlength=PLANT_CLASS_COUNT),
            "active": np.append(np.sum(y == 0), plant.active.sum()),
        }
