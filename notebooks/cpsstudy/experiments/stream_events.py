"""The events of each detector on labelled streams. The chapters score them.

Each detector has an experiment of its own, so that a change to one recomputes no other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cpslib.datasets.download import DataSource
from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.distances import Distance
from cpslib.drift.ikasl import IKASLDetector, IKASLSettings
from cpslib.drift.scoring import changes_of
from cpslib.study.experiments.ikasl_run import pack_events
from cpsstudy.drift.event_matching import Scoring, scale_threshold, select_thresholds
from cpsstudy.drift.stream_datasets import StreamDataset, get_dataset
from cpsstudy.records import Experiment, Result
lazy from cpslib.drift.tracker import ConceptTracker

Window = int | Literal["auto"]


def describe_stream(stream: LabelledStream, label_names: dict[int, str]) -> Result:
    """Return a stream's name and subject, and the label and the length of each of its segments."""
    starts = [0, *changes_of(stream.labels)]
    return {
        "name": stream.name,
        "user": stream.user,
        "activities": [label_names.get(code, code) for code in stream.labels[starts].tolist()],
        "lengths": np.diff([*starts, len(stream.labels)]),
    }


@dataclass(frozen=True)
class OnStreams(Experiment):
    """An experiment on a data set of `stream_datasets`, with windows of `window` rows."""

    dataset: str
    window: Window
    label: str | None = None
    group: str | None = None

    @property
    def stream_dataset(self) -> StreamDataset:
        return get_dataset(self.dataset, self.label, self.group)

    def sources(self) -> Sequence[DataSource]:
        return self.stream_dataset.sources

    def data(self) -> str:
        return self.stream_dataset.description

    def seconds(self) -> float:
        return {"pamap2": 60.0, "pamap2-wrist": 2.0}.get(self.dataset, 1.0)

    def make_paper_detector(self, distance: Distance, peak_threshold: float) -> IKASLDetector:
        """Return IKASL as the paper describes it: nodes are compared, and a peak is a drift."""
        settings = IKASLSettings(
            linkage="nearest",
            peak_threshold=peak_threshold,
            first_window=self.stream_dataset.paper_window,
        )
        return IKASLDetector(self.window, distance, settings)

    def describe_events(self, stream: LabelledStream, detector: Any) -> Result:
        """Run a new `detector` over `stream`, and return what is needed to score it."""
        events = pack_events(detector.update_many(stream.rows))
        return describe_stream(stream, self.stream_dataset.label_names) | {"events": events}


@dataclass(frozen=True, kw_only=True)
class PeakRuleEvents(OnStreams):
    """IKASL with the paper's rule. Each subject's threshold is chosen on the other subjects."""

    timing: Literal["onset", "alarm"]  # with `tolerance`, the scoring that chooses the threshold
    tolerance: int
    distance: Distance = "euclidean"

    def compute(self) -> Result:
        streams = self.stream_dataset.streams
        peaks = [self.make_paper_detector(self.distance, 0).update_many(s.rows) for s in streams]
        thresholds = select_thresholds(streams, peaks, Scoring(self.timing, self.tolerance))
        recordings = []
        for stream in streams:
            threshold = thresholds[stream.user]
            peak_threshold = scale_threshold(threshold, stream.rows.shape[1])
            detector = self.make_paper_detector(self.distance, peak_threshold)
            recordings.append(self.describe_events(stream, detector) | {"threshold": threshold})
        return {"recordings": recordings}


@dataclass(frozen=True)
class AdaptiveRuleEvents(OnStreams):
    """IKASL with its default settings, which are our energy linkage and adaptive rule."""

    distance: Distance = "euclidean"

    def compute(self) -> Result:
        settings = IKASLSettings(first_window=self.stream_dataset.adaptive_window)
        detector = IKASLDetector(self.window, self.distance, settings)
        streams = self.stream_dataset.streams
        return {"recordings": [self.describe_events(s, detector.clone()) for s in streams]}


@dataclass(frozen=True)
class TrackerEvents(OnStreams):
    """`ConceptTracker` with its default settings."""

    recipe = 2

    def compute(self) -> Result:
        detector = ConceptTracker(int(self.window))
        streams = self.stream_dataset.streams
        return {"recordings": [self.describe_events(s, detector.clone()) for s in streams]}
