"""Steps 2 to 4 of IKASL: from a window's cluster centres to its layer of nodes (section 4)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cpslib.drift.gsom import grow_map
from cpslib.drift.jit import jit, jit_internal
from cpslib.drift.kmeans import find_nearest
from cpslib.validation import FloatArray

MIN_HIT_FRACTION = 0.05  # a node is kept if it represents more than this fraction of the rows
NODE_WEIGHT = 0.7  # a generalised node is this much of the node itself,
NEIGHBOUR_WEIGHT = 0.3  # and this much of the mean of its neighbours
NEIGHBOUR_STEPS = 2  # within this many lattice steps
# A centre this far from every node, as a fraction of the unit cube's diagonal, starts a new map.
NEW_MAP_DISTANCE = 0.6
NO_PARENT = -1  # the parent index of a node in a new map
REFERENCE_LAYER_COUNT = 3  # the number of layers that represent a concept once it has ended


@dataclass(slots=True)
class Layer:
    """The generalised nodes of one window, in the stream's units. An absent column is NaN.

    Attributes:
        start: The index of the window's first row.
        stop: The index after its last row.
        nodes: The generalised nodes, shape (n_nodes, n_columns).
        means: The mean of the rows that each node represents, of the same shape.
        standard_deviations: The standard deviations of those rows, of the same shape.
        hits: The fraction of the rows that each node represents, shape (n_nodes,).
        parents: For each node, the index of its seed in the previous layer, or NO_PARENT.
        window_moments: The window's means and standard deviations, shape (2, n_columns).
        coverage: The fraction of the rows in which each column has a value, shape (n_columns,).
        distance: The distance from the previous layer, or NaN for the first layer.
        threshold: The value that `distance` had to exceed to be a rise, or NaN if unknown.
    """

    start: int
    stop: int
    nodes: FloatArray
    means: FloatArray
    standard_deviations: FloatArray
    hits: FloatArray
    parents: np.ndarray
    window_moments: FloatArray
    coverage: FloatArray
    distance: float = np.nan
    threshold: float = np.nan


class Drift(NamedTuple):
    """A drift that step 6 has found, before step 7 identifies the new concept."""

    before: list[Layer]  # the last layers of the concept that has ended
    after: Layer  # the layer at which the distance fell
    onset: int  # the estimated index of the new concept's first row
    distance: float  # the peak layer distance
    moment_change: FloatArray  # scaled, in means and standard deviations, shape (2, n_columns)


Archive = dict[int, list[Layer]]  # each past concept's last layers, least recently seen first


@jit()
def learn_layer(
    centres: FloatArray,
    variances: FloatArray,
    counts: FloatArray,
    previous_nodes: FloatArray,
    spread_factor: float,
    epochs: int,
    new_map_distance: float,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, np.ndarray, int]:
    """Grow a map from each previous node, and generalise the maps' nodes with the most hits.

    Each centre goes to the nearest previous node. A node that receives no centre is forgotten.

    Args:
        centres: Cluster centres in [0, 1], shape (n_centres, n_columns).
        variances: The variances of each centre's rows, of the same shape.
        counts: The number of rows of each centre, shape (n_centres,).
        previous_nodes: The previous layer's scaled nodes, shape (n_previous, n_columns).
        spread_factor: See `grow_map`.
        epochs: See `grow_map`.
        new_map_distance: See NEW_MAP_DISTANCE.

    Returns:
        The `nodes`, `means`, `standard_deviations`, `hits` and `parents` of a `Layer`, still
        scaled, and the number of comparisons between centres and nodes.
    """
    centre_count, column_count = centres.shape
    seeds, seed_indices = _assign_centres(centres, previous_nodes, new_map_distance)
    nodes = np.empty((centre_count, column_count))
    means = np.empty((centre_count, column_count))
    deviations = np.empty((centre_count, column_count))
    hits = np.zeros(centre_count)
    parents = np.empty(centre_count, dtype=np.int64)
    node_count = 0
    comparison_count = 0
    for seed in range(seed_indices.max() + 1):
        members = np.flatnonzero(seed_indices == seed)
        if len(members) == 0:
            continue
        if len(previous_nodes):
            initial_nodes = seeds[seed : seed + 1]
        else:
            initial_nodes = centres[np.arange(4) * centre_count // 4]
        weights, lattice, map_comparisons = grow_map(
            centres[members], initial_nodes, spread_factor, epochs
        )
        comparison_count += map_comparisons

        # Each centre passes its rows, as sums of values and of squares, to its nearest node.
        row_counts = np.zeros(len(weights))
        sums = np.zeros((len(weights), 2, column_count))
        for centre in members:
            node, _ = find_nearest(weights, len(weights), centres, int(centre))
            row_counts[node] += counts[centre]
            for j in range(column_count):
                mean = centres[centre, j]
                sums[node, 0, j] += counts[centre] * mean
                sums[node, 1, j] += counts[centre] * (variances[centre, j] + mean**2)
        for node in range(len(weights)):
            if row_counts[node] > 0:
                generalise_node(weights, lattice, node, nodes[node_count])
                for j in range(column_count):
                    mean = sums[node, 0, j] / row_counts[node]
                    mean_square = sums[node, 1, j] / row_counts[node]
                    means[node_count, j] = mean
                    deviations[node_count, j] = np.sqrt(max(mean_square - mean**2, 0.0))
                hits[node_count] = row_counts[node]
                parents[node_count] = seed if seed < len(previous_nodes) else NO_PARENT
                node_count += 1

    is_kept = hits > MIN_HIT_FRACTION * counts.sum()
    is_kept[hits.argmax()] = True
    kept = np.flatnonzero(is_kept)
    fractions = hits[kept] / hits[kept].sum()
    return nodes[kept], means[kept], deviations[kept], fractions, parents[kept], comparison_count


@jit()
def generalise_node(weights: FloatArray, lattice: np.ndarray, node: int, out: FloatArray) -> None:
    """Blend one node of a map with the mean of its lattice neighbours.

    Args:
        weights: The map's nodes, shape (n_nodes, n_columns).
        lattice: Their lattice coordinates, shape (n_nodes, 2).
        node: The index of the node to generalise.
        out: Receives the generalised node, shape (n_columns,).
    """
    out[:] = 0.0
    neighbour_count = 0
    for other in range(len(weights)):
        dx = lattice[other, 0] - lattice[node, 0]
        dy = lattice[other, 1] - lattice[node, 1]
        if 0 < abs(dx) + abs(dy) <= NEIGHBOUR_STEPS:
            neighbour_count += 1
            for j in range(len(out)):
                out[j] += weights[other, j]
    for j in range(len(out)):
        neighbour_mean = out[j] / neighbour_count if neighbour_count else weights[node, j]
        out[j] = NODE_WEIGHT * weights[node, j] + NEIGHBOUR_WEIGHT * neighbour_mean


@jit_internal()
def _assign_centres(
    centres: FloatArray, previous_nodes: FloatArray, new_map_distance: float
) -> tuple[FloatArray, np.ndarray]:
    """Return the maps' seeds, and each centre's seed index. The first layer has a single map."""
    seeds = np.concatenate((previous_nodes, centres))
    seed_count = len(previous_nodes)
    seed_indices = np.zeros(len(centres), dtype=np.int64)
    if seed_count == 0:
        return seeds, seed_indices
    for centre in range(len(centres)):
        seed_indices[centre], distance = find_nearest(seeds, seed_count, centres, centre)
        if distance > new_map_distance * np.sqrt(centres.shape[1]) + 1e-6:
            for j in range(centres.shape[1]):
                seeds[seed_count, j] = centres[centre, j]
            seed_indices[centre] = seed_count
            seed_count += 1
    return seeds, seed_indices
