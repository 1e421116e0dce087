"""`cpslib predict`: label files, or each row of a pipe as it arrives, with a saved model."""

import sys
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpscli.io.messages import MessageLog, log_info, track_progress
from cpscli.io.output import escape_csv_formula, write_csv_rows
from cpscli.io.stdin_reader import StdinReader
from cpslib.datasets.table.cells import ReaderOptions, format_count, format_names
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.multi_file import concatenate_tables, read_files
from cpslib.datasets.table.segments import compute_sampling_interval, find_segment_starts
from cpslib.datasets.table.timestamps import format_duration, format_timestamps
from cpslib.labeller import BLANK_CODE, UNKNOWN_CODE, Labeller, load_model

VALIDATION_ROW_COUNT = 100  # a pipe's ranges and sampling interval are validated on its first rows
MAX_INTERVAL_RATIO = 1.5  # between the sampling intervals of the input and of the training data
BATCH_ROWS = 50_000


def run_predict(
    model_path: Path, files: list[Path], options: ReaderOptions, probabilities: bool, force: bool
) -> None:
    """Run the command. With `force`, rows are labelled without validating ranges or intervals."""
    model = load_model(model_path)
    options = replace(
        options,
        missing=[*model.missing, *options.missing],
        keep_sentinels=model.keep_sentinels or options.keep_sentinels,
        columns=model.names,
        likely_group=model.group,
    )
    writer = _LabelWriter(model, probabilities)
    with MessageLog() as log:
        if files == [Path("-")]:
            _label_pipe(model, StdinReader(sys.stdin.fileno(), options), writer, force, log)
        else:
            _label_table(model, read_files(files, options), writer, force, log)
    log_info(writer.describe_counts())


def _label_table(
    model: Labeller, table: Table, writer: _LabelWriter, force: bool, log: MessageLog
) -> None:
    is_empty = np.isnan(table.values).all(axis=0)
    if is_empty.all():
        raise ValueError("The model's columns hold no reading.")
    # A model of format 1 has no padding row, and splits a file at the gaps that are long for it.
    starts = [0, *table.boundaries] if model.padding_row is None else find_segment_starts(table)
    runs = [table.take(slice(start, stop)) for start, stop in pairwise([*starts, len(table)])]
    if not force:
        for validated in [table] if table.files is None else runs:
            _validate_rows(model, validated)
    log.print_pending()
    for column in np.flatnonzero(is_empty):
        log_info(f"The column {table.names[column]!r} holds no reading.")
    _warn_if_out_of_range(model, table)

    batches = [(run, start) for run in runs for start in range(0, len(run), BATCH_ROWS)]
    results = []
    for run, start in track_progress(batches, len(batches), "batch"):
        if start == 0:
            stream = model.stream()
        batch = run.take(slice(start, start + BATCH_ROWS))
        results.append(stream.update_arrays(batch.values, batch.times))
    codes, probabilities = map(np.concatenate, zip(*results, strict=True))
    # The reader has sorted the rows by group. They are printed in the order of the file.
    order = np.argsort(table.file_positions) if _has_group_column(table) else np.arange(len(table))
    for rows in np.split(order, range(BATCH_ROWS, len(order), BATCH_ROWS)):
        writer.write_rows(table.take(rows), codes[rows], probabilities[rows])


def _label_pipe(
    model: Labeller, reader: StdinReader, writer: _LabelWriter, force: bool, log: MessageLog
) -> None:
    stream = model.stream()
    first_batches = []
    is_validated = force
    for table in reader:
        if not is_validated:
            first_batches.append(table)
            if sum(map(len, first_batches)) >= VALIDATION_ROW_COUNT:
                _validate_batches(model, first_batches)
                is_validated = True
        log.print_pending()
        groups = None if table.groups is None else np.asarray(table.groups)
        writer.write_rows(table, *stream.update_arrays(table.values, table.times, groups))
    if first_batches and not is_validated:
        _validate_batches(model, first_batches)


def _validate_batches(model: Labeller, batches: list[Table]) -> None:
    table = concatenate_tables(batches)
    if table.groups is not None:
        table = table.take(table.groups.argsort(kind="stable"))
    _validate_rows(model, table)
    _warn_if_out_of_range(model, table)


def _validate_rows(model: Labeller, table: Table) -> None:
    """Refuse rows whose units or sampling interval differ from those of the training data."""
    prefix = "" if table.files is None else f"{table.files[0]}: "
    try:
        model.check_ranges(table.values)
    except ValueError as error:
        raise ValueError(f"{prefix}{error} --force labels the rows all the same.") from None
    interval: Any = compute_sampling_interval(table)
    training_interval: Any = model.step
    if not interval or not training_interval or type(interval) is not type(training_interval):
        return
    if 1 / MAX_INTERVAL_RATIO < interval / training_interval < MAX_INTERVAL_RATIO:
        return
    message = (
        f"{prefix}These rows are {format_duration(interval)} apart, and the model learned from "
        f"rows {format_duration(training_interval)} apart."
    )
    if model.padding_row is None:
        raise ValueError(f"{message} Resample them, or give --force to label them all the same.")
    log_info(f"{message} Its labels may be wrong.")  # a model of format 1 only warns


def _warn_if_out_of_range(model: Labeller, table: Table) -> None:
    """Explain why rows that were not refused may all be labelled unknown."""
    detector = model.classifier.novelty_detector_
    if detector is None:
        return
    values = model.difference_counters(table.values)
    is_outside = (np.fmin.reduce(values) > detector.high) | (np.fmax.reduce(values) < detector.low)
    if names := [model.names[column] for column in np.flatnonzero(is_outside)]:
        log_info(
            f"All readings of {format_names(names)} lie outside the range of training. The units "
            "or the machine's state have changed."
        )


def _has_group_column(table: Table) -> bool:
    """Return whether the groups come from a column, and are not simply the files."""
    if table.groups is None:
        return False
    return table.files is None or not table.groups.categories.equals(table.files.categories)


class _LabelWriter:
    """Prints labelled rows as CSV, with a header before the first, and counts their labels."""

    def __init__(self, model: Labeller, include_probabilities: bool) -> None:
        self.model = model
        self.include_probabilities = include_probabilities
        names = [escape_csv_formula(name or "") for name in model.stream().label_names]
        self.label_names = np.array(names, dtype=object)
        self.label_counts: Counter[str] = Counter()

    def write_rows(self, table: Table, codes: np.ndarray, probabilities: np.ndarray) -> None:
        columns: dict[str, Any] = {"row": table.rows.tolist()}
        if table.times is not None:
            columns = {"time": format_timestamps(table.times)}
        if _has_group_column(table):
            columns["group"] = _escape_categories(table.groups)
        columns["label"] = self.label_names[codes]
        if self.include_probabilities:
            cells = probabilities.astype(float).round(4).astype(object)
            cells[np.isnan(probabilities)] = None
            for name, column in zip(self.model.classes, cells.T, strict=True):
                columns[escape_csv_formula(f"p({name})")] = column
        if table.files is not None:
            columns["file"] = _escape_categories(table.files)
        if not self.label_counts:
            write_csv_rows([columns])
        write_csv_rows(zip(*columns.values(), strict=True))
        self.label_counts.update(columns["label"])

    def describe_counts(self) -> str:
        unknown_name = self.label_names[UNKNOWN_CODE]
        blank_count = self.label_counts[self.label_names[BLANK_CODE]]
        labelled_rows = format_count(self.label_counts.total() - blank_count, "row")
        text = f"Labelled {labelled_rows} with {self.model.classifier.method}."
        if unknown_count := self.label_counts[unknown_name]:
            text += f" It called {unknown_count:,} of them {unknown_name!r}."
        if blank_count:
            text += f" {format_count(blank_count, 'more row')} had no reading, and got no label."
        return text


def _escape_categories(names: pd.Categorical) -> np.ndarray:
    escaped = np.array([escape_csv_formula(name) for name in names.categories], dtype=object)
    return escaped[names.codes]
