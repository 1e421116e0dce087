"""The base class of the drift detectors: buffering, input validation, events and pickling."""

from abc import ABC, abstractmethod
from math import hypot, inf
from operator import itemgetter
from struct import Struct
from struct import error as StructError
from typing import Any, ClassVar, Literal

import numpy as np
from river.base import Base

from cpslib.drift.events import DriftEvent, DriftKind
from cpslib.serialization.versions import check_format_version
from cpslib.validation import CHUNK_CELLS, ColumnNames, FloatArray, convert_rows

# These limits keep a detector's memory to about 1 GB.
MAX_WINDOW_CELLS = 10_000_000  # window times the number of columns
MAX_COLUMNS = 10_000

FLOAT_BYTES = 8


class Detector(Base, ABC):
    """A drift detector that takes a stream row by row or in batches, with the same result.

    It is a river estimator: `clone()` returns an unused detector with the same parameters, so a
    subclass keeps each argument of its `__init__` in an attribute of the same name.

    A subclass processes the stream in steps of several rows, and defines the three abstract
    methods below. All of its attributes are pickled. When they change, it raises `format_version`
    and gets an entry in `cpslib.serialization.migrations`.

    Attributes:
        events: Every `DriftEvent` so far.
        drift_detected: Whether the latest row raised an alarm.
        columns: The column names or indices; None before the first row.
    """

    format_version: ClassVar[int] = 1
    warning_detected = False  # some river models read this early warning, which is never set
    window: int | Literal["auto"]

    def __init__(self) -> None:
        self.events: list[DriftEvent] = []
        self.drift_detected = False
        self.columns: ColumnNames | None = None
        self._processed_row_count = 0
        self._row_buffer = bytearray()  # the rows of an incomplete step, as packed floats
        self._step_bytes = 0

    @abstractmethod
    def _allocate_state(self, n_columns: int) -> None:
        """Allocate the state. Called once, after the first rows have been validated."""

    @abstractmethod
    def _get_step_size(self) -> int:
        """Return the number of rows in the next step. It may differ between steps."""

    @abstractmethod
    def _process_rows(self, rows: FloatArray, first_row: int, /) -> int:
        """Process one or more complete steps from the start of `rows`.

        An alarm is reported with `_record_event`, at the last row of its step.

        Args:
            rows: C-ordered values, shape (n_rows, n_columns), with NaN for missing values. The
                array may be the caller's, so it must be neither modified nor kept.
            first_row: The index of ``rows[0]`` in the stream.

        Returns:
            The number of rows processed. The remaining rows are passed again.
        """

    @property
    def rows_seen(self) -> int:
        """The number of rows received, which is also the index of the next row."""
        row_bytes = FLOAT_BYTES * len(self.columns or (0,))
        return self._processed_row_count + len(self._row_buffer) // row_bytes

    def update(self, row: Any) -> None:
        """Process one row, and set `drift_detected`.

        Args:
            row: A dict, a list, an array or a single number. None and NaN are missing values.

        Raises:
            ValueError: For an infinite value, text or a change of columns. The detector is
                then unchanged.
        """
        # Fast path: two calls into C validate and pack a plain row. update_many takes the rest.
        row_type = type(row)
        try:
            if row_type is list or row_type is tuple:
                values = row
            elif row_type is dict:
                values = self._get_values(row) if len(row) == self._column_count else ()
            elif row_type is np.ndarray:
                values = row.tolist() if row.dtype.kind in "fiub" else ()
            else:
                values = (row,) if isinstance(row, (float, int)) else ()
            # hypot rejects text, and is infinite if any value is, even if another is NaN.
            packed = self._pack_row(*values) if hypot(*values) != inf else None
        except (AttributeError, KeyError, OverflowError, StructError, TypeError):
            packed = None
        if packed is None:
            self.update_many([row])
            return
        buffer = self._row_buffer
        buffer += packed
        self.drift_detected = len(buffer) == self._step_bytes and self._flush_buffer()

    def update_many(self, rows: Any) -> list[DriftEvent]:
        """Process a batch of rows.

        Args:
            rows: An array or a DataFrame of shape (n_rows, n_columns), or a sequence of rows.
                A flat sequence of numbers is a stream of one column.

        Returns:
            The events that these rows raised.

        Raises:
            ValueError: If any row is invalid (see `update`), or if the stream has more than
                10,000 columns or 10 million values in one window. No row is then processed.
        """
        table, columns = convert_rows(rows, self.columns, self.rows_seen)
        if columns is None or len(table) == 0:
            return []
        if self.columns is None:
            self._start_stream(columns)

        event_count = len(self.events)
        start = 0
        while start < len(table):
            missing_bytes = self._step_bytes - len(self._row_buffer)
            missing_rows = missing_bytes // (FLOAT_BYTES * len(columns))
            if self._row_buffer or len(table) - start < missing_rows:
                self._row_buffer += table[start : start + missing_rows].tobytes()
                start += missing_rows
                if len(self._row_buffer) == self._step_bytes:
                    self._flush_buffer()
            else:
                chunk = table[start : start + max(missing_rows, CHUNK_CELLS // len(columns))]
                start += self._process_chunk(np.require(chunk, requirements=["C", "W", "A"]))
        new_events = self.events[event_count:]
        self.drift_detected = bool(new_events) and new_events[-1].detected_at == self.rows_seen - 1
        return new_events

    def _start_stream(self, columns: ColumnNames) -> None:
        """Check the size limits, and only then allocate the state."""
        if len(columns) > MAX_COLUMNS:
            raise ValueError(
                f"rows must have at most {MAX_COLUMNS:,} columns; got {len(columns):,}."
            )
        window = self._get_step_size() if self.window == "auto" else self.window
        if window > MAX_WINDOW_CELLS // len(columns):
            raise ValueError(
                f"window times the number of columns must be at most {MAX_WINDOW_CELLS:,}; "
                f"got window={window:,} and {len(columns):,} columns."
            )
        self._allocate_state(len(columns))
        self.columns = columns
        self._create_row_packer(columns)
        self._advance_position(0)

    def _record_event(
        self,
        detected_at: int,
        onset: int,
        kind: DriftKind,
        concept: int,
        distance: float,
        attribution: FloatArray,
        moved: dict[Any, tuple[str, ...]] | None = None,
    ) -> None:
        """Append an event. `attribution` has a non-negative weight per column, on any scale."""
        assert self.columns is not None
        total = attribution.sum()
        fractions = (
            attribution / total if total > 0 else np.full_like(attribution, 1 / len(self.columns))
        )
        features = zip(self.columns, fractions.tolist(), strict=True)
        event = DriftEvent(
            detected_at=int(detected_at),
            onset=int(onset),
            kind=kind,
            concept=int(concept),
            distance=float(distance),
            features=dict(sorted(features, key=itemgetter(1), reverse=True)),
            moved=moved or {},
        )
        self.events.append(event)

    def _flush_buffer(self) -> bool:
        """Process the buffered step, and return whether it raised an alarm."""
        event_count = len(self.events)
        rows = np.frombuffer(self._row_buffer).reshape(-1, self._column_count)
        self._row_buffer = bytearray()
        self._advance_position(self._process_rows(rows, self._processed_row_count))
        return len(self.events) > event_count

    def _process_chunk(self, rows: FloatArray) -> int:
        """Process all complete steps in `rows`, and return their number of rows."""
        start = 0
        while rows[start:].nbytes >= self._step_bytes:
            row_count = self._process_rows(rows[start:], self._processed_row_count)
            self._advance_position(row_count)
            start += row_count
        return start

    def _advance_position(self, row_count: int) -> None:
        self._processed_row_count += row_count
        self._step_bytes = FLOAT_BYTES * self._column_count * self._get_step_size()

    def _create_row_packer(self, columns: ColumnNames) -> None:
        self._column_count = len(columns)
        self._pack_row = Struct(f"{len(columns)}d").pack
        name = columns[0]  # an itemgetter of one name would not return a tuple
        self._get_values = itemgetter(*columns) if len(columns) > 1 else lambda row: (row[name],)

    def __getstate__(self) -> dict[str, Any]:
        transient = ("_pack_row", "_get_values")
        state = {name: value for name, value in vars(self).items() if name not in transient}
        return {"format_version": self.format_version, "state": state}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        version, state = stored["format_version"], stored["state"]
        check_format_version(f"This {type(self).__name__}", version, self.format_version)
        for name, value in state.items():
            setattr(self, name, value)
        if self.columns is not None:
            self._create_row_packer(self.columns)
