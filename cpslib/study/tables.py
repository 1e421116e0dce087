"""Render a table as HTML, with the classes that book.css needs to fit it to a phone."""

import math
import re
from html import escape
from typing import Any

import pandas as pd

_MAIN_HEADING = re.compile("F1|Verdict")
_MAX_UNWRAPPED_LENGTH = 23  # characters: enough for a difference and its interval
_MAX_COLUMN_CELL_LENGTH = 45  # on a phone, a table with a longer cell has one card per row
_MAX_KEY_COLUMNS = 3

Cell = str | int | float | None


def extract_cells(table: pd.DataFrame) -> tuple[list[str], list[list[Cell]]]:
    """Convert a table to plain Python values.

    Args:
        table: The table. A named index becomes the leading columns.

    Returns:
        The column headings, and the rows. A missing value is None.
    """
    if any(table.index.names):
        table = table.reset_index()
    headings = [
        " ".join(map(str, column)).strip() if isinstance(column, tuple) else str(column)
        for column in table
    ]
    rows = [[_convert_value(value) for value in row] for row in table.itertuples(index=False)]
    return headings, rows


def render_table_html(table: pd.DataFrame, digits: int, main: str | None) -> str:
    """Return a `<table>` element.

    Args:
        table: The table.
        digits: Decimal places of floating-point cells.
        main: Heading of the column that stays visible while the table scrolls, or None for the
            first that contains "F1" or "Verdict".
    """
    headings, cells = extract_cells(table)
    rows = [[_format_cell(cell, digits) for cell in row] for row in cells]
    main = main or next(filter(_MAIN_HEADING.search, headings[1:]), None)
    main_index = headings.index(main) if main else len(headings)
    key_count = _count_key_columns(rows, min(_MAX_KEY_COLUMNS, main_index, len(headings) - 1))

    def render_row(tag: str, row: list[str]) -> str:
        elements = []
        for index, (heading, text) in enumerate(zip(headings, row, strict=True)):
            has_class = {
                "name": index < key_count,
                "main": index == main_index,
                "short": len(text) <= _MAX_UNWRAPPED_LENGTH,
            }
            classes = " ".join(filter(has_class.get, has_class))
            attributes = f'class="{classes}" data-column="{escape(heading)}"'
            if index == 0 and key_count > 1:  # a phone shows the whole key in the first cell
                attributes += f' data-more="{escape(", ".join(row[1:key_count]))}"'
            elements.append(f"<{tag} {attributes}>{escape(text)}</{tag}>")
        return f"<tr>{''.join(elements)}</tr>"

    has_long_cell = any(len(text) > _MAX_COLUMN_CELL_LENGTH for row in rows for text in row[1:])
    layout = "cards" if has_long_cell else "columns"
    head = render_row("th", headings)
    body = "".join(render_row("td", row) for row in rows)
    return f'<table class="dataframe {layout}"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _count_key_columns(rows: list[list[str]], max_count: int) -> int:
    """Return the fewest leading columns that identify each row, or 1 if `max_count` do not."""
    for count in range(1, max_count + 1):
        if len({tuple(row[:count]) for row in rows}) == len(rows):
            return count
    return 1


def _convert_value(value: Any) -> Cell:
    if pd.isna(value) is True:
        return None
    if pd.api.types.is_integer(value):
        return int(value)
    if pd.api.types.is_float(value) and math.isfinite(value):
        return float(value)
    return " ".join(str(value).split())


def _format_cell(cell: Cell, digits: int) -> str:
    if cell is None:
        return "–"
    return f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)
