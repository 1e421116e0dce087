"""Upgrade states of formats 1 and 2. The migration table calls these functions."""

from typing import Any

import numpy as np

from cpscli.drift.column_group import ColumnGroupDetector, DetectorConfig
from cpscli.drift.monitor import StreamMonitor
from cpscli.drift.processed_ranges import ProcessedTimeRanges
from cpscli.drift.profile import ColumnProfile, CycleRemover
from cpscli.drift.row_buffer import RowBuffer

type Attributes = dict[str, Any]


class LegacyProfile:
    """Format 2's cycle of all columns of a detector: `levels` is slots by columns."""

    start: np.datetime64 | np.timedelta64
    levels: np.ndarray


def upgrade_column_group(stored: Attributes) -> Attributes:
    """Split a `LegacyProfile` into one profile per column."""
    if "profile" not in stored:
        return stored
    upgraded: Attributes = stored | {"cycle_removers": {}}
    if profile := upgraded.pop("profile"):
        config = stored["config"]
        for column, offsets in zip(config.columns, profile.levels.T, strict=True):
            column_profile = ColumnProfile(config.cycle_days, profile.start, offsets)
            upgraded["cycle_removers"][column] = CycleRemover(column_profile)
    return upgraded


def upgrade_monitor(stored: Attributes) -> Attributes:
    """Format 2 did not record its events, so a replay must report none of the stored rows."""
    defaults = StreamMonitor("", None, min_alarm_index=stored["buffer"].stop)
    return vars(defaults) | stored


def upgrade_state(stored: Attributes) -> Attributes:
    """Convert format 1, which had one detector and kept recent times without their values."""
    if "marks" not in stored:
        return stored
    detector = stored["detector_name"]
    window = stored["window"]
    names = stored["names"]
    times = stored["times"]
    stop = detector.rows_seen
    start = stop - (0 if times is None else len(times))
    values = np.full((stop - start, len(names)), np.nan)
    buffer = RowBuffer(values, times, np.arange(start, stop), start)
    config = DetectorConfig(list(range(len(names))), window, [])
    monitor = StreamMonitor(
        type(detector).__name__,
        window,
        column_names=names,
        buffer=buffer,
        groups=[ColumnGroupDetector(config, detector, concept=detector.concept)],
        max_concept_id=detector.concept,
        is_config_final=True,
        valid_row_count=stored["readable"],
    )
    ranges = ProcessedTimeRanges()
    ranges.add_rows(buffer, buffer)
    if start and times is not None and times.dtype.kind == "M":  # all earlier times are processed
        ranges.ranges[0][0] = np.datetime64("1900")
    parser = stored["timestamp_parser"]
    used_columns = [*names, *(parser.columns if parser else ())]
    ignored_columns = [name for name in stored["header"] if name not in used_columns]
    return {
        "detector_name": monitor.detector_name,
        "window": window,
        "reader_arguments": {"ignore": ignored_columns, "missing": stored["missing"]},
        "is_resumable": True,
        "is_window_automatic": False,
        "timestamp_parser": parser,
        "header": stored["header"],
        "line_count": stop,
        "monitors": {None: monitor},
        "processed_ranges": {None: ranges},
        "label_columns": [],
    }
