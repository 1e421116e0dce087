"""Read a user's labelled files, and prepare them for training."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cpscli.drift.counters import is_counter
from cpslib.datasets.table.cells import ReaderOptions, format_names, normalize_name, resolve_name
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.id_columns import format_group_error
from cpslib.datasets.table.leakage import drop_leaks, find_leaks
from cpslib.datasets.table.multi_file import InputPaths, read_files
from cpslib.datasets.table.ordering import LONG_GAP_INTERVALS
from cpslib.datasets.table.segments import compute_sampling_interval, find_segment_starts
from cpslib.datasets.table.timestamps import format_duration
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.labels import (
    NEGATIVE_LABELS,
    NORMAL_LABELS,
    AmbiguousNormalClassError,
    find_normal_class,
)
from cpslib.faults.splits import UNLABELLED
from cpslib.labeller import Labeller

MAX_COLUMNS = 250
MAX_CLASSES = 30
BLANK_HINT = "If a blank label means no fault, give --blank normal."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledData:
    """A table with labels.

    Attributes:
        normal: The index of the class that means no fault.
        options: The options with which the table was read.
        counters: Columns that are differenced, since later totals lie outside the training range.
    """

    table: Table
    normal: int = 0
    options: ReaderOptions = ReaderOptions()
    counters: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        paths: InputPaths,
        options: ReaderOptions,
        normal: str | None = None,
        blank: str | None = None,
    ) -> LabelledData:
        """Read the files, identify the normal class, and drop columns that leak the label.

        Args:
            paths: Files or directories.
            options: The reader's options. Without `options.label`, every row is normal.
            normal: The name of the normal class, if the user has given it.
            blank: The class of rows with a blank label. By default they stay unlabelled.
        """
        table, options = _read_grouped(paths, replace(options, max_columns=MAX_COLUMNS))
        labels = table.labels
        if labels is None:
            labels = pd.Categorical.from_codes(np.zeros(len(table), int), [normal or "normal"])
        if blank:
            labels = _fill_blank_labels(labels, blank)
        _validate_classes(labels, options.label, normal)
        normal_index = _resolve_normal_class(labels, normal)
        logger.info(f"The class {labels.categories[normal_index]!r:.60} means no fault.")

        table = replace(table, labels=labels)
        if options.columns:
            for name, reason in find_leaks(table, normal_index).items():
                logger.warning(
                    f"Kept as asked, though {name!r:.60} gives the label away: {reason}."
                )
        else:
            table = drop_leaks(table, normal_index)
        columns = zip(table.names, table.values.T, strict=True)
        counters = tuple(name for name, column in columns if _is_unbounded_counter(column))
        if counters:
            logger.info(f"Read by how fast it grows, as a counter: {format_names(counters)}.")
        return cls(table, normal_index, options, counters)

    @cached_property
    def y(self) -> np.ndarray:
        """Each row's class index, or UNLABELLED."""
        assert self.table.labels is not None
        return self.table.labels.codes.astype(int)

    @property
    def classes(self) -> list[str]:
        assert self.table.labels is not None
        return list(self.table.labels.categories)

    @property
    def group_noun(self) -> str:
        """What the table's groups are: "group" or "file"."""
        return "group" if self.options.group or self.table.files is None else "file"

    def drop_columns(self, names: list[str]) -> LabelledData:
        kept_names = [name for name in self.table.names if name not in names]
        values = self.table.values[:, np.isin(self.table.names, kept_names)]
        table = replace(self.table, names=kept_names, values=values)
        return replace(
            self, table=table, counters=tuple(c for c in self.counters if c not in names)
        )

    def format_delay(self, row_count: float) -> str:
        if not row_count:
            return "at once"
        interval = compute_sampling_interval(self.table)
        if isinstance(interval, np.timedelta64):
            return format_duration(interval * row_count)
        return f"{row_count:,g} rows"

    def get_model_inputs(self, model: Labeller, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `X` and `groups` for the ascending `rows`. A group is a contiguous segment."""
        is_start = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, find_segment_starts(self.table))
        segments = np.split(self.table.values[rows], np.flatnonzero(is_start)[1:])
        return np.concatenate([*map(model.difference_counters, segments)]), is_start.cumsum()

    def train_model(
        self,
        classifier: FaultClassifier,
        y: np.ndarray | None = None,
        train_mask: np.ndarray | None = None,
    ) -> Labeller:
        """Fit `classifier` to the class indices `y`, reading only the rows in `train_mask`."""
        y = self.y if y is None else y
        rows = np.arange(len(y)) if train_mask is None else np.flatnonzero(train_mask)
        interval = compute_sampling_interval(self.table)
        model = Labeller(classifier, self.table.names, self.classes, interval, self._find_max_gap())
        model.group = self.options.group
        model.missing = tuple(self.options.missing)
        model.keep_sentinels = self.options.keep_sentinels
        model.counters = self.counters
        X, groups = self.get_model_inputs(model, rows)
        labels = y[rows]
        # A fold without normal rows still needs a reference class.
        normal = self.normal if self.normal in labels else np.bincount(labels[labels >= 0]).argmax()
        classifier.set_params(normal=int(normal))
        classifier.fit(X, np.where(labels == UNLABELLED, np.nan, labels), groups=groups)
        return model

    def _find_max_gap(self) -> np.timedelta64 | float | None:
        """Return the longest time between two rows that does not start a new segment."""
        interval = compute_sampling_interval(self.table)
        if interval is None or self.table.times is None:
            return None
        gaps = np.delete(np.diff(self.table.times), find_segment_starts(self.table)[1:] - 1)
        return np.append(gaps, LONG_GAP_INTERVALS * interval).max()


def _read_grouped(paths: InputPaths, options: ReaderOptions) -> tuple[Table, ReaderOptions]:
    """Read the files, grouped by an ID column if its machines follow one another."""
    table = read_files(paths, options)
    id_column = table.likely_group
    if not id_column:
        return table, options
    options = replace(options, group=id_column)
    table = read_files(paths, options)
    is_interleaved = (abs(np.diff(table.file_positions)) > 1).mean() > 0.5
    if is_interleaved:  # then the column may not identify machines at all
        raise ValueError(format_group_error(id_column))
    logger.info(f"The machines in {id_column!r} are kept apart, as with --group.")
    return table, options


def _fill_blank_labels(labels: pd.Categorical, name: str) -> pd.Categorical:
    spellings = {normalize_name(category): category for category in labels.categories}
    if normalize_name(name) not in spellings:
        labels = labels.add_categories([name])
    return labels.fillna(spellings.get(normalize_name(name), name)).remove_unused_categories()


def _resolve_normal_class(labels: pd.Categorical, normal: str | None) -> int:
    classes = list(labels.categories)
    blank_count = int(labels.isna().sum())
    name = normal and resolve_name(normal, classes, "class")
    try:
        return find_normal_class(classes, labels.value_counts().to_numpy(), name, blank_count)
    except AmbiguousNormalClassError as error:
        message = f"{error.reason} Name the class that means no fault with --normal."
        raise ValueError(f"{message} {BLANK_HINT}" if blank_count else message) from None


def _validate_classes(labels: pd.Categorical, column: str | None, normal: str | None) -> None:
    classes = labels.categories
    subject = f"The label column {column!r}"
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"{subject} has {len(classes):,} classes, and the limit is {MAX_CLASSES}.")
    if not len(classes):
        raise ValueError(f"{subject} has no label.")
    is_named_normal = normal or normalize_name(classes[0]) in (*NORMAL_LABELS, *NEGATIVE_LABELS)
    if len(classes) == 1 and not is_named_normal:
        raise ValueError(
            f"{subject} has a single class, {classes[0]!r:.60}. Blank means unknown. {BLANK_HINT} "
            "If this class means no fault, give it as --normal."
        )


def _is_unbounded_counter(column: np.ndarray) -> bool:
    """Wear that restarts with each part or run is bounded, so its level is a useful input."""
    if not is_counter(column):
        return False
    first_half, second_half = np.array_split(column[~np.isnan(column)], 2)
    return not first_half.min() <= np.median(second_half) <= first_half.max()
