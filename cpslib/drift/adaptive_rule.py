"""Our replacement for steps 6 and 7 of IKASL, which needs no threshold from the user.

It estimates the threshold from the current concept's own layer distances, and confirms a drift
only if the stream stays far from where it was. None of this is in the paper.
"""

from collections import deque
from itertools import combinations, pairwise
from statistics import fmean, median

import numpy as np

from cpslib.drift.jit import jit
from cpslib.drift.layer_metric import LayerMetric
from cpslib.drift.layers import REFERENCE_LAYER_COUNT, Archive, Drift, Layer
from cpslib.validation import FloatArray

MAX_HISTORY = 30  # the threshold uses at most this many baseline distances,
MIN_HISTORY = 3  # and at least this many
THRESHOLD_DEVIATIONS = 4  # robust standard deviations above the median distance
THRESHOLD_MEDIANS = 2  # the threshold is also at least this multiple of the median
MIN_THRESHOLD = 1e-3  # applies to streams without noise
MAD_TO_SIGMA = 1.4826  # converts a median absolute deviation to a Gaussian standard deviation
RESCALE_FACTOR = 1.1  # when a column's range grows by this factor, the baseline is recomputed
FALL_FRACTION = 0.5  # a rise ends below the threshold, or at this fraction of its peak
# After n baseline distances, a drift must end MARGIN + EARLY_MARGIN / n thresholds away.
MARGIN = 1.25
EARLY_MARGIN = 3
# It must also end this many null distances away, which is the distance due to sampling noise.
NULL_MULTIPLE = 3
NULL_MULTIPLE_ONE_COLUMN = 6  # no other columns average the noise out
NULL_MULTIPLE_CONSTANT = 9  # in a mostly constant stream, one rare value creates a node
CYCLE_NULL_FRACTION = 0.4  # a baseline below this fraction of the null distance indicates a cycle
# A layer matches an archived concept within MATCH_SCATTER times the distance among the concept's
# own layers, or MATCH_JUMP times the drift's size, but never from MAX_MATCH_JUMP times that size.
MATCH_SCATTER = 5.0
MATCH_JUMP = 0.2
MAX_MATCH_JUMP = 0.5


class AdaptiveRule:
    """Detect a rise above an adaptive threshold, followed by a fall and a lasting shift.

    Attributes:
        concept_layers: The current concept's latest layers, without those of any rise.
        baseline_distances: The distances between consecutive `concept_layers`.
        rising_layers: The layers of a rise that has not yet fallen.
        rescale_span: The column ranges above which `baseline_distances` are recomputed.
    """

    def __init__(self) -> None:
        self.concept_layers: deque[Layer] = deque(maxlen=MAX_HISTORY + 1)
        self.baseline_distances: deque[float] = deque(maxlen=MAX_HISTORY)
        self.rising_layers: list[Layer] = []
        self.rescale_span: FloatArray | float = 0.0

    def update(self, previous: Layer, layer: Layer, metric: LayerMetric) -> Drift | None:
        """Take the next `layer`, whose `distance` from `previous` is set, and return any drift."""
        if not self.concept_layers:
            self.concept_layers.append(previous)
        layer.threshold = self._estimate_threshold(metric)
        peak = max([risen.distance for risen in self.rising_layers], default=0.0)
        is_high = layer.distance > layer.threshold and layer.distance > FALL_FRACTION * peak
        if is_high and len(self.rising_layers) < MAX_HISTORY:
            self.rising_layers.append(layer)
            return None

        drift = None
        if self.rising_layers:
            before = list(self.concept_layers)[-REFERENCE_LAYER_COUNT:]
            if self._is_persistent(before, layer, metric):
                change = metric.compute_moment_change(before[:-1], layer)
                drift = Drift(
                    before, layer, self._estimate_onset(before, layer, metric), peak, change
                )
            self.rising_layers = []
        if drift:
            self.concept_layers.clear()
            self.baseline_distances.clear()
        elif self.concept_layers[-1] is previous:
            self.baseline_distances.append(layer.distance)
        else:
            self.baseline_distances.append(metric.compute_distance(self.concept_layers[-1], layer))
        self.concept_layers.append(layer)
        return drift

    def match_concept(self, drift: Drift, archive: Archive, metric: LayerMetric) -> int | None:
        """Return the nearest concept in `archive` that matches the layer after `drift`, if any."""
        jump = fmean(metric.compute_distance(layer, drift.after) for layer in drift.before)
        matches = []
        for concept, layers in archive.items():
            distance = 0.0
            for layer in layers:
                distance += metric.compute_distance(layer, drift.after) / len(layers)
                if distance >= MAX_MATCH_JUMP * jump:  # most concepts fail at their first layer
                    break
            else:
                scatter = fmean(metric.compute_distance(a, b) for a, b in combinations(layers, 2))
                if distance < max(MATCH_SCATTER * scatter, MATCH_JUMP * jump):
                    matches.append((distance, concept))
        return min(matches)[1] if matches else None

    def _estimate_threshold(self, metric: LayerMetric) -> float:
        if len(self.baseline_distances) < MIN_HISTORY:
            return np.nan
        span = metric.scaler.span
        if np.count_nonzero(span > self.rescale_span):
            # A wider range shrinks every distance, so the stored ones are no longer comparable.
            self.baseline_distances.clear()
            for a, b in pairwise(self.concept_layers):
                self.baseline_distances.append(metric.compute_distance(a, b))
            self.rescale_span = RESCALE_FACTOR * span
        return float(compute_threshold(np.array(self.baseline_distances)))

    def _is_persistent(self, before: list[Layer], after: Layer, metric: LayerMetric) -> bool:
        """Return whether `after` is far from every layer `before`, as it is not after a spike."""
        min_distance = (MARGIN + EARLY_MARGIN / len(self.baseline_distances)) * after.threshold
        if metric.linkage == "energy":
            min_distance = max(min_distance, self._compute_noise_floor(before[-1], after, metric))
        return all(metric.compute_distance(layer, after) > min_distance for layer in before)

    def _compute_noise_floor(self, before: Layer, after: Layer, metric: LayerMetric) -> float:
        """Return the energy distance that sampling noise alone could plausibly produce."""
        null_distance = metric.compute_null_distance(before, after)
        if min(self.baseline_distances) < 1e-9:
            return NULL_MULTIPLE_CONSTANT * null_distance
        if len(metric.scaler.span) == 1:
            return NULL_MULTIPLE_ONE_COLUMN * null_distance
        if median(self.baseline_distances) > CYCLE_NULL_FRACTION * null_distance:
            return NULL_MULTIPLE * null_distance
        return 0.0  # the windows of a cycle vary less than independent rows would

    def _estimate_onset(self, before: list[Layer], after: Layer, metric: LayerMetric) -> int:
        """Return the drift's first row. A window that has moved 1/3 of the way is 1/3 changed."""
        total_change = metric.compute_moment_change(before[:-1], after)
        squared_norm = max(float(np.sum(total_change**2)), 1e-12)
        changed_row_count = 0.0
        for layer in (before[-1], *self.rising_layers):
            change = metric.compute_moment_change(before[:-1], layer)
            progress = np.sum(change * total_change) / squared_norm
            changed_row_count += np.clip(progress, 0, 1) * (layer.stop - layer.start)
        return after.start - round(changed_row_count)


@jit()
def compute_threshold(distances: FloatArray) -> float:
    """Return the layer distance above which a rise begins.

    Args:
        distances: Recent distances between layers of one concept, shape (n_distances,).

    Returns:
        The largest of twice their median, their median plus four robust standard deviations,
        and MIN_THRESHOLD.
    """
    centre = np.median(distances)
    deviation = MAD_TO_SIGMA * np.median(np.abs(distances - centre))
    return max(centre + THRESHOLD_DEVIATIONS * deviation, THRESHOLD_MEDIANS * centre, MIN_THRESHOLD)
