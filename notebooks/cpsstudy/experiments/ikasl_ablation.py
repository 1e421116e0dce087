"""What each part of IKASL is worth: its score with that part removed or replaced."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.ikasl import IKASLSettings
from cpslib.drift.scoring import Score, changes_of
from cpsstudy.drift.event_matching import Scoring, filter_peaks, select_thresholds
from cpsstudy.drift.ikasl_variants import VARIANTS, Variant
from cpsstudy.experiments.stream_events import OnStreams
from cpsstudy.records import Result


@dataclass(frozen=True, kw_only=True)
class IKASLAblation(OnStreams):
    """Every variant of one version of IKASL, as counts for each stream.

    The paper's rule is scored by mapping, with its threshold chosen again for each variant on the
    other subjects. The adaptive rule is scored by its alarms.
    """

    rule: Literal["peak", "adaptive"]

    def seconds(self) -> float:
        return 10 * super().seconds()

    def compute(self) -> Result:
        # Archived concepts identify a drift's kind, but play no part in detecting it.
        settings = IKASLSettings(max_concepts=1)
        if self.rule == "peak":
            settings = replace(settings, linkage="nearest", peak_threshold=0.0)
        counts = {}
        for name, variant in VARIANTS.items():
            is_unchanged = variant.settings == {"linkage": settings.linkage}
            if not is_unchanged and not (variant.rule_class and self.rule == "peak"):
                scores = self.score_variant(variant, settings)
                counts[name] = [[s.found, s.false_alarms, s.missed] for s in scores]
        return {"users": [stream.user for stream in self.stream_dataset.streams], "counts": counts}

    def score_variant(self, variant: Variant, settings: IKASLSettings) -> list[Score]:
        """Return each stream's score, for `variant` of the detector that has `settings`."""
        streams = self.stream_dataset.streams
        events = []
        for stream in streams:
            rows = shuffle_segments(stream) if variant.shuffled else stream.rows
            events.append(variant.make_detector(int(self.window), settings).update_many(rows))
        scoring = Scoring("alarm", self.stream_dataset.tolerance)
        if self.rule == "peak":
            scoring = Scoring.from_window(int(self.window))
            thresholds = select_thresholds(streams, events, scoring)
            events = [
                filter_peaks(peaks, thresholds[stream.user], stream)
                for stream, peaks in zip(streams, events, strict=True)
            ]
        return [
            scoring.score_events(stream_events, changes_of(stream.labels))
            for stream, stream_events in zip(streams, events, strict=True)
        ]


def shuffle_segments(stream: LabelledStream) -> np.ndarray:
    """Return the rows in a random order within each segment. The changes stay where they are."""
    rng = np.random.default_rng(stream.user)
    segments = np.split(stream.rows.to_numpy(), changes_of(stream.labels))
    return np.concatenate([rng.permutation(segment) for segment in segments])
