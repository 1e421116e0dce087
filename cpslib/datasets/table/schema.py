"""Assign each column a role (time, signal, label, group or unused) and convert it accordingly."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import (
    MISSING_LABEL_TOKENS,
    SAMPLE_SIZE,
    STRING_DTYPE,
    ReaderOptions,
    format_names,
    parse_categories,
    reject_cells,
    resolve_name,
    resolve_names,
    strip_cells,
)
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.id_columns import (
    count_interleaved_machines,
    find_id_column,
    format_group_error,
)
from cpslib.datasets.table.long_format import LongFormatPivot, detect_long_format
from cpslib.datasets.table.messages import logger
from cpslib.datasets.table.numbers import (
    PROVEN_MARKS,
    has_new_evidence,
    infer_decimal_marks,
    is_numeric_column,
    parse_numbers,
)
from cpslib.datasets.table.sentinels import SentinelFilter
from cpslib.datasets.table.time_columns import find_timestamp_parser
from cpslib.datasets.table.timestamps import TimestampParser


class Schema:
    """Converts cells to a `Table`, whole or batch by batch. The first batch assigns the roles.

    Args:
        names: The file's column names.
        options: The reader's options.
        separator: The file's cell delimiter.
        earlier: The timestamp parser of the data that these rows continue.
    """

    def __init__(
        self,
        names: list[str],
        options: ReaderOptions,
        separator: str,
        earlier: TimestampParser | None,
    ) -> None:
        if options.decimal not in (None, *PROVEN_MARKS):
            raise ValueError(f"`decimal` must be '.' or ','; got {options.decimal!r}.")
        self.header = names
        self.user_options = options
        self.options = _resolve_options(options, names)
        self.separator = separator
        self.earlier = earlier
        self.timestamp_parser: TimestampParser | None = None
        self.pivot: LongFormatPivot | None = None
        self.id_column: str | None = None
        self.index_column: str | None = None
        self.signals: dict[str, SentinelFilter] = {}
        self.decimal_marks = dict(options.known_decimal_marks)
        self.text_cells: dict[str, pd.Series] = {}  # a sample of each text column
        self.row_count = 0
        # Up to two of the columns may hold the date and the time of day.
        self._validate_width(len(self.options.columns or self._select_unassigned(names)) - 2)

    def convert(self, cells: pd.DataFrame, is_last: bool = True) -> Table:
        """Convert the next batch.

        Args:
            cells: One row per data line, indexed by line number.
            is_last: Whether the data ends here. Until then, an unused column may become a signal.

        Returns:
            The rows in file order.
        """
        if is_first := not self.signals:
            self._detect_time(cells)
        times = self.timestamp_parser.parse_times(cells) if self.timestamp_parser else None
        if is_first:
            self._detect_interleaving(cells, times)
        if self.pivot and times is not None:
            cells, times = self.pivot.pivot_cells(cells, times, is_last)
            cells = cells.reindex(columns=list(dict.fromkeys([*cells, *self.signals])))
            self.options = _resolve_options(self.user_options, list(cells))
        self._detect_signals(cells, is_last)
        table = self._build_table(cells, times)
        self._reject_unidentified_machines(table, cells, times)
        return table

    def _select_unassigned(self, names: list[str]) -> list[str]:
        time_columns = self.timestamp_parser.columns if self.timestamp_parser else []
        assigned = {self.options.label, self.options.group, *self.options.ignore, *time_columns}
        return [name for name in names if name not in assigned]

    def _detect_time(self, cells: pd.DataFrame) -> None:
        if cells.empty:
            raise ValueError("The file has a header and no rows.")
        names = resolve_names(self.user_options.time, self.header)
        candidates = cells[names or self._select_unassigned(self.header)]
        parser = find_timestamp_parser(candidates, self.options, self.separator, self.earlier)
        self.timestamp_parser = parser
        if parser:
            logger.info("The time is in %s.", format_names(parser.columns))
        else:
            logger.info("Found no time column, so rows are counted from 0 in file order.")

    def _detect_interleaving(self, cells: pd.DataFrame, times: np.ndarray | None) -> None:
        """Detect long format, and a column that identifies machines."""
        options = self.options
        candidates = cells[self._select_unassigned(self.header)]
        keys = self._build_keys(cells, times)
        self.pivot = detect_long_format(candidates, keys, options) if times is not None else None
        if self.pivot:
            tags = cells[self.pivot.tag_column]
            logger.info("Each %r became a column of its %r.", tags.name, self.pivot.value_column)
            is_first_tag = (tags == tags.iloc[0]).to_numpy(bool, na_value=False)
            candidates = candidates[is_first_tag]
            keys = keys[is_first_tag]
        if options.group:
            return
        if name := find_id_column(candidates.drop(columns=options.columns, errors="ignore"), keys):
            if self.pivot or not options.label and cells[name].head(20).nunique() > 1:
                raise ValueError(format_group_error(name))
            self.id_column = name
            logger.warning("%s", format_group_error(name))

    def _build_keys(self, cells: pd.DataFrame, times: np.ndarray | None) -> pd.DataFrame:
        keys = pd.DataFrame({} if times is None else {"time": times}, cells.index)
        return keys.assign(group=cells[self.options.group]) if self.options.group else keys

    def _detect_signals(self, cells: pd.DataFrame, is_last: bool) -> None:
        """Add the columns that hold numbers for the first time, and infer their decimal marks."""
        requested = resolve_names(self.user_options.columns, list(cells))
        unassigned = self._select_unassigned(list(cells))
        new = [name for name in requested or unassigned if name in unassigned]
        new = [name for name in new if name not in self.signals and name != self.index_column]
        numeric = new if requested else self._select_numeric(cells, new, is_last)
        may_have_index = not requested and len(numeric) > 1 and "column 1" in numeric
        if may_have_index and _is_row_index(cells["column 1"]):
            numeric.remove("column 1")
            self.index_column = "column 1"
        self._validate_width(len(self.signals) + len(numeric))
        self.signals |= {name: SentinelFilter(name) for name in numeric}
        if not self.signals:
            raise ValueError(
                f"No column of numbers is left to read among {format_names(self.header)}."
            )
        marks = self.decimal_marks
        unproven = [name for name in self.signals if marks.get(name) not in PROVEN_MARKS]
        if numeric or any(has_new_evidence(cells[name], marks[name]) for name in unproven):
            columns = {name: cells[name] for name in (*numeric, *unproven)}
            marks |= infer_decimal_marks(columns, self.separator, self.options.decimal, marks)

    def _select_numeric(self, cells: pd.DataFrame, names: list[str], is_last: bool) -> list[str]:
        """A stream's column is reconsidered with each batch: it may start with status words."""
        numeric = []
        textual = []
        empty = []
        for name in names:
            column = cells[name]
            if is_known_text := name in self.text_cells:
                if not column.astype(STRING_DTYPE).str.match(r"\W*\d").any():
                    continue
                column = pd.concat([self.text_cells[name], column.astype(STRING_DTYPE)])
            if is_numeric_column(column, self.options.missing):
                numeric.append(name)
            elif is_known_text or strip_cells(column).count():
                self.text_cells[name] = column.tail(SAMPLE_SIZE)
                textual += [] if is_known_text else [name]
            elif is_last and "column " not in name:
                empty.append(name)
        for kind, excluded in {"text": textual, "empty": empty}.items():
            if excluded:
                logger.warning("Left out as %s: %s.", kind, format_names(excluded))
        return numeric

    def _validate_width(self, width: int) -> None:
        if width > self.options.max_columns:
            raise ValueError(
                f"The file has {max(width, len(self.header)):,} columns, and the limit is "
                f"{self.options.max_columns:,}. Choose some with `columns`."
            )

    def _build_table(self, cells: pd.DataFrame, times: np.ndarray | None) -> Table:
        options = self.options
        groups = parse_categories(cells[options.group], [""]) if options.group else None
        group_order = np.s_[:] if groups is None else np.argsort(groups.codes, kind="stable")
        values = np.empty((len(cells), len(self.signals)), order="F")
        for column, (name, sentinel_filter) in zip(values.T, self.signals.items(), strict=True):
            column[:] = parse_numbers(cells[name], self.decimal_marks[name], options.missing)
            if not options.keep_sentinels:
                sentinel_filter.mask_sentinels(column, group_order)
        rows = np.arange(self.row_count, self.row_count + len(cells))
        self.row_count += len(cells)
        missing_labels = [*MISSING_LABEL_TOKENS, *options.missing]
        table = Table(
            names=list(self.signals),
            values=values,
            file_positions=rows,
            times=times,
            labels=parse_categories(cells[options.label], missing_labels)
            if options.label
            else None,
            groups=groups,
            timestamp_parser=self.timestamp_parser,
            header=list(dict.fromkeys([*self.header, *cells])),
            likely_group=self.id_column,
            is_long_format=bool(self.pivot),
            decimal_marks=dict(self.decimal_marks),
        )
        # An empty row is kept as a row of NaN, unless it also lacks its time or its group.
        keys = [key for key in (rows, times, groups) if key is not None]
        if not (lacks_key := np.any(list(map(pd.isna, keys)), axis=0)).any():
            return table
        is_empty = np.isnan(values).all(axis=1)
        if groups is not None:
            reject_cells(cells[options.group], groups.isna() & ~is_empty, "names no group.")
        return table.take(~(lacks_key & is_empty))

    def _reject_unidentified_machines(
        self, table: Table, cells: pd.DataFrame, times: np.ndarray | None
    ) -> None:
        if self.id_column or (count := count_interleaved_machines(table)) == 1:
            return
        # Ignoring the ID column declares that the rows are of one machine.
        ignored = list(self.options.ignore)
        if find_id_column(cells[ignored + table.names], self._build_keys(cells, times)) in ignored:
            return
        assert self.timestamp_parser
        raise ValueError(
            f"Each time has {count} rows with different readings, as if from {count} machines. "
            "Name a column that tells them apart in `group`, or split the file. If they are of one "
            f"machine, give `ignore={self.timestamp_parser.columns!r}` to read them in file order."
        )


def _resolve_options(options: ReaderOptions, names: list[str]) -> ReaderOptions:
    """Return `options` with column names spelled as in the file, omitting those that it lacks."""
    resolve_present = partial(resolve_names, names=names, strict=False)
    ignore = resolve_present(options.ignore)
    columns = resolve_present(options.columns)
    label = min(resolve_present([options.label or ""]), default=None)
    likely_group = min(
        set(resolve_present([options.likely_group or ""])) - set(ignore), default=None
    )
    group = resolve_name(options.group, names, "group column") if options.group else likely_group
    assigned = [*columns, *resolve_present(options.time), label, group]
    if repeated := [name for name in (label, group) if name and assigned.count(name) > 1]:
        raise ValueError(f"The label or group {repeated[0]!r} cannot have a second role.")
    return replace(options, columns=columns, ignore=ignore, label=label, group=group)


def _is_row_index(cells: pd.Series) -> bool:
    """Return whether `cells` count the rows, as the unnamed first column of pandas and R does."""
    numbers = pd.to_numeric(cells.head(SAMPLE_SIZE).astype(STRING_DTYPE), errors="coerce")
    increments = numbers.diff().dropna()
    return len(increments) > 0 and bool((increments.abs() == 1).mean() > 0.9)
