"""Find a table's time columns."""

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import (
    STRING_DTYPE,
    TIME_NAME_PATTERN,
    ReaderOptions,
    format_names,
    normalize_name,
    reject_cells,
    resolve_names,
    sample_cells,
    strip_cells,
)
from cpslib.datasets.table.dates import MICROSECONDS_PER_DAY, DateTimeParts, insert_colons
from cpslib.datasets.table.numbers import infer_decimal_marks, is_numeric_column, parse_numbers
from cpslib.datasets.table.timestamps import (
    CALENDAR_FIELDS,
    TIME_ERROR_HINT,
    TimestampParser,
    infer_numeric_format,
    is_am_pm_column,
)


def find_timestamp_parser(
    cells: pd.DataFrame, options: ReaderOptions, separator: str, earlier: TimestampParser | None
) -> TimestampParser | None:
    """Select the time columns.

    Args:
        cells: The candidate columns. With `options.time`, only the columns that it names.
        options: The reader's options.
        separator: The file's cell delimiter.
        earlier: The parser of the table that this one continues, whose settings are inherited.

    Returns:
        A parser for the time columns, or None if there are none.
    """
    inherited = resolve_names(earlier.columns, list(cells), strict=False) if earlier else []
    if earlier and not options.time and len(inherited) == len(earlier.columns):
        cells = cells[inherited]
        options = replace(options, time=inherited)
    parser = _TimeColumnSearch(cells, options, separator).select_parser()
    if options.time and (not parser or len(parser.columns) < cells.shape[1]):
        raise ValueError(f"No time can be read from {format_names(list(cells))}.")
    if parser and earlier:
        parser = replace(earlier, columns=parser.columns, decimal_mark=parser.decimal_mark)
    if parser and (options.year_first or options.day_first is not None):
        parser.date_order = "ymd" if options.year_first else "dmy" if options.day_first else "mdy"
    return parser


class _TimeColumnSearch:
    """Inspects a sample of the first column, the string columns, and those named like a time."""

    def __init__(self, cells: pd.DataFrame, options: ReaderOptions, separator: str) -> None:
        self.cells = cells
        self.options = options
        self.separator = separator
        self.named = [
            name
            for name in cells
            if options.time or TIME_NAME_PATTERN.fullmatch(normalize_name(name))
        ]
        likely = [*self.named, *cells.columns[:1]]
        names = [name for name in cells if name in likely or cells[name].dtype == STRING_DTYPE]
        samples = {name: strip_cells(sample_cells(cells[name])).dropna() for name in names}
        self.samples = {name: sample for name, sample in samples.items() if len(sample)}
        numeric = [name for name in self.samples if is_numeric_column(self.samples[name].head(50))]
        self.numeric = [name for name in numeric if name in likely]
        textual = [name for name in self.samples if name in self.named or name not in numeric]
        self.parts = {name: DateTimeParts(self.samples[name]) for name in textual}
        self.am_pm = [name for name in textual if is_am_pm_column(self.samples[name])][:1]

    def select_parser(self) -> TimestampParser | None:
        """Return the best candidate whose time is not constant."""
        numeric_parsers = filter(None, map(self._find_numeric_parser, self.numeric))
        parsers = [*self._find_text_parsers(), *self._find_calendar_parsers(), *numeric_parsers]
        if not parsers:
            self._reject_unknown_formats()
        if not self.options.time:
            parsers = [parser for parser in parsers if self._compute_distinct_fraction(parser) > 0]
        return max(parsers, key=self._rank_parser, default=None)

    def _find_text_parsers(self) -> list[TimestampParser]:
        """Return parsers for dates with their times of day, and then for bare times of day."""
        with_date = []
        without_date = []
        for name, parts in self.parts.items():
            if parts.is_time_only.mean() >= 0.5:
                if self.options.time or _is_monotonic(parts.time_of_day):
                    without_date.append(TimestampParser([name, *self.am_pm]))
            elif parts.has_date.mean() >= 0.5:
                time_column = [] if (parts.time_of_day > 0).any() else self._find_time_of_day(name)
                am_pm = self.am_pm if time_column or (parts.time_of_day >= 0).any() else []
                with_date.append(TimestampParser([name, *time_column, *am_pm]))
        return with_date + without_date

    def _find_calendar_parsers(self) -> list[TimestampParser]:
        names = {normalize_name(name): name for name in self.cells}
        columns = [names[field] for field in takewhile(names.__contains__, CALENDAR_FIELDS)]
        return [TimestampParser(columns)] if len(columns) >= 3 else []

    def _rank_parser(self, parser: TimestampParser) -> tuple[bool, bool, bool]:
        is_named = len(parser.columns) > 2 or any(name in self.named for name in parser.columns)
        return self._compute_distinct_fraction(parser) > 0.02, not parser.decimal_mark, is_named

    def _compute_distinct_fraction(self, parser: TimestampParser) -> float:
        """Return the fraction of rows with a new time, or 1 if there are too few rows to tell."""
        sample = sample_cells(self.cells[parser.columns])
        return (len(sample.drop_duplicates()) - 1) / len(sample) if len(sample) > 10 else 1

    def _find_time_of_day(self, date_column: str) -> list[str]:
        get_index = self.cells.columns.get_loc
        for name, sample in self.samples.items():
            is_named = name in self.named
            if name == date_column or is_named and sample.str.len().max() < 4:
                continue
            parts = DateTimeParts(insert_colons(sample)) if is_named else self.parts.get(name)
            if parts and parts.is_time_only.mean() > 0.9:
                is_adjacent = abs(get_index(name) - get_index(date_column)) == 1
                unwrapped = np.unwrap(parts.time_of_day, period=MICROSECONDS_PER_DAY)
                if is_named or is_adjacent or _is_monotonic(unwrapped):
                    return [name]
        return []

    def _find_numeric_parser(self, name: str) -> TimestampParser | None:
        """Accept a column with two of: a time's name, monotonic values, an epoch's magnitude."""
        # Unless the column was requested, an invalid cell is reported when it is read as a signal.
        with suppress(*(() if self.options.time else (ValueError,))):
            cells = self.cells[name].head(5000)
            is_named = name in self.named
            mark = infer_decimal_marks({name: cells}, self.separator, self.options.decimal)[name]
            values = parse_numbers(cells, mark, self.options.missing)
            # "T" may be a temperature, and an unnamed column a total. Neither has even increments.
            tolerance = 0.01 if not is_named else 0.5 if len(name) < 3 else 0
            is_monotonic = _is_monotonic(values[~np.isnan(values)], tolerance)
            evidence = [is_named, is_monotonic, infer_numeric_format(name, values) != "plain"]
            if self.options.time or sum(evidence) > 1 and name not in self.options.columns:
                return TimestampParser([name], "," if "," in mark else ".")
        return None

    def _reject_unknown_formats(self) -> None:
        """Raise for unparsable times: ignoring them would leave the row order unchecked."""
        for name, parts in self.parts.items():
            sample = self.samples[name]
            is_timelike = (
                sample.str.contains(r"\d") if name in self.named else parts.time_of_day >= 0
            )
            if is_timelike.all() and name not in self.numeric and not parts.is_time_only.all():
                reason = f"is not a time in a known format. {TIME_ERROR_HINT}"
                reject_cells(sample.head(1), np.array([True]), reason)


def _is_monotonic(times: np.ndarray, tolerance: float = 0) -> bool:
    """Return whether 90% of the increments share a sign, or are equal within `tolerance`."""
    deltas = np.diff(times)
    nonzero = deltas[deltas != 0]
    if len(nonzero) < 10:
        return not tolerance and abs(np.sign(deltas).sum()) == len(deltas)
    median = np.median(nonzero)
    is_regular = (
        abs(deltas - median) < tolerance * abs(median) if tolerance else nonzero * median > 0
    )
    return bool(is_regular.mean() > 0.9)
