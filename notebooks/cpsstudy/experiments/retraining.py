"""A fault model in the closed loop, run forward in time with labels a day late."""

from dataclasses import dataclass

import cpslib
from cpslib.datasets.download import DataSource
from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.drift.closed_loop import ClosedLoop
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.features import CONTEXT_ROWS
from cpslib.faults.scores import confusion
from cpslib.faults.splits import DAY, WEEK
from cpsstudy.experiments.fault_run import PLANT_CLASS_COUNT
from cpsstudy.experiments.held_out import SHORT_PLANTS, compare_confusion_counts
from cpsstudy.imbalance import plants
from cpsstudy.records import Experiment, Result

WARM_UP_WEEKS = 4  # weeks
REGIMES = (0, 1, 0, 2, 1, 0)
REGIME_ROWS = 31 * DAY  # not whole weeks, or every timer would fire just before each change


@dataclass(frozen=True)
class Retraining(Experiment):
    """Retrain at an interval of `every` weeks, or on the alarms of a `detector`, or never."""

    plant: int | str = 31
    every: int | None = None
    detector: str | None = None
    recall: bool = False
    seed: int = 0

    @property
    def recipe(self) -> int:  # type: ignore[override]
        plant_recipe = 3 if self.plant in SHORT_PLANTS else 4
        return plant_recipe + 1 if self.detector == "ConceptTracker" else plant_recipe

    def sources(self) -> list[DataSource]:
        return plants.get_sources(self.plant)

    def data(self) -> str:
        description = plants.describe_plant(self.plant)
        return f"{description} with recurring regimes" if self.plant == "simulated" else description

    def seconds(self) -> float:
        return 5.0 + (200 / self.every if self.every else 100 * bool(self.detector))

    def compute(self) -> Result:
        if self.plant == "simulated":
            plant = simulate_plant(len(REGIMES) * REGIME_ROWS, regimes=REGIMES)
        else:
            plant = plants.load_plant(self.plant)
        detector = getattr(cpslib, self.detector)(window=DAY) if self.detector else None
        loop = ClosedLoop(
            FaultClassifier(normal=0, random_state=self.seed),
            detector,
            every=self.every and self.every * WEEK,
            memory=None,
            warm_up=WARM_UP_WEEKS * WEEK,
            wait=DAY if detector else 0,
            context=CONTEXT_ROWS,
            recall=self.recall,
        )
        y = plant.labels
        y_pred = loop.run(plant.readings.to_numpy(), y, label_delay=DAY)
        rows = y_pred.index.to_numpy()
        return {
            "weekly": confusion(
                y[rows], y_pred.to_numpy(dtype=int), PLANT_CLASS_COUNT, rows // WEEK
            ),
            "alarms": [event.detected_at for event in detector.events] if detector else [],
            "trained": [action.row for action in loop.actions if action.kind == "trained"],
            "recalled": [action.row for action in loop.actions if action.kind == "recalled"],
        }

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        # With recall, what is retrained depends on the models' scores.
        exact_keys = ["alarms"] if self.recall else ["alarms", "trained"]
        messages = super().differences(
            *({key: r[key] for key in exact_keys} for r in (recorded, fresh))
        )
        return messages + compare_confusion_counts(recorded["weekly"], fresh["weekly"])
