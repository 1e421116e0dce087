"""The concepts that the stream has left, kept so that they are recognised when they return."""

from typing import Any

import numpy as np

from cpslib.drift.tracking.state import COUNT, TrackerState
from cpslib.drift.tracking.statistics import compare_moments
from cpslib.drift.tracking.window_features import jit
from cpslib.validation import FloatArray

MAX_EARLIER_COUNT = 20.0  # steps: the weight of all earlier visits, when a new one is pooled in


class ConceptArchive:
    """The moments of at most `capacity` concepts. The least recently left one is evicted first.

    Args:
        capacity: The maximum number of concepts.
        shape: The shape of one concept's moments.

    Attributes:
        slots: Each concept's index into `moments`, in the order in which they were left.
        moments: Shape (n_concepts, 3, n_features, n_columns).
    """

    def __init__(self, capacity: int, shape: tuple[int, ...]) -> None:
        self.capacity = capacity
        self.slots: dict[int, int] = {}
        self.moments = np.empty((0, *shape))

    def store_concept(self, concept: int, moments: FloatArray) -> None:
        """Store the moments of a concept that has ended, pooled with its earlier visits."""
        if concept in self.slots:
            slot = self.slots.pop(concept)
            self.moments[slot] = _pool_moments(self.moments[slot], moments)
        elif len(self.slots) == self.capacity:
            slot = self.slots.pop(next(iter(self.slots)))
            self.moments[slot] = moments
        else:
            slot = len(self.slots)
            self.moments = np.concatenate([self.moments, moments[None]])
        self.slots[concept] = slot

    def find_nearest(
        self, recent: FloatArray, excluded: int, state: TrackerState, config_record: Any
    ) -> tuple[int, float]:
        """Find the archived concept that is nearest to the latest steps.

        Args:
            recent: The moments of the steps since the change.
            excluded: The concept that has just ended.
            state: The statistics of the stream.
            config_record: The result of `TrackerConfig.to_record`.

        Returns:
            The concept and its mismatch, which is below 1 for a return. Without another concept,
            `excluded` and infinity.
        """
        mismatches = _compute_mismatches(self.moments, recent, state, config_record).tolist()
        candidates = [
            (mismatches[slot], key) for key, slot in self.slots.items() if key != excluded
        ]
        mismatch, concept = min(candidates, default=(np.inf, excluded))
        return concept, mismatch


@jit
def _compute_mismatches(
    concepts: FloatArray, recent: FloatArray, state: TrackerState, config_record: Any
) -> FloatArray:
    """Divide each concept's distance by a threshold that grows with the size of the change."""
    config, distances = config_record[0], np.zeros(len(concepts) + 1)
    for slot in range(len(distances)):
        concept = concepts[slot] if slot < len(concepts) else state.concept
        scores, weights = compare_moments(
            concept, recent, state, config_record, config.local_floor, config.stream_floor
        )
        distance = 0.0
        for index in range(scores.size):
            distance += weights.flat[index] * max(scores.flat[index] - config.allowance, 0)
        distances[slot] = distance / recent.shape[2]
    return distances[:-1] / (config.match_threshold * np.sqrt(1 + distances[-1]))  # type: ignore[no-any-return]


def _pool_moments(earlier: FloatArray, latest: FloatArray) -> FloatArray:
    """Omit the variance between visits, with which one wrong match would attract further ones."""
    count = np.minimum(earlier[COUNT], MAX_EARLIER_COUNT) + latest[COUNT]
    pooled = earlier + latest[COUNT] / np.maximum(count, 1) * (latest - earlier)
    pooled[COUNT] = count
    return pooled
