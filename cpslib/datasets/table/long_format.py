"""Pivot long format, with one line per tag and time, into one column per tag."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import (
    STRING_DTYPE,
    ReaderOptions,
    normalize_name,
    reject_cells,
    strip_cells,
)
from cpslib.datasets.table.id_columns import ID_SUFFIX, INSPECTED_ROW_COUNT, find_id_column
from cpslib.datasets.table.numbers import is_numeric_column

TAG_NAME_PATTERN = re.compile(
    rf"_?(tag|variable|signal|sensor|point|channel|metric|parameter|field){ID_SUFFIX}|name"
)
VALUE_NAME_PATTERN = re.compile(r"_?(value|val|reading)s?")
EARLY_TOLERANCE = 0.1  # the fraction of the sampling interval by which a tag may be early


@dataclass
class LongFormatPivot:
    """Merges the lines of each time into one row.

    Attributes:
        tag_column: The column of signal names.
        value_column: The column of readings.
        options: The reader's options.
        spellings: The first spelling of each tag, by its normalized name.
        grid: The first time and the sampling interval, if the tags have separate timestamps.
        pending: A stream's lines of the latest time, for which more tags may arrive.
    """

    tag_column: str
    value_column: str
    options: ReaderOptions
    spellings: dict[str, str] = field(default_factory=dict)
    grid: tuple[float, float] | None = None
    pending: pd.DataFrame | None = None

    def pivot_cells(
        self, cells: pd.DataFrame, times: np.ndarray, is_last: bool
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Pivot a batch of lines.

        Args:
            cells: The lines' cells.
            times: Each line's time.
            is_last: Whether the data ends here, so that the latest time is complete.

        Returns:
            The cells with one column per tag, and the time of each of their rows.
        """
        tag = self.tag_column
        group = [self.options.group] if self.options.group else []
        lines = pd.concat([self.pending, cells.astype(STRING_DTYPE).assign(_time=times)])
        codes, tags = pd.factorize(strip_cells(lines[tag], [""]).str.removesuffix(".0"))
        tags = [self.spellings.setdefault(normalize_name(name), name) for name in tags]
        lines[tag] = np.array([*tags, None])[codes]
        lines["_time"] = lines["_time"].ffill().bfill()
        values = lines[self.value_column]
        reject_cells(values, lines[tag].isna() & strip_cells(values).notna(), "has no tag.")
        lines = lines[lines[tag].notna()]
        lines = lines.assign(_step=self._assign_steps(lines, group))

        is_complete = (lines["_step"] != lines["_step"].iloc[-1]) | is_last
        self.pending = lines[~is_complete]
        lines = lines[is_complete]
        keys = [*group, "_step"]
        lines = lines.assign(_repeat=lines.groupby([*keys, tag]).cumcount(), _line=lines.index)
        lines["_line"] = lines.groupby([*keys, "_repeat"])["_line"].transform("first")
        wide = lines.pivot(index="_line", columns=tag, values=self.value_column).rename_axis(None)
        wide = wide[lines[tag].unique()].fillna("")
        categorical = lines[[name for name in cells if name in (self.options.label, *group)]]
        return wide.join(categorical), lines["_time"][wide.index].to_numpy()

    def _assign_steps(self, lines: pd.DataFrame, group: list[str]) -> pd.Series:
        """Return each line's time, rounded down to the grid if the tags' timestamps differ."""
        times = pd.to_numeric(lines["_time"])
        by_tag = times.groupby([lines[name] for name in (*group, self.tag_column)])
        if self.pending is None and times.nunique() > 1.5 * by_tag.nunique().max():
            deltas = by_tag.diff().abs().replace(0, np.nan)
            self.grid = times.min(), deltas.groupby(lines[self.tag_column]).median().min()
        if self.grid is None:
            return times
        start, interval = self.grid
        return np.floor((times - start) / interval + EARLY_TOLERANCE)


def detect_long_format(
    cells: pd.DataFrame, keys: pd.DataFrame, options: ReaderOptions
) -> LongFormatPivot | None:
    """Detect one column of readings beside a column of tags.

    Args:
        cells: The columns other than time, label and group.
        keys: As in `find_id_column`.
        options: The reader's options.

    Returns:
        The pivot, or None if the table is in wide format.
    """
    textual = [name for name in cells if not is_numeric_column(cells[name], options.missing)]
    values = [name for name in cells if VALUE_NAME_PATTERN.fullmatch(normalize_name(name))]
    tags = [name for name in cells if values and TAG_NAME_PATTERN.fullmatch(normalize_name(name))]
    tags = [name for name in tags if strip_cells(cells[name].head(INSPECTED_ROW_COUNT)).count()]
    numeric = [name for name in cells if name not in textual]
    values = values or [name for name in numeric if "quality" not in normalize_name(name)]
    if len(values) != 1:
        return None
    tag = tags[0] if tags else find_id_column(cells[list(dict.fromkeys(textual + values))], keys)
    return LongFormatPivot(tag, values[0], options) if tag and tag in tags + textual else None
