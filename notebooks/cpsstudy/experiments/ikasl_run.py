"""The base class of the experiments that run IKASL on SEA, the household data and ramps."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from cpslib.drift.adaptive_rule import AdaptiveRule
from cpslib.drift.distances import Distance
from cpslib.drift.ikasl import IKASLDetector, IKASLSettings
from cpslib.drift.layer_metric import LayerMetric, Linkage
from cpsstudy.records import Experiment


class ScaledAdaptiveRule(AdaptiveRule):
    """The adaptive rule, with its threshold multiplied by `factor`."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def _estimate_threshold(self, metric: LayerMetric) -> float:
        return self.factor * super()._estimate_threshold(metric)


class ScaledThresholdDetector(IKASLDetector):
    """`IKASLDetector` with a `ScaledAdaptiveRule`."""

    def __init__(
        self, window: Any, distance: Distance, settings: IKASLSettings, threshold_factor: float
    ) -> None:
        super().__init__(window, distance, settings)
        self.threshold_factor = threshold_factor
        self._rule = ScaledAdaptiveRule(threshold_factor)


@dataclass(frozen=True)
class IKASLRun(Experiment):
    """A run of `IKASLDetector` with our adaptive rule, which needs no labels to set a threshold."""

    tolerance: ClassVar[int]  # the rows after a change within which an alarm is correct

    window: int | Literal["auto"] | None = None  # None is `default_window`
    distance: Distance = "euclidean"
    linkage: Linkage = "energy"
    epochs: int = IKASLSettings.epochs
    window_factor: float = 1.0
    threshold_factor: float = 1.0

    @classmethod
    def from_parameters(cls, window: Any, distance: Distance, **fields: Any) -> Self:
        """Return the experiment for a chapter. An explicit default window finds the same record."""
        default = cls(None, distance, **fields)
        return default if window == default.default_window else cls(window, distance, **fields)

    @property
    def default_window(self) -> int:
        return int(self.window_factor * (self.tolerance // 5))

    def make_detector(self) -> IKASLDetector:
        settings = IKASLSettings(
            epochs=self.epochs, linkage=self.linkage, first_window=self.default_window
        )
        window = self.window or self.default_window
        return ScaledThresholdDetector(window, self.distance, settings, self.threshold_factor)
