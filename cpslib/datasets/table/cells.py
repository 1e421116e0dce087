"""Reader options, and operations on cells and names. Cells are indexed by their line number."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cpslib.formatting import join_words

STRING_DTYPE = pd.StringDtype("pyarrow")
MISSING_LABEL_TOKENS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null")
# "none" is a valid class label, so these additional tokens apply to numeric columns only.
MISSING_VALUE_TOKENS = (*MISSING_LABEL_TOKENS, "none", "nat", "-", "--", "–", "—", ".")
TIME_NAME_PATTERN = re.compile(
    r"(unix|epoch|elapsed|utc|local|up|run)?[ _]?(date|time|date[ _]?time|time[ _]?stamp|ts|epoch"
    r"|elapsed)([ _]?(utc|[mun]?s|secs?|seconds|min|h|[\[(].*[\])]))?"
    r"|t|t[ _]?[\[(]?[mun]?s[\])]?|unix|seconds|millis|micros"
)
SAMPLE_SIZE = 1000  # cells from which a column's format is inferred


@dataclass(frozen=True)
class ReaderOptions:
    """How to read a file. Whatever is left at its default is inferred from the data.

    Attributes:
        columns: The signals to read. By default, all numeric columns.
        ignore: Columns to exclude.
        time: The time column, or the date and time-of-day columns.
        label: The column of class labels.
        group: The column that identifies machines or runs.
        day_first: Whether 01/02/2026 is 1 February (True) or 2 January (False).
        decimal: The decimal mark, "." or ",".
        missing: Additional words or numbers that mean a missing value.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook. By default, the longest.
        year_first: Whether 26/01/13 is 13 January 2026.
        sort: Whether to sort by time. By default, rows are sorted if that is unambiguous.
        keep_sentinels: Whether to keep values such as -9999, which by default become NaN.
        likely_group: A column to use as `group` if the file has it.
        optional: The names in `label` and `ignore` that the file may lack.
        max_columns: The largest accepted number of signals.
        known_decimal_marks: `Table.decimal_marks` of the data that this file continues.
    """

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    time: Sequence[str] = ()
    label: str | None = None
    group: str | None = None
    day_first: bool | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    encoding: str = "utf-8"
    sheet: str | None = None
    year_first: bool = False
    sort: bool | None = None
    keep_sentinels: bool = False
    likely_group: str | None = None
    optional: Sequence[str] = ()
    max_columns: int = 1000
    known_decimal_marks: Mapping[str, str] = field(default_factory=dict)


class LineError(ValueError):
    """An error in line number `line`. The preceding lines may be valid."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def reject_cells(cells: pd.Series, invalid: np.ndarray | pd.Series, reason: str) -> None:
    """Raise `LineError` for the first of `cells` where `invalid` is true, ending in `reason`."""
    if not invalid.any():
        return
    line = cells.index[np.argmax(invalid)]
    cell = cells.iloc[np.argmax(invalid)]
    text = "" if pd.isna(cell) else str(cell)
    others = f" (and {invalid.sum() - 1:,} more)" if invalid.sum() > 1 else ""
    location = f"{(cells.index.name or 'line').capitalize()} {line}, column {cells.name!r}"
    raise LineError(line, f"{location}: {text!r:.60}{others} {reason}")


def normalize_name(name: str) -> str:
    """Return `name` in a form that ignores letter case and redundant whitespace."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def strip_cells(cells: pd.Series, missing: Iterable[str] = MISSING_VALUE_TOKENS) -> pd.Series:
    """Return `cells` as strings without padding or quotes, with NA for the `missing` tokens."""
    text = pc.utf8_trim(pc.utf8_trim_whitespace(pa.array(cells.astype(STRING_DTYPE))), '"')
    is_missing = pc.is_in(pc.utf8_lower(text), pa.array(map(normalize_name, missing), text.type))
    stripped = pd.array(pc.if_else(is_missing, None, text), STRING_DTYPE)
    return pd.Series(stripped, cells.index, name=cells.name)


def sample_cells(cells: pd.Series) -> pd.Series:
    """Return up to SAMPLE_SIZE of `cells`, in five evenly spaced contiguous blocks."""
    if len(cells) <= SAMPLE_SIZE:
        return cells
    block_size = SAMPLE_SIZE // 5
    starts = np.linspace(0, len(cells) - block_size, 5).astype(int)
    return pd.concat([cells.iloc[start : start + block_size] for start in starts])


def resolve_name(name: str, names: Sequence[str], kind: str = "column") -> str:
    """Return the one element of `names` that matches `name`. `kind` is the noun used in errors."""
    if name in names:
        return name
    matches = [other for other in names if normalize_name(other) == normalize_name(name)]
    if len(matches) > 1:
        raise ValueError(f"{name!r} could be the {kind} {format_names(matches, 'or')}.")
    if not matches:
        raise ValueError(f"There is no {kind} {name!r}. The file has {format_names(names)}.")
    return matches[0]


def resolve_names(requested: Iterable[str], names: Sequence[str], strict: bool = True) -> list[str]:
    """Apply `resolve_name` to several names.

    Args:
        requested: Names, or comma-separated lists of names.
        names: The file's column names.
        strict: Whether an unknown name raises ValueError, or is skipped.

    Returns:
        The matching elements of `names`, without duplicates.
    """
    keys = set(map(normalize_name, names))
    parts = []
    for text in requested:
        parts += [text] if normalize_name(text) in keys else text.split(",")
    parts = [part for part in parts if strict or normalize_name(part) in keys]
    return list(dict.fromkeys(resolve_name(part, names) for part in parts))


def format_names(names: Sequence[str], conjunction: str = "and", max_names: int = 12) -> str:
    """Return the first `max_names` of `names` as "'a', 'b' and 3 more"."""
    remainder = [f"{len(names) - max_names:,} more"] if len(names) > max_names else []
    return join_words([*(f"{name!r:.60}" for name in names[:max_names]), *remainder], conjunction)


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, as in "1 row" or "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def parse_categories(cells: pd.Series, missing: Iterable[str]) -> pd.Categorical:
    """Parse a column of labels or group names.

    Args:
        cells: The column.
        missing: Tokens that mean no category.

    Returns:
        Sorted categories. Spellings of the same word or number are merged into the most frequent.
    """
    codes, spellings = pd.factorize(strip_cells(cells, missing))
    keys = [_compute_category_key(spelling) for spelling in spellings]
    counts = np.bincount(codes[codes >= 0])
    names: dict[tuple[float, str], str] = {}
    for index in sorted(range(len(keys)), key=lambda index: (-counts[index], spellings[index])):
        number, word = keys[index]
        spelling = unicodedata.normalize("NFC", " ".join(spellings[index].split()))
        names.setdefault(keys[index], spelling if word else str(number))
    code_by_key = {key: code for code, key in enumerate(sorted(names))}
    codes = np.array([*(code_by_key[key] for key in keys), -1])[codes]
    return pd.Categorical.from_codes(codes, [names[key] for key in code_by_key])


def _compute_category_key(spelling: str) -> tuple[float, str]:
    """Return a sort key that is equal for equivalent spellings, with numbers before words."""
    if match := re.fullmatch(r"([+-]?(?:0|[1-9]\d{0,30}))(?:[.,](\d?[1-9]|)0*)?", spelling):
        return float(f"{match[1]}.{match[2]}") if match[2] else int(match[1]), ""
    return np.inf, normalize_name(spelling).rstrip(".") or "."
