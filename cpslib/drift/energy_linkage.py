"""Our default linkage for IKASL: Szekely and Rizzo's energy distance. It is not in the paper.

It is twice the mean distance across two layers, minus the mean distance within each. A node
counts as the rows that it represents, with their mean, variance and fraction of the window. So
unlike the nearest linkage, it changes little when the same rows are divided among other nodes.
"""

import numpy as np

from cpslib.drift.distances import (
    Distance,
    NodeMoments,
    compute_euclidean,
    compute_node_distances,
    stack_nodes,
)
from cpslib.drift.jit import jit
from cpslib.drift.layers import Layer
from cpslib.drift.scaling import RangeScaler
from cpslib.validation import FloatArray


def compute_energy_linkage(a: Layer, b: Layer, scaler: RangeScaler, distance: Distance) -> float:
    """Return the energy distance between two layers.

    Args:
        a: The earlier layer.
        b: The later layer.
        scaler: The column ranges by which both are scaled.
        distance: The distance between nodes.
    """
    if distance == "euclidean":  # the default, so it takes one compiled call
        moments_a = (a.means, a.standard_deviations, a.coverage)
        moments_b = (b.means, b.standard_deviations, b.coverage)
        return _compute_euclidean_energy(
            moments_a, moments_b, scaler.low, scaler.span, a.hits, b.hits
        )
    distances = compute_node_distances(a, b, scaler, distance, as_clusters=True)
    return _compute_energy_distance(distances, a.hits, b.hits)


def compute_null_distance(a: Layer, b: Layer, scaler: RangeScaler, distance: Distance) -> float:
    """Return the expected energy distance if both windows were independent rows of one concept.

    Args:
        a: The earlier layer.
        b: The later layer.
        scaler: The column ranges by which both are scaled.
        distance: The distance between nodes.
    """
    distances = compute_node_distances(a, b, scaler, distance, as_clusters=True)
    split = len(a.hits)
    within_a = a.hits @ distances[:split, :split] @ a.hits
    within_b = b.hits @ distances[split:, split:] @ b.hits
    return float(within_a / (a.stop - a.start) + within_b / (b.stop - b.start))


@jit()
def _compute_energy_distance(
    distances: FloatArray, hits_a: FloatArray, hits_b: FloatArray
) -> float:
    """Return the energy distance from the matrix of `distances` between both layers' nodes."""
    signed_hits = np.concatenate((hits_a, -hits_b))
    total = 0.0
    for a in range(len(signed_hits)):
        for b in range(len(signed_hits)):
            total -= signed_hits[a] * signed_hits[b] * distances[a, b]
    return max(total, 0.0)


@jit()
def _compute_euclidean_energy(
    a: NodeMoments,
    b: NodeMoments,
    low: FloatArray,
    span: FloatArray,
    hits_a: FloatArray,
    hits_b: FloatArray,
) -> float:
    nodes, variances, _ = stack_nodes(a, b, low, span)
    return _compute_energy_distance(compute_euclidean(nodes, variances), hits_a, hits_b)
