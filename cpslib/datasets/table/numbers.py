"""Parse numbers with a decimal point or comma, thousands separators and a unit suffix."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from cpslib.datasets.table.cells import (
    MISSING_VALUE_TOKENS,
    STRING_DTYPE,
    reject_cells,
    sample_cells,
    strip_cells,
)

MAX_MAGNITUDE = 1e30  # instruments write 9.9e37 for an overload
MAX_STATUS_WORDS = 10  # distinct words, such as "Bad" or "Comm Fail", in a column of numbers
PROVEN_MARKS = (".", ",")
_INTEGERS = "integers"
_NUMBER_PATTERN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_UNIT_SUFFIX_PATTERN = re.compile(r"\d(%|°\w?| [^\d\s]\S{0,6})$|[.,]\d+([^\W\d_][^\d\s]{0,5})$")
_OTHER_MARK = {".": ",", ",": "."}


def parse_numbers(cells: pd.Series, decimal_mark: str, missing: Sequence[str] = ()) -> np.ndarray:
    """Convert a column to floats.

    Args:
        cells: The column.
        decimal_mark: A value from `infer_decimal_marks`. It means a comma if it contains one.
        missing: Words or numbers that mean a missing value, besides MISSING_VALUE_TOKENS.

    Returns:
        Shape (len(cells),), with NaN for a missing value.
    """
    mark = "," if "," in decimal_mark else "."
    values = None
    if cells.dtype != STRING_DTYPE:
        values = cells.to_numpy(float, na_value=np.nan)
    elif mark == ".":
        with suppress(pa.ArrowInvalid):
            _cast_to_float(sample_cells(cells))  # a cast raises only after its last cell
            values = _cast_to_float(cells)
    if values is None:
        stripped = strip_cells(cells, [*MISSING_VALUE_TOKENS, *missing])
        normalized = _normalize_numbers(stripped, mark)
        is_word = ~normalized.str.fullmatch(_NUMBER_PATTERN).fillna(True)
        reject_cells(cells, is_word, f"is not a number. {_format_remedy(stripped[is_word])}")
        values = _cast_to_float(normalized)
    for token in missing:
        with suppress(ValueError):
            values = np.where(values == float(token.replace(",", ".")), np.nan, values)
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > MAX_MAGNITUDE:
        is_huge = abs(values) > MAX_MAGNITUDE
        reject_cells(
            cells, is_huge, f"is too large to be a reading. {_format_remedy(cells[is_huge])}"
        )
    return values


def is_numeric_column(cells: pd.Series, missing: Sequence[str] = ()) -> bool:
    """Return whether `cells` hold a signal, even if status words outnumber its readings.

    Cells that match a token in `missing` are not counted.
    """
    if cells.dtype != STRING_DTYPE:
        return bool(cells.head(10).count() or cells.count())
    tokens = [*MISSING_VALUE_TOKENS, *missing]
    if len(cells) > 1000 and is_numeric_column(sample_cells(cells), missing):
        return True
    counts = sample_cells(cells.value_counts())
    distinct = strip_cells(counts.index.to_series(), tokens).dropna()
    is_number = np.zeros(len(distinct), bool)
    for mark in PROVEN_MARKS:
        is_number |= (
            _normalize_numbers(distinct, mark).str.fullmatch(_NUMBER_PATTERN).to_numpy(bool)
        )
    if not is_number.any():
        return False
    fraction = np.average(is_number, weights=counts[distinct.index])
    number_count = is_number.sum()
    word_count = len(distinct) - number_count
    has_readings = number_count >= (2 if word_count <= MAX_STATUS_WORDS else 10)
    is_mixed = fraction >= 0.1 and has_readings or number_count > max(2 * word_count, 5)
    return bool(fraction >= 0.5 or is_mixed)


def infer_decimal_marks(
    columns: Mapping[str, pd.Series],
    separator: str,
    decimal: str | None = None,
    known: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Infer each column's decimal mark from its cells, the other columns, or earlier data.

    Args:
        columns: The numeric columns, by name.
        separator: The file's cell delimiter.
        decimal: The mark that the user gave, if any.
        known: This function's result for the data that these rows continue.

    Returns:
        For each column, "." or "," if proven; "?." or "?," if assumed from cells such as 1.288;
        "integers" if it holds only integers such as 898; otherwise "".

    Raises:
        LineError: A column, with its earlier data, has cells such as both 898 and 1.288.
    """
    if decimal:
        return dict.fromkeys(columns, decimal)
    marked = {
        name: strip_cells(sample_cells(cells[cells.str.contains(r"[.,]\d")])).dropna()
        for name, cells in columns.items()
        if cells.dtype == STRING_DTYPE
    }
    own = {name: detect_decimal_mark(marked[name]) if name in marked else "." for name in columns}
    proven = set(filter(None, own.values()))
    marks = {}
    for name, mark in own.items():
        earlier = (known or {}).get(name, "")
        if mark or len(proven) == 1:
            marks[name] = mark or min(proven)
        elif earlier in PROVEN_MARKS:
            marks[name] = earlier
        else:
            marks[name] = _assume_decimal_mark(columns[name], marked[name], separator, earlier)
    return marks


def has_new_evidence(cells: pd.Series, mark: str) -> bool:
    """Return whether a stream's next `cells` could change the unproven `mark`."""
    patterns = {"": r"-?(\d|\d{4,})?", _INTEGERS: r"-?\d*"}
    pattern = patterns.get(mark) or _make_thousands_pattern(mark[-1])
    return cells.dtype != STRING_DTYPE or not cells.str.fullmatch(pattern).all()


def detect_decimal_mark(text: pd.Series) -> str | None:
    """Return the mark that `text` proves: 1,5 and 1.234.567 prove a comma, and 1,234 nothing."""
    votes = {}
    for mark, other in _OTHER_MARK.items():
        has_fraction = text.str.fullmatch(rf"[-+−]?[\d{other}' ]*[{mark}]\d+(?:[eE][-+]?\d+)?")
        is_ambiguous = text.str.fullmatch(_make_thousands_pattern(mark))
        has_millions = text.str.fullmatch(rf"[-+−]?\d{{1,3}}(?:[{other}]\d{{3}}){{2,}}")
        votes[mark] = (has_fraction & ~is_ambiguous | has_millions).sum()
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _assume_decimal_mark(cells: pd.Series, marked: pd.Series, separator: str, earlier: str) -> str:
    """1.022 alone is assumed to have a decimal point. Beside 988, it may as well mean 1,022."""
    remedy = "Say which: `decimal=','` or `decimal='.'`"
    cells = cells if len(marked) else sample_cells(cells)
    is_integer = strip_cells(cells).str.fullmatch(r"-?\d{2,3}").fillna(False)
    if marked.empty:
        reason = f"follows numbers whose mark is a decimal one or marks thousands. {remedy}"
        reject_cells(cells, is_integer & earlier.startswith("?"), reason)
        return _INTEGERS if is_integer.any() else earlier
    has_point = marked.str.contains(".", regex=False)
    mark = "," if separator == ";" and not has_point.any() else "."
    is_ambiguous = ~has_point & (mark == ".") | (is_integer.any() or earlier == _INTEGERS)
    reject_cells(marked, is_ambiguous, f"has a decimal mark or marks thousands. {remedy}")
    return f"?{mark}"


def _format_remedy(invalid: pd.Series) -> str:
    """Many distinct invalid cells are readings in an unknown format, and not missing values."""
    tokens = [str(token)[:60] for token in invalid.unique()[: MAX_STATUS_WORDS + 1]]
    missing = f"`missing={tokens!r}` or " if len(tokens) <= MAX_STATUS_WORDS else ""
    return f"Correct it, or give {missing}`ignore={[invalid.name]!r}`."


def _make_thousands_pattern(separators: str) -> str:
    return rf"[-+−]?[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+"


def _normalize_numbers(text: pd.Series, mark: str) -> pd.Series:
    """Rewrite cells in Python's float syntax, removing the first one's unit, as in 40.1 l/s."""
    first_number = next((cell for cell in text.dropna().head(100) if re.search(r"\d", cell)), "")
    if unit := _UNIT_SUFFIX_PATTERN.search(first_number):
        text = text.str.removesuffix(unit[1] or unit[2])
    separators = _OTHER_MARK[mark] + " '’\xa0\u202f"
    pattern = rf"{_make_thousands_pattern(separators)}(?:[{mark}]\d*)?"
    if (has_thousands := text.str.fullmatch(pattern).fillna(False)).any():
        text = text.mask(has_thousands, text.str.replace(f"[{separators}]", "", regex=True))
    text = text.str.lower().str.replace(",", ".", regex=False).str.replace("−", "-", regex=False)
    return text.replace({"true": "1", "false": "0"})


def _cast_to_float(text: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(text).cast(pa.float64()))
