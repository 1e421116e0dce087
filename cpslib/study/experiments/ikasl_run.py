"""A trace of the paper's detector: every layer that it builds, and their distances."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from cpslib.drift.events import DriftEvent, DriftKind
from cpslib.drift.ikasl import IKASLDetector
from cpslib.drift.layers import Layer


class RecordedEvent(NamedTuple):
    """The first four fields of a `DriftEvent`. A record stores them as a list, in this order."""

    detected_at: int
    onset: int
    kind: DriftKind
    concept: int


def all_layers(detector: IKASLDetector, rows: Any) -> list[Layer]:
    """Run a detector over a whole stream, and collect the layers that it would discard.

    Args:
        detector: A detector that has seen no rows.
        rows: The stream, shape (n_rows, n_columns), with at least two windows of rows.

    Returns:
        One layer for each complete window that has any values, in order.
    """
    rows = np.ascontiguousarray(rows, dtype=float)
    if len(rows) < 2 * detector.next_window:
        raise ValueError(
            f"window must be at most half of the stream's {len(rows):,} rows; "
            f"got {detector.next_window:,}."
        )
    layers = []
    while (start := detector.rows_seen) < len(rows):
        detector.update_many(rows[start : start + detector.next_window])
        if detector.layers and detector.layers[-1].start == start:
            layers.append(detector.layers[-1])
    return layers


def trace(layers: list[Layer], events: Iterable[DriftEvent]) -> dict[str, Any]:
    """Summarise a run for `distance_chart`.

    Args:
        layers: The result of `all_layers`.
        events: The detector's events.

    Returns:
        Each layer's "stop", "distance" and "threshold", as lists, and the packed "events".
    """
    return {
        "stop": [layer.stop for layer in layers],
        "distance": round_significant([layer.distance for layer in layers]),
        "threshold": round_significant([layer.threshold for layer in layers]),
        "events": pack_events(events),
    }


def pack_events(events: Iterable[DriftEvent]) -> list[RecordedEvent]:
    """Return the fields of `events` that a record stores."""
    return [RecordedEvent(e.detected_at, e.onset, e.kind, e.concept) for e in events]


def unpack_events(stored: Iterable[Any]) -> list[RecordedEvent]:
    """Convert a record's `stored` events from lists to named tuples."""
    return [RecordedEvent(*event) for event in stored]


def round_significant(values: Iterable[float]) -> list[float]:
    """Round `values` to eight significant digits, which is within `verify`'s tolerance."""
    return [float(f"{value:.8g}") for value in values]
