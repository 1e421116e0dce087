"""Detector window lengths, in rows."""

DEFAULT_WINDOW = 50
MIN_WINDOW = 8
MIN_WINDOW_COUNT = 8  # a detector learns from the first windows, and needs more for an alarm
SHORT_FILE_WINDOW_COUNT = 20
IGNORED_CYCLE_WINDOWS = 3  # the tracker ignores a cycle whose period is at most this many windows


def choose_short_file_window(row_count: int) -> int | None:
    """Return the window for a file that is too short for DEFAULT_WINDOW, or None."""
    if row_count >= MIN_WINDOW_COUNT * DEFAULT_WINDOW:
        return None
    return max(row_count // SHORT_FILE_WINDOW_COUNT, MIN_WINDOW)
