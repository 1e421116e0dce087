"""Drop the lines of a text that hold no data, and repair irregular ones before parsing."""

import csv
import re
from collections.abc import Sequence

from cpslib.datasets.table.cells import (
    MISSING_LABEL_TOKENS,
    LineError,
    format_count,
    normalize_name,
)
from cpslib.datasets.table.header import is_value
from cpslib.datasets.table.messages import logger

MAX_CELL_LINES = 50
_SUMMARY_PATTERN = re.compile(
    r"(grand )?(totals?|sum|mean|median|average|avg|min(imum)?|max(imum)?|count|"
    r"st(d|andard)?\W*(dev\w*)?)\W*"
)


def split_line(line: str, separator: str) -> list[str]:
    """Split `line` at `separator` into cells without padding or quotes."""
    cells = next(csv.reader([line], delimiter=separator), None) or [""]
    return [cell.strip().strip('"') for cell in cells]


def split_records(text: str, separator: str) -> list[str]:
    """Split `text`, whose cells are delimited by `separator`, into one string per line.

    A multi-line cell is joined into its first line, which leaves the others empty and preserves
    line numbers. Unbalanced quotes are removed.
    """
    if separator == " ":
        text = re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))
    lines = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    counts = sorted(line.count(separator) for line in lines[-25:])
    median_count = counts[len(counts) // 2]
    unbalanced = [i for i, line in enumerate(lines) if line.count('"') % 2] if '"' in text else []
    for start, end in zip(unbalanced, [*unbalanced[1:], -1], strict=False):
        complete = all(line.count(separator) >= median_count for line in lines[start : start + 2])
        if lines[start] and not complete and 0 < end - start < MAX_CELL_LINES:
            lines[start : end + 1] = [" ".join(lines[start : end + 1])] + [""] * (end - start)
        else:
            lines[start] = lines[start].replace('"', "")
    return lines if lines[-1] else lines[:-1]


class LineFilter:
    """Removes comments, footers and the repeated headers of concatenated files.

    Args:
        names: The column names.
        header_rows: All rows above the first data line.
        separator: The cell delimiter.
    """

    def __init__(self, names: list[str], header_rows: Sequence[list[str]], separator: str) -> None:
        self.keys = [normalize_name(name) for name in names]
        self.separator = separator
        self.header_keys = {
            frozenset(map(normalize_name, filter(None, row))) for row in header_rows if any(row)
        }
        self.column_order: list[int] = []  # set while a repeated header has permuted the columns

    def select_data_lines(self, text: str, first_line: int, is_last: bool) -> dict[int, str]:
        """Filter a batch of lines.

        Args:
            text: The lines.
            first_line: The number of the first line.
            is_last: Whether the file ends here.

        Returns:
            The data lines by line number, each with one cell per column.
        """
        separator = self.separator
        width = len(self.keys)
        lines = split_records(text, separator)
        while lines and self.ends_with_footer(lines[-MAX_CELL_LINES:], is_last):
            if footer := lines.pop().strip(f'{separator} "'):
                logger.info(
                    "Skipped line %d, %.40r, as no reading.", first_line + len(lines), footer
                )
        # In a single column, a blank line is a missing value, unless the text is double-spaced.
        keep_blank_lines = width == 1 and lines.count("") < len(lines) / 3
        header_cells = {""}.union(*self.header_keys)
        data_lines = {}
        short_lines = []
        for number, line in enumerate(lines, first_line):
            first_cell = line.partition(separator)[0].strip(' "').lower()
            may_be_metadata = first_cell in header_cells or first_cell[0] == "#"
            if not (may_be_metadata or self.column_order or line.count(separator) != width - 1):
                data_lines[number] = line
            elif line.strip(" ") or keep_blank_lines:
                row = split_line(line, separator)
                if self._consume_metadata(row):
                    continue
                data_lines[number] = self._repair_row(row, number)
                if len(row) < width:
                    short_lines.append(number)
        if short_lines:
            message = "%s, from line %d, had too few cells. The last ones were taken as missing."
            logger.warning(message, format_count(len(short_lines), "line"), short_lines[0])
        return data_lines

    def ends_with_footer(self, lines: list[str], is_last: bool) -> bool:
        """Return whether `lines` end in a summary, a comment, or (if `is_last`) an empty line."""
        *preceding, row = (split_line(line, self.separator) for line in lines)
        first_cells = [other[0] for other in preceding]
        if not (text := next(filter(None, row), "")):
            return is_last
        if len(self.keys) == 1 or row[0] and row[0] in first_cells:
            return False
        has_times = preceding and all(re.search(r"\d:\d\d|\d[-/]\d", cell) for cell in first_cells)
        if _SUMMARY_PATTERN.fullmatch(normalize_name(text)) or has_times and not row[0]:
            return True
        is_word = re.match(r"\W*[^\W\d]{4}|\(", text)
        is_word = is_word if normalize_name(text) not in MISSING_LABEL_TOKENS else None
        is_comment = is_word or len(row) == 1 or not is_value(text) and len(text) > 4
        return bool(is_comment) and sum(map(bool, row)) == 1

    def _consume_metadata(self, row: list[str]) -> bool:
        """Return whether `row` is a comment or a repeated header, whose column order is adopted."""
        keys = list(map(normalize_name, row))
        if sorted(keys) == sorted(self.keys):
            self.column_order = [keys.index(key) for key in self.keys] if keys != self.keys else []
        if frozenset(keys) - {""} in self.header_keys:
            return True
        is_data = len(row) == len(self.keys) and any(map(is_value, row))
        return not is_data and bool(re.match("#(?!N/A)", row[0]))

    def _repair_row(self, row: list[str], number: int) -> str:
        """Pad a short row. With spaces as separators, the omitted cell cannot be identified."""
        width = len(self.keys)
        if any(row[width:]) or self.separator == " " and len(row) < width:
            message = f"Line {number} has {len(row)} cells, and the header has {width}."
            raise LineError(number, message)
        cells = [cell.replace('"', '""') for cell in row] + [""] * width
        indices = self.column_order or range(width)
        return self.separator.join(f'"{cells[index]}"' for index in indices)
