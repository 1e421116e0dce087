"""Detectors on real streams: ours with default settings, the others at their best setting."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpslib.datasets.download import DataSource
from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.base import Detector
from cpslib.drift.events import DriftEvent
from cpslib.drift.ikasl import IKASLDetector
from cpslib.drift.scoring import RecurrenceScore, Score, changes_of, match, score, score_recurrence
from cpslib.drift.tracker import ConceptTracker
from cpslib.study.drift.peers import per_column
from cpslib.study.experiments.ikasl_run import pack_events
from cpslib.validation import FloatArray
from cpsstudy import own
from cpsstudy.drift.suites import SUITES, load_suite_streams
from cpsstudy.records import Experiment, Result
lazy from cpsstudy.drift import baselines

DETECTOR_CLASSES: dict[str, Callable[..., Detector]] = {
    "ConceptTracker": ConceptTracker,
    "IKASLDetector": IKASLDetector,
}
# Processor seconds for a million values, over all of a baseline's settings.
BASELINE_SECONDS = {"ADWIN": 5, "Page-Hinkley": 1, "KSWIN": 3, "D3": 10, "Periodic": 1}
SEGMENT_BIN_EDGES = (3, 10)  # in windows: recall is also reported by the length of the segment


def get_stream_scores(result: Result) -> list[Score]:
    """Return the score of each stream from a stored result."""
    return [Score(tuple(delays), *errors) for delays, *errors in result["streams"]]


def pool_scores(result: Result) -> Score:
    """Return the score of all streams together from a stored result."""
    return sum(get_stream_scores(result), Score())


def serialize_scores(scores: Sequence[Score]) -> list[Any]:
    """Return the scores in the form that `get_stream_scores` reads."""
    return [astuple(stream_score) for stream_score in scores]


def compute_covering(onsets: list[int], changes: list[int], length: int) -> float:
    """Each true segment's best Jaccard overlap with a detected one, averaged by length."""
    true_bounds = np.unique([0, *changes, length])
    detected_bounds = np.unique([0, *onsets, length])
    starts = true_bounds[:-1], detected_bounds[:-1]
    ends = true_bounds[1:], detected_bounds[1:]
    intersection = np.minimum.outer(*ends) - np.maximum.outer(*starts)
    union = np.maximum.outer(*ends) - np.minimum.outer(*starts)
    return float(np.diff(true_bounds) @ (intersection / union).max(axis=1) / length)


def count_by_segment_length(
    alarms: list[int], changes: list[int], tolerance: int
) -> NDArray[np.int64]:
    """Count the detected changes and all changes, by the length of the segment that they end.

    Returns:
        Shape (2, 3): for segments under 3, from 3 to 10, and over 10 windows of `tolerance` // 5.
    """
    windows = np.diff([0, *changes]) / (tolerance // 5)
    bins = (windows >= SEGMENT_BIN_EDGES[0]).astype(int) + (windows > SEGMENT_BIN_EDGES[1])
    is_detected = np.isin(changes, list(match(alarms, changes, tolerance).values()))
    return np.array([np.bincount(bins[is_detected], minlength=3), np.bincount(bins, minlength=3)])


def select_best_setting(
    suite: str, run_grid: Callable[[FloatArray, int], baselines.GridAlarms]
) -> Result:
    """Run a grid of settings on the standardised streams, and keep the one with the best F1."""
    scores = defaultdict(list)
    names: dict[int, str] = {}
    for stream in load_suite_streams(suite):
        tolerance = SUITES[suite].get_tolerance(stream)
        changes = changes_of(stream.labels)
        grid = run_grid(baselines.standardize_columns(stream.rows), tolerance)
        for index, (name, alarms) in enumerate(grid):
            names.setdefault(index, name)  # sizes in the name are those for the first stream
            scores[index].append(score(alarms, changes, tolerance))
    f1 = {index: sum(scores[index], Score()).f1 for index in scores}
    best = max(f1, key=f1.__getitem__)
    return {
        "setting": names[best],
        "streams": serialize_scores(scores[best]),
        "grid": {names[index]: f1[index] for index in f1},
    }


@dataclass(frozen=True)
class _SuiteExperiment(Experiment):
    detector: str
    suite: str

    def sources(self) -> list[DataSource]:
        return list(SUITES[self.suite].sources)

    def data(self) -> str:
        return SUITES[self.suite].data


@dataclass(frozen=True)
class OwnScores(_SuiteExperiment):
    """One of `DETECTOR_CLASSES`, with `window` or else a fifth of the tolerance."""

    recipe = 4

    window: int | None = None

    def seconds(self) -> float:
        return 3.0

    def detect_changes(self, stream: LabelledStream, tolerance: int) -> list[DriftEvent]:
        detector = DETECTOR_CLASSES[self.detector](self.window or tolerance // 5)
        return detector.update_many(stream.rows)

    def compute(self) -> Result:
        streams = load_suite_streams(self.suite)
        stream_events, scores, coverings, segment_counts = [], [], [], []
        recurrence = RecurrenceScore()
        for stream in streams:
            tolerance = SUITES[self.suite].get_tolerance(stream)
            changes = changes_of(stream.labels)
            events = self.detect_changes(stream, tolerance)
            alarms = [event.detected_at for event in events]
            onsets = [event.onset for event in events]
            stream_events.append(events)
            scores.append(score(alarms, changes, tolerance))
            coverings.append(compute_covering(onsets, changes, len(stream.labels)))
            segment_counts.append(count_by_segment_length(alarms, changes, tolerance))
            recurrence += score_recurrence(events, stream.labels, tolerance)
        first_stream = streams[0]
        starts = [0, *changes_of(first_stream.labels)]
        return {
            "streams": serialize_scores(scores),
            "users": [stream.user for stream in streams],
            "recurrence": asdict(recurrence),
            "covering": np.mean(coverings),
            "by_segment_length": np.sum(segment_counts, axis=0),
            "first": {
                "name": first_stream.name,
                "bounds": [*starts, len(first_stream.labels)],
                "labels": first_stream.labels[starts],
                "events": pack_events(stream_events[0]),
            },
        }


@dataclass(frozen=True)
class PeerScores(_SuiteExperiment):
    """A baseline at the setting that scores best on the same streams that it is scored on."""

    def seconds(self) -> float:
        return BASELINE_SECONDS[self.detector] * SUITES[self.suite].cell_count / 1e6

    def compute(self) -> Result:
        return select_best_setting(self.suite, baselines.BASELINE_DETECTORS[self.detector])


@dataclass(frozen=True)
class YourScores(_SuiteExperiment):
    """A detector from `own.py`, run as the baselines are: at the best of the settings it brings."""

    def compute(self) -> Result:
        return select_best_setting(self.suite, self.run_grid)

    def run_grid(self, rows: FloatArray, tolerance: int) -> baselines.GridAlarms:
        entry = own.DETECTORS[self.detector]
        factories = entry if isinstance(entry, Mapping) else {"as given": entry}
        if not factories or not all(map(callable, factories.values())):
            raise ValueError(
                f"In own.py, DETECTORS[{self.detector!r}] must be a function of the window, or a "
                f"non-empty dict of such functions; got {entry!r}."
            )
        row_lists = rows.tolist()
        for name, factory in factories.items():
            yield str(name), per_column(partial(factory, tolerance // 5), row_lists, tolerance)
