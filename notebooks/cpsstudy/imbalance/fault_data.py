"""The data that a fault chapter runs on: a plant, a benchmark, or the user's own files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cpslib.datasets.download import DataSource
from cpslib.datasets.plant import FAULT_CODES
from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.leakage import drop_leaks
from cpslib.datasets.table.multi_file import find_files, read_files
from cpslib.datasets.table.segments import find_segment_starts
from cpslib.faults.labels import AmbiguousNormalClassError, find_normal_class
from cpslib.faults.splits import DAY, FOLDS, PROTOCOLS, UNLABELLED, WEEK, Split, make_split
from cpslib.formatting import join_words
from cpsstudy.data import runs, sources
from cpsstudy.data.runs import LabelledRuns
from cpsstudy.imbalance import plants
lazy from cpslib.faults.blocks import make_folds

PLANT_CLASSES = ["normal", *(f"fault {code}" for code in FAULT_CODES)]
MIN_BOOTSTRAP_BLOCKS = 20  # a run longer than this fraction of the data is divided into blocks
MAX_CLASSES = 30


class Benchmark(NamedTuple):
    name: str
    description: str
    source: DataSource
    load: Callable[[], LabelledRuns]
    fold_count: int
    row_count: int


BENCHMARKS = {
    "skab": Benchmark(
        "SKAB", "the SKAB pump rig", sources.SKAB, runs.load_skab, runs.SKAB_FOLDS, 46_806
    ),
    "hydraulic": Benchmark(
        "the hydraulic rig",
        "the UCI hydraulic rig",
        sources.HYDRAULIC,
        runs.load_hydraulic,
        3,
        13_230,
    ),
    "tep": Benchmark(
        "TEP", "the simulated Tennessee Eastman plant", sources.TEP, runs.load_tep, 1, 31_700
    ),
}


@dataclass(frozen=True, eq=False)
class UserRuns(LabelledRuns):
    dropped_columns: Sequence[str]  # those that leak the label


@dataclass(frozen=True, eq=False)
class FaultDataset:
    """Readings in time order. Each other array has a value for each row.

    `y` indexes `classes`, where 0 is normal. The bootstrap resamples whole `blocks`. A plant is one
    run, and is held out by weeks. For other data, `folds` gives the fold that tests each row.
    """

    X: np.ndarray
    y: np.ndarray
    classes: Sequence[str]
    blocks: np.ndarray
    runs: np.ndarray
    folds: np.ndarray | None = None
    components: list[list[int]] | None = None

    @classmethod
    def from_runs(cls, data: LabelledRuns) -> FaultDataset:
        within_run = pd.Series(data.runs).groupby(data.runs).cumcount().to_numpy()
        blocks = np.cumsum(within_run % -(-len(within_run) // MIN_BOOTSTRAP_BLOCKS) == 0) - 1
        X = data.readings.to_numpy(np.float32)
        return cls(X, data.labels, data.classes, blocks, data.runs, data.test_fold)

    def make_split(self, protocol: str, step: int, context: int, fold: int, seed: int) -> Split:
        """Return a split with a gap of `context` rows, or no gap if whole runs are held out."""
        gap = None
        if self.folds is not None:
            gap = context if np.diff(self.folds)[np.diff(self.runs) == 0].any() else 0
        options = {"step": step, "context": context, "fold": fold, "seed": seed}
        return make_split(protocol, self.y, folds=self.folds, gap=gap, **options)

    def separate_runs(self, split: Split, step: int, context: int) -> tuple[FaultDataset, Split]:
        """Return the data and the split, padded so that no window spans two runs.

        Each run is preceded by unlabelled copies of its first row, `context` rows or more.
        """
        if self.runs[0] == self.runs[-1]:
            return self, split
        starts = np.diff(self.runs, prepend=-1) != 0
        copies = 1 + starts * step * -(-context // step)
        source = np.repeat(np.arange(len(copies)), copies)
        new_index = copies.cumsum() - 1
        is_padding = np.isin(np.arange(len(source)), new_index, invert=True)
        X = self.X[source]
        # A model fills a gap with the reading before it, which must not be another run's.
        medians = pd.DataFrame(self.X[split.readable]).median().to_numpy(X.dtype)
        X[is_padding] = np.where(np.isnan(X[is_padding]), medians, X[is_padding])
        y = np.where(is_padding, UNLABELLED, self.y[source])
        padded = replace(self, X=X, y=y, blocks=self.blocks[source], runs=self.runs[source])
        ends = new_index[split.train], new_index[split.validation], new_index[split.test]
        labelled = split.labelled[source] & ~is_padding
        return padded, Split(*ends, labelled, split.readable[source])


@dataclass(frozen=True)
class FaultData:
    """A chapter's parameters of the same names. A `dataset` overrides the `plant`."""

    plant: int | str = 1
    dataset: str | None = None
    label: str | None = None
    group: str | None = None

    @property
    def name(self) -> str:
        if not self.dataset:
            return plants.get_plant_name(self.plant)
        return self._benchmark.name if self._benchmark else Path(self.dataset).name

    @property
    def title(self) -> str:
        """The name as a heading has it."""
        if self.dataset and not self._benchmark:
            return self.name
        name = self.name.removeprefix("the ")
        return name[0].upper() + name[1:]

    @property
    def held_out(self) -> str:
        """What the protocol `weeks` tests on."""
        return "held-out " + ("runs" if self._benchmark else "data" if self.dataset else "weeks")

    @property
    def description(self) -> str:
        if not self.dataset:
            return plants.describe_plant(self.plant)
        if self._benchmark:
            return self._benchmark.description
        leaks = self._load_user_runs().dropped_columns
        suffix = f", without the columns that leak the label: {join_words(leaks)}" if leaks else ""
        return f"your own file {self.name}{suffix}"

    @property
    def folds(self) -> int:
        if not self.dataset:
            return FOLDS
        return (
            self._benchmark.fold_count
            if self._benchmark
            else int(self._load_user_runs().test_fold.max()) + 1
        )

    @property
    def split_names(self) -> dict[str, str]:
        """The protocols that suit this data, and what the book calls them."""
        names = ["Authors' split", "Random split", self.held_out.capitalize(), "Forward in time"]
        names.append("Last tenth")
        return dict(zip(PROTOCOLS, names[:3] if self.dataset else names, strict=False))

    def sources(self) -> list[DataSource]:
        if not self.dataset:
            return plants.get_sources(self.plant)
        if self._benchmark:
            return [self._benchmark.source]
        files = find_files(Path(self.dataset).expanduser().resolve()).values()
        return [DataSource(str(file), None) for file in files]

    def get_row_count(self, effort: str) -> int | None:
        """The data's length, where that is known without a download."""
        if not self.dataset:
            return plants.get_row_count(self.plant, effort)
        return self._benchmark.row_count if self._benchmark else len(self._load_user_runs().labels)

    def load(self, effort: str) -> FaultDataset:
        if self.dataset:
            return FaultDataset.from_runs(
                self._benchmark.load() if self._benchmark else self._load_user_runs()
            )
        plant = plants.load_plant(self.plant, effort)
        X = plant.readings.to_numpy()
        y = plant.labels
        weeks = np.arange(len(y)) // WEEK
        return FaultDataset(
            X, y, PLANT_CLASSES, weeks, np.zeros_like(y), components=plant.components
        )

    @property
    def _benchmark(self) -> Benchmark | None:
        return BENCHMARKS.get(self.dataset or "")

    def _load_user_runs(self) -> UserRuns:
        checksums = tuple(source.verify_checksum(source.fetch_file()) for source in self.sources())
        return _read_user_runs(
            Path(str(self.dataset)).expanduser(), self.label, self.group, checksums
        )


@lru_cache(maxsize=1)
def _read_user_runs(
    path: Path, label: str | None, group: str | None, _checksums: tuple[str, ...]
) -> UserRuns:
    """Read a user's table, and assign whole groups, files or blocks of time to the folds."""
    raw_table = read_files(path, ReaderOptions(label=label, group=group))
    assert raw_table.labels is not None
    classes = list(raw_table.labels.categories)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(
            f"The label column {label!r} must have 2 to {MAX_CLASSES} classes; "
            f"it has {len(classes):,}."
        )
    counts = np.bincount(raw_table.labels.codes + 1, minlength=len(classes) + 1)  # unlabelled first
    try:
        normal_index = find_normal_class(classes, counts[1:], unlabelled_count=int(counts[0]))
    except AmbiguousNormalClassError as error:
        raise ValueError(f"{error.reason} In {label!r}, label the normal rows 'normal'.") from None
    classes.insert(0, classes.pop(normal_index))
    labels = raw_table.labels.reorder_categories(classes).codes.astype(np.int64)
    table = drop_leaks(raw_table, normal_index)
    has_groups = table.groups is not None and len(table.groups.unique()) > 1
    groups = table.groups.codes if table.groups is not None and has_groups else None
    return UserRuns(
        pd.DataFrame(table.values, columns=table.names),
        labels,
        runs=np.searchsorted(find_segment_starts(table), np.arange(len(table)), side="right") - 1,
        test_fold=make_folds(labels, DAY, groups).folds,
        classes=list(map(str, classes)),
        dropped_columns=[name for name in raw_table.names if name not in table.names],
    )
