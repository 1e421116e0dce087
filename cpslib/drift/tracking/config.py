"""The tracker's constants. Users need not set them. The book's comparison chapter chooses them."""

from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True)
class TrackerConfig:
    """Durations are in steps of half a window. A score is a squared difference over a variance.

    Attributes:
        threshold: The evidence that an alarm needs for each column.
        warmup_steps: The step of the stream at which `threshold` is still doubled.
        baseline_factor: An alarm also needs this multiple of the stream's baseline evidence.
        narrow_factor: Divided by the number of columns, it is added to `baseline_factor`,
            because the evidence of a few columns fluctuates more.
        allowance: The score up to which a feature gives no evidence.
        half_confidence_steps: The age of a concept at which a difference from it counts half.
        memory_steps: The time constant with which a concept's moments follow the stream.
        recent_variance_weight: The weight of the latest steps' own variance in the noise.
        local_floor: The minimum noise, as a fraction of the column's current variance.
        stream_floor: The minimum noise, as a fraction of the variance over the whole stream.
        rest_fraction: The fraction of the stream's variance at which a column's rhythm and
            correlations count half.
        pattern_weight: The weight of rhythm, and of correlation, relative to the level.
        jump_threshold: The size of a jump in level, in standard deviations of the rows.
        trend_threshold: The score from which a slow step, a ramp or a reversal is a change.
        match_threshold: The distance within which an archived concept has returned.
    """

    threshold: float = 0.34
    warmup_steps: float = 44.0
    baseline_factor: float = 1.3
    narrow_factor: float = 12.0
    allowance: float = 0.092
    half_confidence_steps: float = 16.0
    memory_steps: float = 40.0
    recent_variance_weight: float = 1.9
    local_floor: float = 0.001
    stream_floor: float = 0.019
    rest_fraction: float = 0.086
    pattern_weight: float = 3.2
    jump_threshold: float = 7.0
    trend_threshold: float = 40.0
    match_threshold: float = 2.5

    def to_record(self) -> Any:
        """Return the fields as a one-element structured array, which compiled code can read."""
        return np.array([astuple(self)], [(field.name, float) for field in fields(self)])
