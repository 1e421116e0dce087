"""Split timestamps into date, time of day and UTC offset. Each distinct date is parsed once."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from cpslib.datasets.table.cells import STRING_DTYPE, strip_cells

DATE_ORDERS = ("dmy", "mdy", "ymd")  # the interpretations of a date such as 01/02/03
MICROSECONDS_PER_HOUR = 3_600_000_000
MICROSECONDS_PER_DAY = 24 * MICROSECONDS_PER_HOUR

_TIME_PATTERN = (
    r"(?i)^(?P<before>|.*?\D)(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?\s*(?:(?P<am_pm>[ap])\.? ?m\b\.?)?\s*(?:z\b|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<offset_hours>\d\d):?(?P<offset_minutes>\d\d)?)?(?P<after>.*)$"
)
_TIME_SUBSTITUTIONS = {  # normalize a time of day to hours:minutes:seconds.fraction
    "[\xa0\u202f]": " ",
    r"^(\S{8,10})[T _-](\d\d)[.-]?(\d\d)[.-]?(\d\d)($|[. Z])": r"\1 \2:\3:\4\5",
    r"^(\S{8,10}) (\d\d?)[.h](\d\d)$": r"\1 \2:\3",
    r"(\d:\d\d:\d\d):(\d{3})": r"\1.\2",
    r"\s*[\[(][^\d]+[\])]$| UTC$": "",  # a time zone's name
}
# Spreadsheets write these before a bare time of day.
_PLACEHOLDER_DATES = {"", "1899-12-30", "1899-12-31", "1900-01-01"}
_SERIAL_EPOCH = date(1899, 12, 30)
_SERIAL_PATTERN = re.compile(r"([345]\d{4}(\.0)?)?")  # a spreadsheet's day number, or a blank
_ZONE_PATTERN = re.compile(r"\b(?!OCT|SAT|SEPT)[A-Z]{1,3}T\b|(?<=\d)T|\bat\b")
_MONTH_PATTERN = re.compile(r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


class DateTimeParts:
    """The components of `cells`, a column of dates, times of day or both.

    Attributes:
        dates: The distinct dates as written, with "" for a bare time of day.
        codes: Each cell's index into `dates`.
        candidates: Shape (len(dates), len(DATE_ORDERS)), with NaT where an order is impossible.
        time_of_day: Each cell's microseconds since midnight, or -1 if it has no time.
        utc_offset: Each cell's offset in microseconds, or one element if all are equal.
        has_date: Whether each cell has a valid date in some order.
        lacks_date: Whether each cell is blank or a bare time of day.
        is_time_only: Whether each cell is a bare time of day.
        is_blank: Whether each cell is blank.
    """

    def __init__(self, cells: pd.Series) -> None:
        cells = cells.astype(STRING_DTYPE)
        try:  # the fast path, for ISO 8601
            pa.array(cells.head(10)).cast("timestamp[us]")  # a cast raises only after its last cell
            times = pa.array(cells.fillna("") if cells.hasnans else cells).cast("timestamp[us]")
            days, self.time_of_day = np.divmod(
                np.asarray(times).view(np.int64), MICROSECONDS_PER_DAY
            )
            self.codes, days = pd.factorize(days)
            self.dates = list(map(str, days.astype("datetime64[D]")))
            self.utc_offset = np.zeros(1, int)
        except pa.ArrowInvalid:
            inverse, distinct = pd.factorize(cells, use_na_sentinel=False)
            dates, time_of_day, offset = _split_timestamps(
                strip_cells(pd.Series(distinct)).fillna("")
            )
            codes, self.dates = pd.factorize(dates)
            self.codes = codes[inverse]
            self.time_of_day = time_of_day[inverse]
            self.utc_offset = offset[inverse] if np.ptp(offset) else offset[:1]
        if "date" in str(cells.name).lower() and all(map(_SERIAL_PATTERN.fullmatch, self.dates)):
            self.dates = [
                text and str(_SERIAL_EPOCH + timedelta(int(text[:5]))) for text in self.dates
            ]
        candidates = np.array(list(map(_parse_date_candidates, self.dates)), "datetime64[D]")
        self.candidates = candidates.reshape(-1, len(DATE_ORDERS))
        self.has_date = (~np.isnat(self.candidates).all(axis=1))[self.codes]
        placeholders = _PLACEHOLDER_DATES if set(self.dates) <= _PLACEHOLDER_DATES else {""}
        self.lacks_date = np.array([text in placeholders for text in self.dates], bool)[self.codes]
        self.is_time_only = self.lacks_date & (self.time_of_day >= 0)
        self.is_blank = self.lacks_date & ~self.is_time_only


def insert_colons(cells: pd.Series) -> pd.Series:
    """Return the times of day in `cells` with 18.30.00 and 183000 rewritten as 18:30:00."""
    text = cells.astype(STRING_DTYPE)
    if text.head(100).str.contains(":", regex=False).any():
        return text
    text = text.str.strip().str.replace(r"\.0$", "", regex=True).replace("", None).str.zfill(6)
    return text.str.replace(r"^(\d\d?)\.?(\d\d)\.?(\d\d)$", r"\1:\2:\3", regex=True)


def _split_timestamps(cells: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each cell's date as written, time of day and UTC offset."""
    text = pa.array(cells)
    for pattern, replacement in _TIME_SUBSTITUTIONS.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    matches = pc.extract_regex(text, _TIME_PATTERN)
    groups = {field.name: pc.struct_field(matches, field.name) for field in matches.type}

    def parse_group(name: str) -> np.ndarray:
        digits = pc.replace_substring(pc.utf8_lpad(groups[name], 1, "0"), ",", ".")
        return np.asarray(digits.cast("double"))

    def match_group(name: str, characters: str) -> np.ndarray:
        return np.asarray(pc.is_in(groups[name], pa.array(list(characters))))

    hours = parse_group("hour")
    hours = np.where(
        match_group("am_pm", "aApP"), hours % 12 + 12 * match_group("am_pm", "pP"), hours
    )
    hours = hours + parse_group("minute") / 60
    microseconds = np.rint(hours * MICROSECONDS_PER_HOUR + parse_group("second") * 1e6)
    time_of_day = np.nan_to_num(microseconds, nan=-1).astype(int)
    offset_hours = np.nan_to_num(parse_group("offset_hours") + parse_group("offset_minutes") / 60)
    offset_hours = np.where(match_group("sign", "-"), -offset_hours, offset_hours)
    offset = np.rint(offset_hours * MICROSECONDS_PER_HOUR).astype(int)

    space = pa.scalar(" ", text.type)
    remainder = pc.binary_join_element_wise(groups["before"], groups["after"], space)
    codes, distinct = pd.factorize(pd.array(pc.coalesce(remainder, text), STRING_DTYPE))
    dates = [_ZONE_PATTERN.sub(" ", cell).strip(" ,-_:.") or cell.strip() for cell in distinct]
    durations = [re.fullmatch(r"(\d+) days?", cell) for cell in dates]  # as in 2 days 01:30:00
    days = np.array([int(match[1]) if match else 0 for match in durations])
    time_of_day += days[codes] * MICROSECONDS_PER_DAY
    date_texts = np.where(list(map(bool, durations)), "", np.array(dates, object))
    return date_texts[codes], time_of_day, offset


def _parse_date_candidates(text: str) -> list[date | None]:
    """Return the date that `text` denotes in each of DATE_ORDERS."""
    if match := re.fullmatch(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d\d|\d{4})", text):
        first, second, third = map(int, match.groups())
        ymd = _make_date(first, second, third) if len(match[3]) == 2 else None
        return [_make_date(third, second, first), _make_date(third, first, second), ymd]
    year_first = re.fullmatch(r"(\d{4})[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?)日?)?", text)
    parsed = None
    if match := year_first or re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text):
        parsed = _make_date(*map(int, match.groups("1")))
    elif _MONTH_PATTERN.search(text) and re.search(r"\d", text) and len(text) < 40:
        with suppress(ValueError, OverflowError):
            parsed = parser.parse(text, default=datetime(4, 1, 1), ignoretz=True).date()
            parsed = None if parsed.year == 4 else parsed  # dates without a year cannot be ordered
    return [parsed] * len(DATE_ORDERS)


def _make_date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year if year > 99 else year + (2000 if year < 69 else 1900), month, day)
    except ValueError:
        return None
