"""Step 5 of IKASL: the distance between two layers, at the stream's current scale.

The paper names four distances between nodes, but not how to combine them into one distance between
layers. That choice is the linkage: "nearest" is in `distances`, and "energy" in `energy_linkage`.
"""

from typing import Literal, NamedTuple

import numpy as np

from cpslib.drift import energy_linkage
from cpslib.drift.distances import Distance, compute_nearest_linkage
from cpslib.drift.layers import Layer
from cpslib.drift.scaling import RangeScaler
from cpslib.validation import FloatArray

Linkage = Literal["energy", "nearest"]


class LayerMetric(NamedTuple):
    """Compares layers over the columns that both have, scaled by `scaler`."""

    scaler: RangeScaler
    distance: Distance
    linkage: Linkage

    def compute_distance(self, a: Layer, b: Layer) -> float:
        """Return the distance between the layers `a` and `b`."""
        if self.linkage == "nearest":
            return compute_nearest_linkage(a, b, self.scaler, self.distance)
        return energy_linkage.compute_energy_linkage(a, b, self.scaler, self.distance)

    def compute_null_distance(self, a: Layer, b: Layer) -> float:
        """Return the expected energy distance if `a` and `b` sampled one distribution."""
        return energy_linkage.compute_null_distance(a, b, self.scaler, self.distance)

    def compute_moment_change(self, before: list[Layer], after: Layer) -> FloatArray:
        """Return the scaled change in each column's mean and standard deviation.

        Args:
            before: The layers whose average is the reference.
            after: The layer to compare with them.

        Returns:
            An array of shape (2, n_columns), with 0 for a column that any of the layers lacks.
        """
        reference = np.mean([layer.window_moments for layer in before], axis=0)
        return np.nan_to_num((after.window_moments - reference) / self.scaler.span)
