"""Parse and format timestamps.

Times are datetime64 if there is a date, timedelta64 for a bare time of day, and otherwise floats.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import remainder

import numpy as np
import pandas as pd
import pyarrow as pa

from cpslib.datasets.table.cells import STRING_DTYPE, normalize_name, reject_cells, strip_cells
from cpslib.datasets.table.dates import (
    DATE_ORDERS,
    MICROSECONDS_PER_DAY,
    MICROSECONDS_PER_HOUR,
    DateTimeParts,
    insert_colons,
)
from cpslib.datasets.table.messages import logger
from cpslib.datasets.table.numbers import parse_numbers

CALENDAR_FIELDS = ("year", "month", "day", "hour", "minute", "second")
TIME_ERROR_HINT = "Correct it, name another column in `time`, or exclude this one with `ignore`."
# Numeric time formats: the units per day, and the epoch in days since 1970.
_EPOCH_FORMATS = {
    "Unix s": (86400.0, 0),
    "Unix ms": (86400e3, 0),
    "Unix us": (86400e6, 0),
    "Unix ns": (86400e9, 0),
    "spreadsheet": (1.0, -25569),
}
_LEADING_FIELD = {"dmy": "day", "mdy": "month", "ymd": "year"}
_ORDER_ARGUMENT = {
    "dmy": "`day_first=True`",
    "mdy": "`day_first=False`",
    "ymd": "`year_first=True`",
}
_ELAPSED_NAME_PATTERN = re.compile(
    r"up[ _]?time|run[ _]?time|elapsed|millis$|micros$|boot|tick|count"
)


class AmbiguousDateError(ValueError):
    """The dates fit several field orders. Later rows may resolve that."""


@dataclass
class TimestampParser:
    """Parses a table's time columns. The first batch sets the fields that are None.

    Attributes:
        columns: The names of the time columns.
        decimal_mark: The decimal mark of a numeric time column, or "" for text.
        numeric_format: The result of `infer_numeric_format`, for a numeric time column.
        date_order: One of DATE_ORDERS.
        utc_offset: The offset to which all times are converted, in microseconds.
        last_time: The latest time in microseconds, if there are no dates.
    """

    columns: list[str]
    decimal_mark: str = ""
    numeric_format: str | None = None
    date_order: str | None = None
    utc_offset: int | None = None
    last_time: int | None = None

    def parse_times(self, cells: pd.DataFrame) -> np.ndarray:
        """Return the time of each row of `cells`, with NaT or NaN where it is blank."""
        columns = [cells[name] for name in self.columns]
        first = columns[0]
        if self.decimal_mark:
            values = parse_numbers(first, self.decimal_mark)
            self.numeric_format = self.numeric_format or infer_numeric_format(first.name, values)
            return _convert_numeric_times(values, self.numeric_format)
        if tuple(map(normalize_name, self.columns[:3])) == CALENDAR_FIELDS[:3]:
            return _parse_calendar_columns(columns)
        if len(columns) > 1 and is_am_pm_column(columns[-1]):
            am_pm = columns.pop().fillna("")
            columns[-1] = (columns[-1] + " " + am_pm).rename(columns[-1].name)
        date_parts = time_parts = DateTimeParts(columns[0])
        if len(columns) == 2:
            time_parts = DateTimeParts(insert_colons(columns[1]))
        elif date_parts.has_date.any() or date_parts.is_blank.all() and self.last_time is None:
            return self._combine_parts(first, date_parts, time_parts)
        reject_cells(
            columns[-1], ~time_parts.lacks_date, f"is not a time of day. {TIME_ERROR_HINT}"
        )
        if len(columns) == 2:
            return self._combine_parts(first, date_parts, time_parts)
        return self._unwrap_times_of_day(time_parts)

    def _unwrap_times_of_day(self, parts: DateTimeParts) -> np.ndarray:
        """Return times of day as durations that keep increasing past midnight."""
        times = np.full(len(parts.codes), "NaT", "timedelta64[us]")
        present = parts.time_of_day[~parts.is_blank]
        start = present[0] if self.last_time is None else self.last_time
        unwrapped = np.unwrap(np.append(start, present), period=MICROSECONDS_PER_DAY)
        unwrapped -= min(unwrapped.min() // MICROSECONDS_PER_DAY, 0) * MICROSECONDS_PER_DAY
        times[~parts.is_blank] = unwrapped[1:]
        self.last_time = int(unwrapped[-1])
        return times

    def _combine_parts(
        self, cells: pd.Series, date_parts: DateTimeParts, time_parts: DateTimeParts
    ) -> np.ndarray:
        self.date_order = self.date_order or _infer_date_order(cells.name, date_parts)
        order_index = DATE_ORDERS.index(self.date_order or "dmy")
        days = date_parts.candidates[:, order_index].astype("datetime64[us]")
        times = days[date_parts.codes]
        has_time = time_parts.time_of_day >= 0
        np.add(times, time_parts.time_of_day.view("timedelta64[us]"), out=times, where=has_time)
        invalid = time_parts.time_of_day > MICROSECONDS_PER_DAY
        if np.isnat(days).any() or not has_time.all():
            invalid |= np.isnat(times) & ~date_parts.is_blank
            times[time_parts.is_blank] = "NaT"
        order = f" with the {_LEADING_FIELD[self.date_order]} first" if self.date_order else ""
        reject_cells(cells, invalid, f"is not a date{order}. {TIME_ERROR_HINT}")
        return self._unify_offsets(times, time_parts.utc_offset)

    def _unify_offsets(self, times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        if np.isnat(times).all():
            return times
        present = offsets[~np.isnat(times)] if len(offsets) > 1 else offsets
        if self.utc_offset is None:
            self.utc_offset = int(present.min())
        if (present == self.utc_offset).all():
            return times
        hours = self.utc_offset / MICROSECONDS_PER_HOUR
        logger.info("The times have several offsets from UTC. All are given as UTC%+g.", hours)
        return times - (offsets - self.utc_offset).view("timedelta64[us]")


def _parse_calendar_columns(columns: list[pd.Series]) -> np.ndarray:
    fields = pd.DataFrame(
        {normalize_name(cells.name): parse_numbers(cells, ".") for cells in columns}
    )
    times = pd.to_datetime(fields, errors="coerce").to_numpy("datetime64[us]")
    invalid = np.isnat(times) & fields.notna().all(axis=1)
    reject_cells(columns[0], invalid, f"starts no date. {TIME_ERROR_HINT}")
    return times


def _infer_date_order(name: str, parts: DateTimeParts) -> str | None:
    """Return the order that parses the most dates, or None if the order makes no difference."""
    candidates = zip(DATE_ORDERS, parts.candidates.T, strict=True)
    valid = {order: days[~np.isnat(days)] for order, days in candidates}
    max_count = max(map(len, valid.values()))
    spans = {o: np.ptp(days).astype(int) for o, days in valid.items() if 0 < len(days) == max_count}
    if "ymd" in spans:  # two-digit days that are misread as years span decades
        other_span = min([span for order, span in spans.items() if order != "ymd"], default=0)
        if 100 * spans["ymd"] < other_span:
            return "ymd"
        if 100 * other_span < spans["ymd"]:
            del spans["ymd"]
    if len(spans) == 1:
        return min(spans)
    if all((valid[order] == valid[min(spans)]).all() for order in spans):
        return None
    example = next(text for text in parts.dates if text)
    if "." in example and "ymd" not in spans:
        logger.info("Read %s with the day first, as is usual between dots.", example)
        return "dmy"
    raise AmbiguousDateError(
        f"The date {example!r} in column {name!r} can be read in more than one order. "
        f"Say which: {' or '.join(_ORDER_ARGUMENT[order] for order in spans)}."
    )


def is_am_pm_column(cells: pd.Series) -> bool:
    """Return whether `cells` hold only AM and PM."""
    words = strip_cells(cells.head(100)).dropna()
    return len(words) > 0 and bool(words.str.fullmatch(r"[AaPp]\.? ?[Mm]\.?").all())


def format_timestamps(times: np.ndarray | Sequence[float]) -> list[str]:
    """Return `times` as strings. The format of each is independent of the others."""
    times = np.asarray(times)
    if times.dtype.kind not in "mM":
        return [f"{time:.15g}" for time in times.tolist()]
    if times.dtype.kind == "m":
        hours, microseconds = np.divmod(times.view(np.int64), MICROSECONDS_PER_HOUR)
        texts = format_timestamps(microseconds.astype("datetime64[us]"))
        return [f"{hour:02}{text[13:]}" for hour, text in zip(hours, texts, strict=True)]
    strings = pd.Series(pd.array(pa.array(times).cast(pa.string()), dtype=STRING_DTYPE))
    return list(strings.str.rstrip("0").str.rstrip(".").fillna(""))


def format_duration(duration: np.timedelta64 | float) -> str:
    """Return `duration` in the largest unit that it reaches, as in "2.5 hours"."""
    if not isinstance(duration, np.timedelta64):
        return f"{duration:.3g}"
    seconds = duration / np.timedelta64(1, "s")
    units = {"day": 86400, "hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3}
    unit = next((name for name, size in units.items() if seconds >= size), "millisecond")
    amount = f"{round(seconds / units[unit], 1):,g}"
    return f"1 {unit}" if amount == "1" else f"{amount} {unit}s"


def infer_numeric_format(name: str, values: np.ndarray) -> str:
    """Infer how a numeric column encodes time.

    Args:
        name: The column's name, which may give the unit.
        values: The column, shape (n_rows,).

    Returns:
        A key of `_EPOCH_FORMATS`, a strptime format for digits such as 20240131235959, or "plain".
    """
    values = values[~np.isnan(values)]
    if not len(values) or _ELAPSED_NAME_PATTERN.search(normalize_name(name)):
        return "plain"
    for time_format, digit_count in (("%Y%m%d%H%M%S", 14), ("%Y%m%d%H%M", 12)):
        is_recent = (abs(values / 10 ** (digit_count - 1) - 2) < 0.1).all()
        if is_recent and not np.isnat(_convert_numeric_times(values, time_format)).any():
            return time_format
    deltas = np.diff(np.unique(values[:5000]))
    interval = deltas[deltas < 2 * np.median(deltas)].mean() if deltas.size else 0
    # An interval in days, such as 1/24, is a whole number of seconds but no short decimal.
    in_days = abs(remainder(interval * 86400, 1)) < 0.1 and abs(remainder(interval * 1e4, 1)) > 0.02
    # An interval of 250 or 1,000 indicates an uptime in milliseconds, and not Unix seconds.
    in_milliseconds = round(interval) % 50 == 0 and round(interval) % 60
    formats = [f"Unix {unit}" for unit in re.findall(r"(?:\b|_)([mun]?s)\b", normalize_name(name))]
    formats = formats or [
        key for key in _EPOCH_FORMATS if not (in_milliseconds and key == "Unix s")
    ]
    for time_format in formats:
        units_per_day, epoch = _EPOCH_FORMATS[time_format]
        year = 1970 + (np.median(values) / units_per_day + epoch) / 365
        is_plausible = time_format != "spreadsheet" or in_days or "date" in normalize_name(name)
        if 2000 < year < 2050 and is_plausible:
            return time_format
    return "plain"


def _convert_numeric_times(values: np.ndarray, time_format: str) -> np.ndarray:
    if time_format in _EPOCH_FORMATS:
        units_per_day, epoch = _EPOCH_FORMATS[time_format]
        microseconds = (
            values * (MICROSECONDS_PER_DAY / units_per_day) + epoch * MICROSECONDS_PER_DAY
        )
        return microseconds.round(-6 if time_format == "spreadsheet" else 0).astype(
            "datetime64[us]"
        )
    if time_format == "plain":
        return values
    digits = pd.Series(values).round().astype("Int64").astype(STRING_DTYPE)
    return pd.to_datetime(digits, format=time_format, errors="coerce").to_numpy("datetime64[us]")
