"""Jayaratne et al., section 5.1: one subject's drifts, and how the nodes cluster by activity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.spatial.distance import cdist

from cpslib.datasets import pamap2, pamap2_reductions
from cpslib.datasets.download import DataSource
from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.distances import Distance
from cpslib.drift.ikasl import MIN_WINDOW, IKASLDetector, IKASLSettings
from cpslib.drift.layers import Layer
from cpslib.study.experiments.ikasl_run import all_layers, trace
from cpsstudy.drift.event_matching import scale_threshold
from cpsstudy.drift.sammon import compute_sammon_mapping
from cpsstudy.experiments.stream_events import OnStreams, describe_stream
from cpsstudy.records import Result

LIGHT_ACTIVITIES = ("lying", "sitting", "standing", "ironing")
MAX_PLOTTED_NODES = 600
MAX_COMPARED_NODES = 3000
MIN_LAYERS_APART = 2  # a node in the next layer may have grown from the node itself


@dataclass(frozen=True, kw_only=True)
class ActivityDrifts(OnStreams):
    """Figs. 7 and 8 and Table 2: the paper's rule on the first subject, in full.

    The wrist files lack heart rate, so for them this is subject 101's one-second means.
    """

    recipe = 2

    threshold: float  # a value of THRESHOLD_GRID, chosen on other subjects
    distance: Distance = "euclidean"

    @property
    def uses_means(self) -> bool:
        return self.dataset == "pamap2-wrist"

    def sources(self) -> Sequence[DataSource]:
        return [pamap2_reductions.SUBJECT_101_SOURCE] if self.uses_means else super().sources()

    def data(self) -> str:
        if self.uses_means:
            return "PAMAP2's subject 101, as one-second means of heart rate and nine accelerations"
        return super().data()

    def compute(self) -> Result:
        dataset = self.stream_dataset
        stream = pamap2_reductions.load_subject_101() if self.uses_means else dataset.streams[0]
        rows_per_mean = pamap2.SAMPLING_RATE if self.uses_means else 1
        nominal_window = dataset.paper_window if self.window == "auto" else self.window
        window = max(nominal_window // rows_per_mean, MIN_WINDOW)
        peak_threshold = scale_threshold(self.threshold, stream.rows.shape[1])
        settings = IKASLSettings(
            linkage="nearest", first_window=window, peak_threshold=peak_threshold
        )
        detector = IKASLDetector(
            "auto" if self.window == "auto" else window, self.distance, settings
        )
        layers = all_layers(detector, stream.rows)

        nodes, _, _, activities = collect_nodes(layers, stream, dataset.label_names)
        stride = math.ceil(len(nodes) / MAX_PLOTTED_NODES)
        positions, stress = compute_sammon_mapping(nodes[::stride])
        return {
            "recording": describe_stream(stream, dataset.label_names)
            | trace(layers, detector.events),
            "window": window,
            "sampling_rate": 1 if self.uses_means else dataset.sampling_rate,
            "neighbours": [count_neighbours(layers, stream, dataset.label_names)],
            "sammon": {
                "positions": positions.round(3),
                "stress": stress,
                "activities": activities[::stride],
            },
        }

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        """A Sammon map may rotate or converge elsewhere on another machine: compare its stress."""
        differences = super().differences(recorded | {"sammon": 0}, fresh | {"sammon": 0})
        old = recorded["sammon"]["stress"]
        new = fresh["sammon"]["stress"]
        if abs(new - old) > 0.1 * old:
            differences.append(f"the stress was {old}, and is now {new}")
        return differences


@dataclass(frozen=True)
class NodeNeighbours(OnStreams):
    """The counts of `count_neighbours` for every stream of a data set."""

    def compute(self) -> Result:
        dataset = self.stream_dataset
        counts = []
        for stream in dataset.streams:
            layers = all_layers(self.make_paper_detector("euclidean", math.inf), stream.rows)
            counts.append(count_neighbours(layers, stream, dataset.label_names))
        return {"neighbours": counts}


def collect_nodes(
    layers: list[Layer], stream: LabelledStream, label_names: dict[int, str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Collect the nodes of the windows that lie within one activity, and as many raw rows.

    Returns:
        The nodes and the evenly spaced rows of the same windows, both scaled to about [0, 1] and
        of shape (n_nodes, n_columns); each node's iteration; and each node's activity.
    """
    samples = []
    for iteration, layer in enumerate(layers):
        if np.ptp(stream.labels[layer.start : layer.stop]) == 0:
            rows = np.linspace(layer.start, layer.stop, len(layer.nodes), endpoint=False, dtype=int)
            samples += [(node, row, iteration) for node, row in zip(layer.nodes, rows, strict=True)]
    if not samples:
        raise ValueError(f"window is too long: none lies within one activity of {stream.name}.")
    stride = math.ceil(len(samples) / MAX_COMPARED_NODES)
    nodes, row_indices, iterations = map(np.array, zip(*samples[::stride], strict=True))
    low, high = stream.rows.quantile([0.001, 0.999]).to_numpy()

    def scale_points(points: np.ndarray) -> np.ndarray:
        imputed = np.where(np.isnan(points), stream.rows.mean().to_numpy(), points)
        return np.nan_to_num((imputed - low) / np.where(high > low, high - low, 1))

    raw_rows = stream.rows.iloc[row_indices].to_numpy()
    activities = np.array([label_names[code] for code in stream.labels[row_indices]])
    return scale_points(nodes), scale_points(raw_rows), iterations, activities


def count_neighbours(
    layers: list[Layer], stream: LabelledStream, label_names: dict[int, str]
) -> Result:
    """Count the nodes whose nearest neighbour has their activity, and their intensity.

    The same counts for raw rows, which involve no detector, are the baseline.
    """
    nodes, raw_rows, iterations, activities = collect_nodes(layers, stream, label_names)
    is_distant = np.abs(iterations[:, None] - iterations) >= MIN_LAYERS_APART
    is_light = np.isin(activities, LIGHT_ACTIVITIES)
    counts = {"user": stream.user, "total": len(nodes)}
    for name, points in {"nodes": nodes, "rows": raw_rows}.items():
        neighbours = np.where(is_distant, cdist(points, points), np.inf).argmin(axis=1)
        counts[f"{name}_activity"] = int(np.sum(activities[neighbours] == activities))
        counts[f"{name}_intensity"] = int(np.sum(is_light[neighbours] == is_light))
    return counts
