"""Elements shared by the two reports. Text from the user's file is always escaped."""

import warnings
from collections.abc import Iterable
from html import escape

import matplotlib as mpl
import numpy as np
from IPython.display import HTML, display
from matplotlib.axes import Axes

from cpslib.datasets.table.container import Table
from cpslib.datasets.table.timestamps import format_timestamps
from cpslib.study.page import Page


class ReportPage(Page):
    """A standalone page about a user's table."""

    def __init__(self) -> None:
        super().__init__("")
        mpl.rcParams |= {"text.parse_math": False, "savefig.dpi": 120}
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full

    def show_text(self, text: str, tag: str = "p") -> None:
        display(HTML(f"<{tag}>{escape(text)}</{tag}>"))

    def show_list(self, items: Iterable[str]) -> None:
        display(HTML(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"))


def format_row_time(table: Table, row: int) -> str:
    """Return the row's time, or its line number if the table has no times."""
    if table.times is None:
        return f"row {table.rows[row]:,}"
    return format_timestamps(table.times[[row]])[0]


def set_time_axis(axes: Axes, table: Table, start: int, stop: int, tick_count: int = 4) -> None:
    """Label an axis of row indices with their times. Rows are evenly spaced, even across gaps."""
    axes.set_xlim(start, stop - 1)
    axes.set_xlabel("Row" if table.times is None else "Time")
    if table.times is None:
        return
    rows = np.linspace(start, stop - 1, 2 * tick_count + 1)[1::2].astype(int)
    times = table.times[rows]
    labels = [text.replace(" ", "\n") for text in format_timestamps(times)]
    if times.dtype.kind == "M" and np.ptp(times) > np.timedelta64(2 * tick_count, "D"):
        labels = [label.split()[0] for label in labels]
    axes.set_xticks(rows, labels)


def truncate_name(name: str, max_length: int = 28) -> str:
    """Replace the middle of a long name by an ellipsis."""
    if len(name) <= max_length:
        return name
    return f"{name[: max_length // 2]}…{name[1 - max_length // 2 :]}"
