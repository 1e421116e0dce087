"""The suites of real streams on which detectors are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from cpslib.datasets import hapt, household, pamap2, pamap2_reductions, phm15
from cpslib.datasets.download import DataSource
from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.datasets.plant import SIGNALS
from cpsstudy.data import actrectut, sources, streams
from cpsstudy.drift.stream_datasets import DEVELOPMENT_USERS

PLANT = 31
START_HOURS = (2, 7, 14, 19)  # the hours at which night, morning, afternoon and evening start


@dataclass(frozen=True)
class Suite:
    """Streams that are scored together. Our detectors get a fifth of the tolerance as window."""

    title: str
    data: str
    tolerance: int | None  # None if each stream has its own
    sources: Sequence[DataSource]
    load: Callable[[], list[LabelledStream]]
    cell_count: float  # the approximate number of values, for time estimates
    has_returns: bool = True  # whether the labels say when a concept returns

    def get_tolerance(self, stream: LabelledStream) -> int:
        return self.tolerance or streams.compute_tolerance(stream)


def _splice_stream(
    seed: int,
    segment_count: int,
    concept_count: int,
    get_segment: Callable[[int, int], pd.DataFrame],
) -> LabelledStream:
    """Join `get_segment(index, concept)` for a random order of concepts, none twice in a row."""
    increments = np.random.default_rng(seed).integers(1, concept_count, segment_count)
    concepts = increments.cumsum() % concept_count
    segments = [get_segment(index, concept) for index, concept in enumerate(concepts.tolist())]
    labels = np.repeat(concepts, [len(segment) for segment in segments])
    return LabelledStream(f"splice{seed}", seed, pd.concat(segments, ignore_index=True), labels)


def _splice_times_of_day() -> list[LabelledStream]:
    """A concept is three hours of the day. A segment is those hours on seven consecutive days."""
    minutes = household.load_household()
    first_midnight = int(np.argmax(minutes.index.normalize() == minutes.index))
    week_count = 12

    def get_segment(first_week: int, index: int, concept: int) -> pd.DataFrame:
        days = 7 * (first_week + index) + np.arange(7)[:, None]
        rows = first_midnight + 1440 * days + 60 * START_HOURS[concept] + np.arange(180)
        return minutes.iloc[rows.ravel()]

    return [
        _splice_stream(
            seed, week_count, len(START_HOURS), partial(get_segment, 2 * week_count * seed)
        )
        for seed in range(8)
    ]


def _splice_plant_units() -> list[LabelledStream]:
    """Time runs on, and every two weeks the eight signals are read from another of four units."""
    plant = phm15.load_plant(PLANT)
    length = 2 * 7 * 96
    units = [
        plant.readings.iloc[:, columns].set_axis(SIGNALS, axis=1)
        for columns in plant.components[:4]
    ]

    def get_segment(index: int, concept: int) -> pd.DataFrame:
        return units[concept].iloc[index * length : (index + 1) * length]

    segment_count = len(plant.readings) // length
    return [_splice_stream(seed, segment_count, len(units), get_segment) for seed in range(6)]


SUITES = {
    "development": Suite(
        "HAPT 1–6",
        "HAPT recordings",
        hapt.TOLERANCE,
        [hapt.SOURCE],
        lambda: hapt.load_hapt(DEVELOPMENT_USERS),
        0.9e6,
    ),
    "held-out": Suite(
        "HAPT 7–30",
        "HAPT recordings",
        hapt.TOLERANCE,
        [hapt.SOURCE],
        lambda: hapt.load_hapt(user for user in hapt.USERS if user not in DEVELOPMENT_USERS),
        3.6e6,
    ),
    "pamap2": Suite(
        "PAMAP2",
        "PAMAP2's wrist sensors",
        pamap2.TOLERANCE,
        list(pamap2_reductions.WRIST_SOURCES.values()),
        pamap2_reductions.load_wrist_streams,
        8e6,
    ),
    "walks": Suite(
        "Walks",
        "the ActRecTut walks",
        actrectut.TOLERANCE,
        actrectut.SOURCES,
        actrectut.load_walks,
        1.5e6,
    ),
    "home": Suite(
        "Home",
        "household power, spliced by time of day",
        300,
        [household.SOURCE],
        _splice_times_of_day,
        0.9e6,
    ),
    "plant": Suite(
        "Plant",
        f"PHM 2015 plant {PLANT}, spliced by unit",
        480,
        [phm15.get_source(PLANT, part) for part in "ac"],
        _splice_plant_units,
        0.9e6,
    ),
    "tssb": Suite(
        "TSSB", "the TSSB benchmark", None, [sources.TSSB], streams.load_tssb, 0.4e6, False
    ),
    "skab": Suite("SKAB", "the SKAB benchmark", None, [sources.SKAB], streams.load_skab, 0.3e6),
    "rtt": Suite("RTT", "the RTT benchmark", None, [sources.RTT], streams.load_rtt, 0.4e6, False),
    "hasc": Suite(
        "HASC", "the HASC benchmark", None, [sources.HASC], streams.load_hasc, 0.1e6, False
    ),
}
DEVELOPMENT_SUITES = [name for name in SUITES if name not in ("held-out", "pamap2")]
REPORTED_SUITES = [name for name in SUITES if name != "development"]  # so that HAPT counts once


@cache
def load_suite_streams(suite: str) -> list[LabelledStream]:
    """Load the streams of one of `SUITES`, once for each process."""
    return SUITES[suite].load()
