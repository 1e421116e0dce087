"""The labelled streams on which the two versions of IKASL are scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from cpslib.datasets import hapt, pamap2, pamap2_reductions, sea
from cpslib.datasets.download import DataSource
from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.datasets.simulated_stream import random_changes, simulate_stream
from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.multi_file import find_files, read_files
from cpslib.drift.ikasl import MIN_WINDOW
from cpslib.drift.scoring import changes_of

DEVELOPMENT_USERS = range(1, 7)  # the HAPT subjects on whom our adaptive rule was designed
PAMAP2_DATASETS = ("pamap2-wrist", "pamap2")
SEA_SEEDS = range(20)
# The paper's drifts on SEA are 7 to 10 iterations apart, and an activity takes "several".
WINDOWS_PER_CONCEPT = 7
MAX_PARTS = 8  # a user's single stream is divided into at most this many, to act as subjects


@dataclass(frozen=True)
class StreamDataset:
    """Streams whose `user` identifies the subject, with the settings that suit them.

    Attributes:
        name: A short name, for headings.
        description: The data, for captions.
        load_streams: Reads or generates the streams.
        sources: The files that it reads.
        tolerance: The rows after a change within which an alarm is correct, by our rule.
        paper_window: The window of the paper's rule: about 1/7 of the median concept, in rows.
        sampling_rate: Rows per second, if known.
        label_names: The name of each label, if the labels have names.
    """

    name: str
    description: str
    load_streams: Callable[[], list[LabelledStream]]
    sources: Sequence[DataSource]
    tolerance: int
    paper_window: int
    sampling_rate: int | None = None
    label_names: dict[int, str] = field(default_factory=dict)

    @cached_property
    def streams(self) -> list[LabelledStream]:
        """The streams, which are loaded once."""
        return self.load_streams()

    @property
    def adaptive_window(self) -> int:
        """The window of our own detectors, a fifth of the tolerance throughout the book."""
        return max(self.tolerance // 5, MIN_WINDOW)


def get_dataset(name: str, label: str | None = None, group: str | None = None) -> StreamDataset:
    """Return the data set `name`, or else read the file or directory at that path.

    Args:
        name: The value of a chapter's `dataset` parameter.
        label: For a path, the column that identifies each row's concept.
        group: For a path, the column that identifies each row's subject.
    """
    if name == "pamap2":
        sources = pamap2.find_sources()
    elif name in _SOURCES:
        sources = _SOURCES[name]
    else:
        files = find_files(Path(name).expanduser().resolve()).values()
        sources = [DataSource(str(file), None) for file in files]
    # Part of the cache key, so that a file that has been edited or replaced is read again.
    versions = tuple((f, f.stat().st_mtime_ns) for s in sources if (f := s.find_local_file()))
    return _build_dataset(name, label, group, tuple(sources), versions)


_SOURCES: dict[str, list[DataSource]] = {
    "pamap2-wrist": list(pamap2_reductions.WRIST_SOURCES.values()),
    "hapt": [hapt.SOURCE],
    "simulated": [],
    "sea": [],
    "sea-with-label": [],
}


@lru_cache(maxsize=2)
def _build_dataset(
    name: str,
    label: str | None,
    group: str | None,
    sources: tuple[DataSource, ...],
    _versions: object,
) -> StreamDataset:
    make_pamap2 = partial(
        StreamDataset,
        "PAMAP2",
        sources=sources,
        tolerance=pamap2.TOLERANCE,
        paper_window=3000,
        sampling_rate=pamap2.SAMPLING_RATE,
        label_names=pamap2.ACTIVITIES,
    )
    match name:
        case "pamap2-wrist":
            description = "the wrist sensor of PAMAP2's subjects 101 to 108"
            return make_pamap2(description, pamap2_reductions.load_wrist_streams)
        case "pamap2":
            return make_pamap2("the full PAMAP2 recordings, as in the paper", _load_pamap2)
        case "hapt":
            return StreamDataset(
                "HAPT",
                "HAPT's subjects 7 to 30",
                partial(hapt.load_hapt, sorted(set(hapt.USERS) - set(DEVELOPMENT_USERS))),
                sources,
                hapt.TOLERANCE,
                paper_window=125,
                sampling_rate=hapt.SAMPLING_RATE,
                label_names=hapt.ACTIVITIES,
            )
        case "simulated":
            description = "eight simulated streams with abrupt changes"
            return StreamDataset("simulated streams", description, _simulate, sources, 500, 240)
        case "sea" | "sea-with-label":
            columns = [*sea.INPUTS, "label"] if name == "sea-with-label" else sea.INPUTS
            load_sea = partial(_generate_sea, columns)
            return StreamDataset("SEA", "simulated SEA streams", load_sea, sources, 10_000, 2000)
    streams = _read_user_streams(Path(name).expanduser(), label, group)
    lengths = [np.diff([0, *changes_of(s.labels), len(s.labels)]) for s in streams]
    median_length = int(np.median(np.concatenate(lengths)))
    return StreamDataset(
        Path(name).name,
        f"your own data, {Path(name).name}",
        lambda: streams,
        sources,
        tolerance=max(median_length // 3, 1),
        paper_window=max(median_length // WINDOWS_PER_CONCEPT, MIN_WINDOW),
    )


def _load_pamap2() -> list[LabelledStream]:
    return [stream for stream in pamap2.load_pamap2() if len(stream.labels)]


def _simulate() -> list[LabelledStream]:
    row_count = 18_000
    column_count = 6
    streams = []
    for seed in range(8):
        changes = random_changes(row_count, column_count, every=1700, seed=seed)
        stream = simulate_stream(row_count, column_count, changes, "mixed", seed=seed)
        streams.append(
            LabelledStream(f"seed{seed}", seed, pd.DataFrame(stream.rows), stream.labels)
        )
    return streams


def _generate_sea(columns: list[str]) -> list[LabelledStream]:
    tables = {seed: sea.generate_sea(seed=seed) for seed in SEA_SEEDS}
    return [
        LabelledStream(f"seed{seed}", seed, table[columns], table.concept.to_numpy())
        for seed, table in tables.items()
    ]


def _read_user_streams(path: Path, label: str | None, group: str | None) -> list[LabelledStream]:
    """Return a stream for each group or file. Rows without a label are dropped."""
    table = read_files(path, ReaderOptions(label=label, group=group))
    if table.labels is None:
        raise ValueError(f"label must name a column of {path.name}; got {label!r}.")
    labels = table.labels.codes.astype(np.int64)
    group_codes = np.zeros(len(labels), int) if table.groups is None else table.groups.codes
    rows = pd.DataFrame(table.values, columns=table.names)
    streams = []
    for code in np.unique(group_codes[labels >= 0]).tolist():
        selected = (group_codes == code) & (labels >= 0)
        streams.append(LabelledStream(f"group{code}", code, rows[selected], labels[selected]))

    change_count = sum(len(changes_of(stream.labels)) for stream in streams)
    if change_count < 2:
        raise ValueError(
            f"The column {label!r} of {path.name} must change value at least 2 times within its "
            f"streams; it changes {change_count} times."
        )
    return split_stream(streams[0]) if len(streams) == 1 else streams


def split_stream(stream: LabelledStream) -> list[LabelledStream]:
    """Divide one stream into consecutive parts, so that each change is in exactly one.

    Neighbouring parts share a whole segment, which gives a detector its usual time to start up.
    """
    bounds = [0, *changes_of(stream.labels), len(stream.labels)]
    change_count = len(bounds) - 2
    part_count = min(change_count, MAX_PARTS)
    first_segments = np.linspace(0, change_count, part_count + 1).round().astype(int)
    parts = []
    for index, (first, last) in enumerate(pairwise(first_segments)):
        span = slice(bounds[first], bounds[last + 1])
        parts.append(
            LabelledStream(f"part{index}", index, stream.rows.iloc[span], stream.labels[span])
        )
    return parts
