"""What the chapters say about the plants themselves."""

from dataclasses import dataclass

import numpy as np

from cpslib.datasets.download import DataSource
from cpslib.faults.splits import DAY, FOLDS, WEEK, make_split
from cpsstudy.data import phm15_extras
from cpsstudy.imbalance import plants
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.records import Experiment, Result


@dataclass(frozen=True)
class PlantOneShares(Experiment):
    """Table 1, from the fault log of the paper's own plant."""

    def sources(self) -> list[DataSource]:
        return [phm15_extras.PLANT_1_LOG]

    def data(self) -> str:
        return "PHM 2015 plant 1, as in the paper"

    def seconds(self) -> float:
        return 1

    def compute(self) -> Result:
        labels = phm15_extras.load_plant_1_labels()
        starts = labels[np.flatnonzero(np.diff(labels, prepend=-1))]
        return {"steps": np.bincount(labels), "runs": np.bincount(starts)}


@dataclass(frozen=True)
class PlantOverview(Experiment):
    """The plant's size, and hourly means for the week with the most even mix of classes."""

    plant: int | str = 31
    effort: str = "standard"  # sets the simulated plant's length

    def sources(self) -> list[DataSource]:
        return plants.get_sources(self.plant, "abc")

    def data(self) -> str:
        return plants.describe_plant(self.plant)

    def seconds(self) -> float:
        return 2

    def compute(self) -> Result:
        plant = plants.load_plant(self.plant, self.effort)
        y = plant.labels
        starts = range(0, max(len(y) - WEEK, 1), WEEK)
        start = max(starts, key=lambda row: np.log1p(np.bincount(y[row : row + WEEK])).sum())
        week = plant.readings.iloc[start : start + WEEK]
        hourly = week.iloc[:, :2]
        if self.plant != "simulated":
            hourly = hourly.join(phm15_extras.load_zone_power(int(self.plant)).add_prefix("zone "))
        hourly = hourly.astype(float).groupby(np.arange(len(week)) // 4).mean().round(1)
        active = plant.active.iloc[start : start + WEEK]
        return {
            "shape": plant.readings.shape,
            "steps": np.bincount(y, minlength=7),
            "train": np.bincount(y[make_split("paper", y).train], minlength=7),
            "week_starts": str(week.index[0].date()),
            "hourly": hourly.to_dict("list"),
            "events": {code: _find_true_spans(active[code].to_numpy()) for code in active},
        }


@dataclass(frozen=True)
class SplitMap(FaultData, Experiment):
    """Where each protocol trains and tests: counts along the whole record, and a close-up."""

    effort: str = "standard"
    step: int = 2

    def data(self) -> str:
        return self.description

    def seconds(self) -> float:
        return 2

    def compute(self) -> Result:
        dataset = self.load(self.effort)
        y = dataset.y
        edges = np.linspace(0, len(y), 181)
        # The close-up is where the label changes most often.
        changes = np.convolve(np.diff(y) != 0, np.ones(60 * self.step), "valid")
        start = int(changes.argmax())
        close_up = np.arange(start, min(start + 60 * self.step, len(y)))
        result: Result = {"rows": len(y), "near": close_up, "labels": y[close_up], "protocols": {}}
        fold = start // WEEK % FOLDS if dataset.folds is None else max(dataset.folds[start], 0)
        for protocol in [name for name in self.split_names if name != "last_tenth"]:
            split = dataset.make_split(protocol, self.step, DAY, fold, seed=0)
            validation = np.setdiff1d(split.validation, split.test)
            parts = {"train": split.train, "validation": validation, "test": split.test}
            result["protocols"][protocol] = {
                name: {
                    "along": np.histogram(rows, edges)[0],
                    "near": np.intersect1d(rows, close_up),
                }
                for name, rows in parts.items()
            }
        return result


def _find_true_spans(mask: np.ndarray) -> np.ndarray:
    """Return the start and stop index of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
