"""Decide which rows are held out together, in a table with several machines, batches or files."""

import numpy as np

from cpscli.diagnosis.labelled_data import LabelledData
from cpslib.datasets.table.ordering import LONG_GAP_INTERVALS
from cpslib.datasets.table.segments import compute_sampling_interval
from cpslib.faults.splits import UNLABELLED

MAX_MACHINE_GROUPS = 12  # more consecutive groups may be batches of one machine


def assign_holdout_units(data: LabelledData) -> np.ndarray | None:
    """Return each row's unit index, or None if the table is to be split into blocks of time."""
    table = data.table
    if table.groups is None:
        return None
    if table.files is None or data.group_noun == "group":
        return _merge_groups(data.y, table.groups.codes, np.argsort(table.file_positions))
    files = table.files.codes.astype(int)
    labelled_file_count = len(np.unique(files[data.y != UNLABELLED]))
    return _merge_files(data, files) if labelled_file_count > 1 else None


def _merge_files(data: LabelledData, files: np.ndarray) -> np.ndarray:
    """Merge consecutive files if a fault episode continues from one into the next."""
    table = data.table
    interval = compute_sampling_interval(table)
    if interval is None or table.times is None:
        return files
    starts = table.boundaries
    gaps = (table.times[starts] - table.times[starts - 1]) / interval
    is_fault = ~np.isin(data.y[starts], [data.normal, UNLABELLED])
    is_same_class = data.y[starts] == data.y[starts - 1]
    is_continued = is_fault & is_same_class & (gaps > 0) & (gaps <= LONG_GAP_INTERVALS)
    unit_by_file = np.append(0, (~is_continued).cumsum())
    return unit_by_file[files]


def _merge_groups(y: np.ndarray, groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Merge the groups that one episode spans, as it may span many batches.

    `order` lists the rows as they were recorded. If each class is one such episode, the groups are
    machines sorted by class, and are not merged.
    """
    rows = order[y[order] != UNLABELLED]
    labels = y[rows]
    row_groups = groups[rows]
    starts = np.flatnonzero(np.diff(row_groups)) + 1
    group_count = len(np.unique(row_groups))
    if group_count <= MAX_MACHINE_GROUPS or len(starts) + 1 > group_count:  # few, or interleaved
        return groups
    is_majority_class = np.bincount(labels) > len(labels) / 2
    is_new_unit = (labels[starts] != labels[starts - 1]) | is_majority_class[labels[starts]]
    if is_new_unit.sum() < len(np.unique(labels)):
        return groups
    unit_by_group = np.zeros(int(groups.max()) + 1, dtype=int)
    unit_by_group[row_groups[starts]] = is_new_unit.cumsum()
    return unit_by_group[groups]
