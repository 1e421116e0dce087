"""Infer the separator and the header row from a file's first lines."""

import csv
import re
from collections.abc import Sequence
from itertools import takewhile
from statistics import mode

import numpy as np

from cpslib.datasets.table.cells import (
    MISSING_VALUE_TOKENS,
    TIME_NAME_PATTERN,
    ReaderOptions,
    normalize_name,
)
from cpslib.datasets.table.messages import logger

Row = list[str]
HEAD_ROW_COUNT = 200  # lines that are inspected
WORD, MISSING, VALUE = -1, 0, 1  # cell types

_MONTH_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Approximates a number, date or time of day closely enough to distinguish a value from a name.
_VALUE_PATTERN = re.compile(
    r"[-+−]?[.,]?\d[-+\d \xa0\u202f.,:/'’e]*|true|false|[-+]?inf"
    r"|[^;|\t]*\d:\d\d[^;|\t]*|\d{8}t\d{6}z?"
    rf"|(\w+,? )?(\d\d?\w*[-. /]*)?({_MONTH_NAMES})[a-z]*[-. /]+\d[-\d\w ,./]*",
    re.IGNORECASE,
)
_SINGLE_NUMBER_PATTERN = re.compile(r"-?\d+(( \d{3})*,\d+)?")
_SPACE_SEPARATED_PATTERN = re.compile(r"([^\s;|,]+|-?\d+,\d+)( +([^\s;|,]+|-?\d+,\d+))+")
_UNIT_PATTERN = re.compile(
    r"[\[(].*[\])]|\S{0,4}[°%/²³µ]\S{0,3}|deg ?[CF]?|[kmM]?([sVAWmgNK]|Wh|Hz|Pa|bar)|rpm|psi|C|-"
)


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator that splits `lines` into the most values.

    The comma loses ties, because it may be a decimal mark.
    """
    lines = [line for line in lines if line.strip() and line[0] != "#"]
    body = lines[len(lines) // 2 :][-20:]
    last_text_line = "".join([line for line in lines if re.search(r"[^\W\d]", line)][-1:])
    if "," not in last_text_line:
        if last_text_line and all(_SINGLE_NUMBER_PATTERN.fullmatch(line.strip()) for line in body):
            return ";"  # a single column, possibly with decimal commas
        if all(_SPACE_SEPARATED_PATTERN.fullmatch(line.strip()) for line in body):
            return " "

    def count_values(separator: str) -> int:
        rows = [row for line in body for row in csv.reader([line], delimiter=separator)]
        rows = [row[:100] for row in rows if len(row) > 1]
        return len(rows) + sum(is_value(cell.strip()) for row in rows for cell in row)

    return max("\t;|,", key=count_values) if any(map(count_values, "\t;|,")) else ","


def find_header(
    rows: list[Row], options: ReaderOptions, known_names: Sequence[str]
) -> tuple[list[str], int]:
    """Locate the header among title, unit and description rows.

    Args:
        rows: The file's first rows.
        options: The reader's options, whose column names identify the header.
        known_names: The names to use if there is no header.

    Returns:
        The column names, and the number of rows above the first data row.
    """
    head = _FileHead(rows, options)
    full_rows = list(filter(head.is_full, head.cell_types)) or list(head.cell_types)
    first_data = next((i for i in full_rows if not head.word_counts[i]), full_rows[0] + 1)
    candidates = [
        index
        for index in full_rows
        if index < first_data and (index == full_rows[0] or not _is_unit_row(rows[index]))
    ]
    if candidates:
        # Ties: in a narrow table the first may be a title, in a wide one the second a description.
        header = max(candidates if len(head.used) > 3 else candidates[::-1], key=head.rank_header)
    elif head.has_known_name(first_data) or (
        not known_names and _is_numeric_header(rows[first_data], head.body)
    ):
        header = first_data
    else:
        names = list(known_names)
        if len(names) != head.width:
            names = make_unique_names([""] * head.width)
            logger.info("No row names the columns, so they are numbered.")
        data_rows = (index for index, types in head.cell_types.items() if VALUE in types)
        return names, next(data_rows, first_data)
    if header > min(head.cell_types):
        logger.info("Took line %d as the header.", header + 1)
    subheaders = list(takewhile(head.is_subheader, (i for i in head.cell_types if i > header)))
    for index in subheaders:
        logger.info("Skipped line %d, which holds no reading.", index + 1)
    return head.parse_names(rows[header]), max([header, *subheaders]) + 1


class _FileHead:
    """A file's first rows with the type of each cell. Their second half is assumed to be data."""

    def __init__(self, rows: list[Row], options: ReaderOptions) -> None:
        if not (nonempty := [index for index, row in enumerate(rows) if any(row)]):
            raise ValueError("The file is empty.")
        body_indices = nonempty[len(nonempty) // 2 :]
        self.rows = rows
        self.body = [rows[index] for index in body_indices]
        self.width = mode(map(len, self.body))
        grid = np.array([(row + [""] * self.width)[: self.width] for row in rows], dtype=object)
        self.used = np.flatnonzero((grid[body_indices] != "").any(axis=0))  # column indices
        self.grid = grid[:, self.used]
        missing = {*MISSING_VALUE_TOKENS, *map(normalize_name, options.missing)}
        classify_cells = np.vectorize(
            lambda cell: MISSING if cell.lower() in missing else VALUE if is_value(cell) else WORD
        )
        self.cell_types = dict(
            zip(nonempty, classify_cells(self.grid[nonempty, :100]), strict=True)
        )
        self.is_value_column = np.sum([self.cell_types[i] for i in body_indices], axis=0) > 0
        counted = self.is_value_column | ~self.is_value_column.any()
        self.word_counts = {
            i: (types[counted] == WORD).sum() for i, types in self.cell_types.items()
        }
        requested = filter(None, [options.label, options.group, *options.columns])
        self.requested_keys = set(map(normalize_name, requested))

    def is_full(self, index: int) -> bool:
        """Return whether the row has enough cells to be the header or data."""
        row = self.rows[index]
        used_count = len(self.used)
        has_unnamed_index = len(row) == 2 == self.width and not row[0]
        mostly_words = used_count > 4 and self.word_counts[index] > 0.6 * len(
            self.cell_types[index]
        )
        min_cells = max(used_count - 1, min(used_count, 2))
        return has_unnamed_index or mostly_words or sum(self.grid[index] != "") >= min_cells

    def is_subheader(self, index: int) -> bool:
        """Return whether the row holds units or descriptions."""
        has_words = self.word_counts[index] or _is_unit_row(self.rows[index])
        return (
            bool(self.is_value_column.any() and has_words) and VALUE not in self.cell_types[index]
        )

    def has_known_name(self, index: int) -> bool:
        """Return whether the row holds a requested column name, or a name such as "time"."""
        return any(
            key in self.requested_keys or len(key) > 2 and TIME_NAME_PATTERN.fullmatch(key)
            for key in map(normalize_name, self.rows[index])
        )

    def rank_header(self, index: int) -> tuple[bool, bool, int]:
        is_comment = self.rows[index][0].startswith("#")
        return not is_comment, self.has_known_name(index), self.word_counts[index]

    def parse_names(self, row: Row) -> list[str]:
        names = row[1:] if row[0] == "#" and len(row) > self.width else row
        if len(names) == self.width - 1 == self.used[-1]:
            # One name is absent: that of a time of day split from its date, or of R's row names.
            matches = (i for i, cell in enumerate(self.body[-1][1:]) if re.match(r"\d+:\d", cell))
            index = next(matches, 0)
            names = [*names[:index], "", *names[index:]]
        padding = [""] * (self.width - len(names))
        return make_unique_names([names[0].removeprefix("# "), *names[1:], *padding])


def is_value(cell: str) -> bool:
    """Return whether `cell` resembles a number, date or time of day."""
    return len(cell) < 60 and bool(_VALUE_PATTERN.fullmatch(cell))


def make_unique_names(row: Row) -> list[str]:
    """Return the cells of `row` as column names, numbering blank and duplicate ones."""
    names: dict[str, None] = {}
    for position, cell in enumerate(row, 1):
        name = " ".join(cell.split()) or f"column {position}"
        while name in names:
            name += f" ({position})"
        names[name] = None
    return list(names)


def _is_unit_row(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    unit_count = sum(bool(_UNIT_PATTERN.fullmatch(cell)) for cell in cells)
    return 2 * unit_count >= len(cells) and not any(map(is_value, cells))


def _is_numeric_header(row: Row, body: Sequence[Row]) -> bool:
    """Return whether `row` names the columns by increasing integers, unlike the rows of `body`."""
    cells = [cell for cell in row if is_value(cell)]
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return cells == ["0"] and not any("0" in other for other in body)
    numbers = list(map(int, cells))
    is_range = numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    has_fractions = all(any(re.search(r"\d[.,:-]\d", cell) for cell in other) for other in body)
    return numbers == sorted(set(numbers)) and (is_range or has_fractions and len(numbers) > 2)
