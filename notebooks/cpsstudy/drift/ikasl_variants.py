"""IKASL with one part removed or replaced, for the ablation. None of these is for other use."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cpslib.drift.adaptive_rule import AdaptiveRule
from cpslib.drift.distances import Distance
from cpslib.drift.ikasl import IKASLDetector, IKASLSettings
from cpslib.drift.kmeans import online_kmeans
from cpslib.drift.layers import MIN_HIT_FRACTION, NO_PARENT, learn_layer
from cpslib.drift.scaling import MIN_SPAN, RangeScaler
from cpslib.validation import FloatArray


class WithoutKMeans(IKASLDetector):
    """The centres are `k` evenly spaced rows of the window, which share its rows equally."""

    def _cluster_rows(self, scaled: FloatArray, seeds: FloatArray) -> Any:
        k = self.settings.k
        centres = scaled[(2 * np.arange(k) + 1) * len(scaled) // (2 * k)]
        return centres, np.zeros_like(centres), np.full(k, len(scaled) / k)


class WithoutMaps(IKASLDetector):
    """The centres with enough hits are the nodes."""

    def _learn_nodes(self, clusters: Any, seeds: FloatArray) -> Any:
        centres, variances, counts = clusters
        kept = (counts > MIN_HIT_FRACTION * counts.sum()) | (counts == counts.max())
        hits = counts[kept] / counts[kept].sum()
        parents = np.full(len(hits), NO_PARENT)
        return centres[kept], centres[kept], np.sqrt(variances[kept]), hits, parents, 0


class WithoutForgetting(IKASLDetector):
    """A previous node without a child stays in the layer, with no hits."""

    def _learn_nodes(self, clusters: Any, seeds: FloatArray) -> Any:
        nodes, means, deviations, hits, parents, comparisons = super()._learn_nodes(clusters, seeds)
        childless = np.setdiff1d(np.arange(len(seeds)), parents)
        retained = seeds[childless]
        return (
            np.vstack([nodes, retained]),
            np.vstack([means, retained]),
            np.vstack([deviations, np.zeros_like(retained)]),
            np.concatenate([hits, np.zeros(len(retained))]),
            np.concatenate([parents, childless]),
            comparisons,
        )


class WithoutAddedCentres(IKASLDetector):
    """After the first window, k-means starts from the previous nodes alone, as the paper says."""

    def _cluster_rows(self, scaled: FloatArray, seeds: FloatArray) -> Any:
        return online_kmeans(scaled, seeds, len(seeds) or self.settings.k)


class WithoutNewMaps(IKASLDetector):
    """Every centre goes to the nearest previous node, however far that is."""

    def _learn_nodes(self, clusters: Any, seeds: FloatArray) -> Any:
        settings = self.settings
        return learn_layer(*clusters, seeds, settings.spread_factor, settings.epochs, np.inf)


class _UnclippedScaler(RangeScaler):
    def scale(self, rows: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        self.low = np.fmin(self.low, np.fmin.reduce(rows))
        self._high = np.fmax(self._high, np.fmax.reduce(rows))
        clipped, moments, coverage = super().scale(rows)
        is_present = ~np.isnan(rows) & (coverage > 0)
        scaled = np.where(is_present, (rows - self.low) / np.maximum(self.span, MIN_SPAN), clipped)
        return np.ascontiguousarray(scaled), moments, coverage


class WithoutClipping(IKASLDetector):
    """Outliers reach k-means, and widen the ranges."""

    def _allocate_state(self, n_columns: int) -> None:
        self._scaler = _UnclippedScaler(n_columns)


class WithKnownRanges(IKASLDetector):
    """Columns are scaled by the whole stream's ranges, which an online detector cannot know."""

    def update_many(self, rows: Any) -> Any:
        self._stream_rows = np.ascontiguousarray(rows, dtype=float)
        return super().update_many(rows)

    def _allocate_state(self, n_columns: int) -> None:
        super()._allocate_state(n_columns)
        for start in range(0, len(self._stream_rows), self.next_window):
            self._scaler.scale(self._stream_rows[start : start + self.next_window])


class RuleWithoutPersistence(AdaptiveRule):
    """Every rise and fall is a drift, wherever the stream ends."""

    def _is_persistent(self, *_arguments: Any) -> bool:
        return True


class RuleWithoutNoiseFloor(AdaptiveRule):
    """A drift need not exceed the distance due to sampling noise."""

    def _compute_noise_floor(self, *_arguments: Any) -> float:
        return 0.0


@dataclass(frozen=True)
class Variant:
    """How one row of the ablation differs from the complete detector."""

    detector_class: type[IKASLDetector] = IKASLDetector
    rule_class: type[AdaptiveRule] | None = None  # such a variant applies only to our rule
    settings: dict[str, Any] = field(default_factory=dict)
    distance: Distance = "euclidean"
    shuffled: bool = False

    def make_detector(self, window: int, settings: IKASLSettings) -> IKASLDetector:
        """Return this variant of the detector that has `window` and `settings`."""
        detector = self.detector_class(window, self.distance, replace(settings, **self.settings))
        if self.rule_class:
            detector._rule = self.rule_class()
        return detector


COMPLETE = "Nothing changed"
WITHOUT_MAPS = "No growing maps"
SHUFFLED = "Rows shuffled within each activity"
PAPER_PARTS = {
    "No k-means": Variant(WithoutKMeans),
    WITHOUT_MAPS: Variant(WithoutMaps),
    "No forgetting": Variant(WithoutForgetting),
    "One node, the window's mean": Variant(WithoutMaps, settings={"k": 1}),
    "Mahalanobis distance": Variant(distance="mahalanobis"),
    "Hellinger distance": Variant(distance="hellinger"),
}
OUR_ADDITIONS = {
    "No added centres": Variant(WithoutAddedCentres),
    "No new maps": Variant(WithoutNewMaps),
    "No clipping of outliers": Variant(WithoutClipping),
    "Ranges known in advance": Variant(WithKnownRanges),
    "Nearest linkage": Variant(settings={"linkage": "nearest"}),
    "Energy linkage": Variant(settings={"linkage": "energy"}),
    "No test of persistence": Variant(rule_class=RuleWithoutPersistence),
    "No noise floor": Variant(rule_class=RuleWithoutNoiseFloor),
}
VARIANTS = {COMPLETE: Variant(), **PAPER_PARTS, **OUR_ADDITIONS, SHUFFLED: Variant(shuffled=True)}
