"""The models that the chapters compare on a plant, by name."""

from typing import Any

import numpy as np

from cpslib.datasets.plant import Plant
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.runs import Runs
from cpslib.faults.splits import UNLABELLED
from cpslib.faults.stream import Assessment
from cpsstudy.imbalance.informed import InformedTrees


def make_variant(name: str, plant: Plant, seed: int) -> Any:
    """Build the model `name`: "told nothing" (the default), "informed", or any method's name."""
    options: dict[str, Any] = {"normal": 0, "progress": False, "random_state": seed}
    if name == "told nothing":
        return FaultClassifier(**options)
    if name == "informed":
        return InformedClassifier(InformedTrees(plant.active.to_numpy(), seed))
    return FaultClassifier(name, **options)


class InformedClassifier:
    """`InformedTrees` with the two methods of `FaultClassifier` that an experiment calls."""

    def __init__(self, trees: InformedTrees) -> None:
        self.trees = trees

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        is_labelled = ~np.isnan(y)
        codes = np.full(len(y), UNLABELLED)
        self.classes_, codes[is_labelled] = np.unique(y[is_labelled], return_inverse=True)
        self.trees.fit(Runs(X), codes, np.ones(len(y)))

    def assess(self, X: np.ndarray) -> Assessment:
        probabilities = self.trees.predict_proba(Runs(X), np.arange(len(X)))
        labels = self.classes_[self.trees.decide(probabilities)]
        return Assessment(labels, probabilities, np.zeros(len(X)), np.zeros(len(X), dtype=bool))
