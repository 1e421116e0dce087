"""IKASL with the advantage that the peers get: its best setting on each suite of streams."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple, get_args

import numpy as np

from cpslib.datasets.download import DataSource
from cpslib.drift.distances import Distance
from cpslib.drift.ikasl import MIN_WINDOW, IKASLSettings
from cpslib.drift.layer_metric import Linkage
from cpslib.drift.scoring import Score, changes_of, score
from cpslib.drift.tracker import extract_window_features
from cpslib.validation import FloatArray
from cpsstudy.drift.suites import SUITES, load_suite_streams
from cpsstudy.experiments.ikasl_run import ScaledThresholdDetector
from cpsstudy.records import Experiment, Result

WINDOWS_PER_TOLERANCE = (10, 5, 3)  # an alarm takes up to three windows
THRESHOLD_FACTORS = (0.25, 0.4, 0.6, 1.0, 1.6)
# On window features, the Mahalanobis distance would invert a matrix with hundreds of rows.
DISTANCES: dict[str, tuple[Distance, ...]] = {
    "rows": ("euclidean", "hellinger", "mahalanobis"),
    "descriptions": ("euclidean", "hellinger"),
}


class PreparedStream(NamedTuple):
    inputs: FloatArray  # the detector's inputs: one row for every `stride` rows of the stream
    stride: int
    changes: list[int]
    tolerance: int


class Setting(NamedTuple):
    windows_per_tolerance: int
    threshold_factor: float
    distance: Distance = "euclidean"
    linkage: Linkage = "energy"

    def __str__(self) -> str:
        return "window d/{}, threshold × {:g}, {}, {}".format(*self)


@dataclass(frozen=True)
class BestIKASL(Experiment):
    """IKASL at the setting that scores best on the very streams that it is scored on.

    It sees the raw rows, or the tracker's window features ("descriptions"). The window
    and the threshold are chosen together, and then the distance and the linkage.
    """

    suite: str
    inputs: Literal["rows", "descriptions"] = "rows"

    @property
    def recipe(self) -> int:  # type: ignore[override]
        return 2 if self.inputs == "descriptions" else 1

    def sources(self) -> list[DataSource]:
        return list(SUITES[self.suite].sources)

    def data(self) -> str:
        return SUITES[self.suite].data

    def seconds(self) -> float:
        return 5 * SUITES[self.suite].cell_count / 1e6

    def compute(self) -> Result:
        prepared_streams = list(self._prepare_streams())
        scores: dict[Setting, list[Score]] = {}

        def compute_f1(setting: Setting) -> float:
            if setting not in scores:
                scores[setting] = [
                    score_setting(prepared, setting) for prepared in prepared_streams
                ]
            return sum(scores[setting], Score()).f1

        best = max(
            (Setting(*pair) for pair in product(WINDOWS_PER_TOLERANCE, THRESHOLD_FACTORS)),
            key=compute_f1,
        )
        choices = product(DISTANCES[self.inputs], get_args(Linkage))
        best = max((best._replace(distance=d, linkage=link) for d, link in choices), key=compute_f1)
        return {
            "setting": str(best),
            "streams": [[s.delays, s.false_alarms, s.missed] for s in scores[best]],
            "grid": {str(setting): compute_f1(setting) for setting in scores},
        }

    def _prepare_streams(self) -> Iterator[PreparedStream]:
        for stream in load_suite_streams(self.suite):
            tolerance = SUITES[self.suite].get_tolerance(stream)
            inputs = np.ascontiguousarray(stream.rows, dtype=float)
            stride = 1
            if self.inputs == "descriptions":
                inputs, stride = compute_dense_features(inputs, tolerance // 5)
            yield PreparedStream(inputs, stride, changes_of(stream.labels), tolerance)


def score_setting(prepared: PreparedStream, setting: Setting) -> Score:
    """Run IKASL with `setting` on one stream, and score its alarms in the stream's own rows."""
    window = max(prepared.tolerance // setting.windows_per_tolerance // prepared.stride, MIN_WINDOW)
    # Archived concepts identify a drift's kind, but play no part in detecting it.
    settings = IKASLSettings(linkage=setting.linkage, max_concepts=1)
    detector = ScaledThresholdDetector(window, setting.distance, settings, setting.threshold_factor)
    alarms = [
        (e.detected_at + 1) * prepared.stride - 1 for e in detector.update_many(prepared.inputs)
    ]
    return score(alarms, prepared.changes, prepared.tolerance)


def compute_dense_features(rows: FloatArray, window: int) -> tuple[FloatArray, int]:
    """Return the tracker's window features, one vector for every `stride` rows, and that stride.

    The tracker computes only two vectors per window, which is too few for IKASL to cluster. So we
    compute them at several offsets, and interleave the results.
    """
    stride = max(window // (2 * MIN_WINDOW), 1)
    features, step = extract_window_features(rows, window // (2 * stride) * 2 * stride)
    offset_count = step // stride
    dense = np.full((len(rows) // stride, features.shape[1]), np.nan)
    for offset in range(offset_count):
        features, _ = extract_window_features(rows[offset * stride :], 2 * step)
        dense[offset + offset_count - 1 :: offset_count] = features
    return dense, stride
