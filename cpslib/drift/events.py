"""The event that a drift detector reports."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

DriftKind = Literal["abrupt", "gradual", "reoccurring"]


@dataclass(frozen=True)
class DriftEvent:
    """One change of concept. Rows are numbered from 0, at the stream's start.

    Attributes:
        detected_at: The row that raised the alarm.
        onset: The estimated first row of the change.
        kind: ``"reoccurring"`` if the new concept was seen before, else ``"abrupt"`` or
            ``"gradual"``.
        concept: The new concept's number, which returns with it. The stream starts in concept 0.
        distance: The size of the change, on the detector's own scale.
        features: Each column's fraction of the change, largest first. The fractions sum to 1.
            The keys are the column names, or their indices if the rows had no names.
        moved: For each column that clearly changed, the changed properties, strongest first:
            ``"level"``, ``"spread"``, ``"rhythm"`` or ``"correlation"``. Only `ConceptTracker`
            sets it.
    """

    detected_at: int
    onset: int
    kind: DriftKind
    concept: int
    distance: float
    features: dict[Hashable, float]
    moved: dict[Hashable, tuple[str, ...]] = field(default_factory=dict)
