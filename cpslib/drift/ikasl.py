"""IKASL, the drift detector of Jayaratne et al. (2021), section 4 and Fig. 2.

It summarises each window of rows as a layer of generalised nodes. The paper names three
functions, which we divide into seven steps:

1. online k-means reduces the window to a few cluster centres (`kmeans`);
2. a map grows from each node of the previous layer, and learns the centres near it (`gsom`);
3. the maps' nodes with the most hits are generalised, and form the new layer (`layers`);
4. a previous node that wins no centre is forgotten (`layers`);
5. the distance between the two layers is measured (`distances`);
6. a rise in that distance, followed by a fall, is a drift (`PeakRule`);
7. the drift is reoccurring if the new layer matches an archived concept, and otherwise abrupt.

The paper gives no threshold, so its rule needs one from the user. Our default settings avoid
that: they replace step 5 with `energy_linkage`, and steps 6 and 7 with `adaptive_rule`.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from cpslib.drift.adaptive_rule import MAX_HISTORY, AdaptiveRule
from cpslib.drift.base import MAX_WINDOW_CELLS, Detector
from cpslib.drift.distances import Distance
from cpslib.drift.events import DriftKind
from cpslib.drift.kmeans import online_kmeans
from cpslib.drift.layer_metric import LayerMetric, Linkage
from cpslib.drift.layers import (
    NEW_MAP_DISTANCE,
    REFERENCE_LAYER_COUNT,
    Archive,
    Drift,
    Layer,
    learn_layer,
)
from cpslib.drift.scaling import RangeScaler, scale_nodes, unscale_nodes
from cpslib.validation import FloatArray, validate_integer

MIN_WINDOW = 5
MAX_AUTO_WINDOW_RATIO = 4  # window="auto" stays within this factor of first_window


def _validate_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


@dataclass(frozen=True)
class IKASLSettings:
    """The parameters that the paper leaves to the user or does not specify.

    ``IKASLSettings(linkage="nearest", peak_threshold=0.15)`` selects the algorithm as the paper
    describes it. Use it with a window of about a seventh of a concept's length.

    Attributes:
        k: The number of cluster centres that k-means starts from in each window.
        spread_factor: Between 0 and 1. A higher value makes the maps grow sooner.
        epochs: The passes over the centres in each of a map's two phases, growing and smoothing.
        linkage: How node distances combine into a layer distance. ``"nearest"`` compares the
            generalised nodes, and ``"energy"`` the rows that they represent.
        first_window: The number of rows in the first window under ``window="auto"``.
        max_concepts: The number of past concepts to keep. The least recently seen is dropped.
        peak_threshold: If set, a drift is any peak in the layer distance above this value, which
            is the paper's rule. Distances are between columns scaled to [0, 1]. If None, the
            threshold adapts to the stream, and a concept must last about five windows.
    """

    k: int = 10
    spread_factor: float = 0.83
    epochs: int = 2
    linkage: Linkage = "energy"
    first_window: int = 50
    max_concepts: int = 64
    peak_threshold: float | None = None

    def __post_init__(self) -> None:
        for name in ("k", "epochs", "max_concepts"):
            validate_integer(name, getattr(self, name), 1)
        validate_integer("first_window", self.first_window, MIN_WINDOW, MAX_WINDOW_CELLS)
        _validate_choice("linkage", self.linkage, get_args(Linkage))
        if not 0 < self.spread_factor < 1:
            raise ValueError(f"spread_factor must be between 0 and 1; got {self.spread_factor!r}.")
        if self.peak_threshold is not None and not self.peak_threshold >= 0:
            raise ValueError(f"peak_threshold must be >= 0 or None; got {self.peak_threshold!r}.")


class PeakRule:
    """Steps 6 and 7 as in the paper: a drift is a peak in the layer distance above `threshold`."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.concept_layers: deque[Layer] = deque(maxlen=REFERENCE_LAYER_COUNT)
        self.rising_layers: list[Layer] = []

    def update(self, previous: Layer, layer: Layer, metric: LayerMetric) -> Drift | None:
        """Take the next `layer`, and return a drift if the distance peaked at `previous`."""
        layer.threshold = self.threshold
        has_peaked = bool(self.rising_layers) and layer.distance < previous.distance
        is_rising = layer.distance > previous.distance and layer.distance > self.threshold
        self.rising_layers = [layer] if is_rising else []
        if not has_peaked:
            self.concept_layers.append(previous)
            return None
        before = list(self.concept_layers)
        self.concept_layers.clear()
        change = metric.compute_moment_change(before, layer)
        return Drift(before, layer, previous.start, previous.distance, change)

    def match_concept(self, drift: Drift, archive: Archive, metric: LayerMetric) -> int | None:
        """Return the nearest archived concept, if its distance is below the drift's own."""
        distances = {
            concept: min(metric.compute_distance(layer, drift.after) for layer in layers)
            for concept, layers in archive.items()
        }
        matches = [concept for concept in distances if distances[concept] < drift.distance]
        return min(matches, key=distances.__getitem__, default=None)


class IKASLDetector(Detector):
    """Detect abrupt and reoccurring drifts without labels, by the method of Jayaratne et al.

    An alarm comes two or three windows after a change, and a gradual drift is missed. Memory and
    the time per row are bounded. That time grows slightly until `max_concepts` are archived.

    Args:
        window: The number of rows in a window. In the paper, a window lasts as long as the
            previous one took to compute. ``"auto"`` imitates that by counting comparisons.
        distance: Between nodes: ``"euclidean"``, ``"heom"``, ``"mahalanobis"`` or ``"hellinger"``.
        settings: The remaining parameters, including the choice of the paper's drift rule.

    Attributes:
        layers: The latest layers, oldest first, each linked to the previous by its `parents`.
        next_window: The number of rows in the window that is now being collected.
        concept: The number of the current concept.

    Example:
        >>> rows = np.random.default_rng(0).normal(size=(3000, 4))
        >>> rows[1000:2000] += 3
        >>> [(event.kind, event.concept) for event in IKASLDetector(window=50).update_many(rows)]
        [('abrupt', 1), ('reoccurring', 0)]
    """

    format_version = 2

    def __init__(
        self,
        window: int | Literal["auto"] = 50,
        distance: Distance = "euclidean",
        settings: IKASLSettings | None = None,
    ) -> None:
        if window != "auto":
            validate_integer("window, unless it is 'auto',", window, MIN_WINDOW, MAX_WINDOW_CELLS)
        _validate_choice("distance", distance, get_args(Distance))
        super().__init__()
        self.window = window
        self.distance = distance
        self.settings = settings or IKASLSettings()
        self.next_window = int(self.settings.first_window if window == "auto" else window)
        self.layers: deque[Layer] = deque(maxlen=MAX_HISTORY + 1)
        self.concept = 0
        threshold = self.settings.peak_threshold
        self._rule = AdaptiveRule() if threshold is None else PeakRule(threshold)
        self._archive: Archive = {}
        self._concept_count = 1

    @property
    def max_concepts(self) -> int:
        """The maximum number of past concepts that can be recognised."""
        return self.settings.max_concepts

    @property
    def rising(self) -> bool:
        """Whether the distance has passed the threshold, and has not yet fallen."""
        return bool(self._rule.rising_layers)

    def _allocate_state(self, n_columns: int) -> None:
        self._scaler = RangeScaler(n_columns)

    def _get_step_size(self) -> int:
        return self.next_window

    def _process_rows(self, rows: FloatArray, first_row: int) -> int:
        window_length = self.next_window
        scaled, moments, coverage = self._scaler.scale(rows[:window_length])
        if not np.count_nonzero(coverage):
            return window_length
        layer = self._build_layer(scaled, moments, coverage, first_row)
        if self.layers:
            previous = self.layers[-1]
            metric = LayerMetric(self._scaler, self.distance, self.settings.linkage)
            layer.distance = metric.compute_distance(previous, layer)  # step 5
            if drift := self._rule.update(previous, layer, metric):  # step 6
                self._report_drift(drift, metric)
        self.layers.append(layer)
        return window_length

    def _build_layer(
        self, scaled: FloatArray, moments: FloatArray, coverage: FloatArray, start: int
    ) -> Layer:
        """Run steps 1 to 4 on the scaled window, and return its layer in the stream's units."""
        low = self._scaler.low
        span = self._scaler.span
        previous_nodes = self.layers[-1].nodes if self.layers else scaled[:0]
        seeds = scale_nodes(previous_nodes, moments, low, span)
        clusters = self._cluster_rows(scaled, seeds)
        nodes, means, deviations, hits, parents, comparisons = self._learn_nodes(clusters, seeds)
        unscale_nodes(nodes, means, deviations, moments, low, span)
        if self.window == "auto":
            self._resize_window(comparisons)
        stop = start + len(scaled)
        return Layer(start, stop, nodes, means, deviations, hits, parents, moments, coverage)

    def _cluster_rows(self, scaled: FloatArray, seeds: FloatArray) -> Any:
        """Step 1: return the result of `online_kmeans`."""
        return online_kmeans(scaled, seeds, self.settings.k)

    def _learn_nodes(self, clusters: Any, seeds: FloatArray) -> Any:
        """Steps 2 to 4: return the result of `learn_layer`."""
        settings = self.settings
        return learn_layer(
            *clusters, seeds, settings.spread_factor, settings.epochs, NEW_MAP_DISTANCE
        )

    def _resize_window(self, comparison_count: int) -> None:
        """Make the next window proportional to the work that this one took."""
        settings = self.settings
        # Typically each centre is compared with two nodes, in each epoch of two phases.
        typical_count = settings.k * 2 * settings.epochs * 2
        ratio = comparison_count / typical_count
        ratio = min(max(ratio, 1 / MAX_AUTO_WINDOW_RATIO), MAX_AUTO_WINDOW_RATIO)
        self.next_window = max(round(settings.first_window * ratio), MIN_WINDOW)

    def _report_drift(self, drift: Drift, metric: LayerMetric) -> None:
        """Step 7: archive the concept that has ended, identify the new one and record an event."""
        known_concept = self._rule.match_concept(drift, self._archive, metric)
        self._archive[self.concept] = drift.before
        kind: DriftKind
        if known_concept is None:
            kind = "abrupt"
            self.concept = self._concept_count
            self._concept_count += 1
        else:
            kind = "reoccurring"
            self.concept = known_concept
            del self._archive[known_concept]
        if len(self._archive) > self.settings.max_concepts:
            del self._archive[next(iter(self._archive))]

        alarm_row = drift.after.stop - 1
        attribution = np.sum(drift.moment_change**2, axis=0)
        self._record_event(alarm_row, drift.onset, kind, self.concept, drift.distance, attribution)
