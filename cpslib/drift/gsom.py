"""Step 2 of IKASL: a growing self-organising map (GSOM), for inputs in [0, 1].

A map is a set of nodes on a square lattice. Each input moves the nearest node, and its lattice
neighbours, toward itself. A node whose accumulated error passes a threshold gets new neighbours.
The paper gives no constants, so these are the defaults of a public implementation of IKASL,
https://github.com/razmik/self-learning-algorithm.
"""

import numpy as np

from cpslib.drift.jit import jit, jit_internal
from cpslib.drift.kmeans import find_nearest
from cpslib.validation import FloatArray

INITIAL_LEARNING_RATE = 0.3
INITIAL_RADIUS = 4.0  # in lattice steps; it decays to 1
# Each epoch multiplies the learning rate by RATE_DECAY * (1 - DAMPING * initial nodes / nodes).
RATE_DECAY = 0.9
DAMPING = 0.95
SMOOTHING_FACTOR = 0.5  # scales the learning rate and the radius in the smoothing phase
ERROR_SPREAD_FACTOR = 1.1  # multiplies the errors of the neighbours of a node that cannot grow
DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))


# Inlined: numba's cache cannot always hold a function that returns arrays both alone and linked.
@jit(inline="always")
def grow_map(
    inputs: FloatArray, start: FloatArray, spread_factor: float, epochs: int
) -> tuple[FloatArray, np.ndarray, int]:
    """Train a map in a growing phase, and then in a smoothing phase without growth.

    Args:
        inputs: Points in [0, 1], shape (n_inputs, n_columns).
        start: The map's one or four initial nodes, shape (1, n_columns) or (4, n_columns).
        spread_factor: Between 0 and 1. A node grows once its accumulated error exceeds
            ``-n_columns * ln(spread_factor)``.
        epochs: The number of passes over `inputs` in each phase.

    Returns:
        The nodes, shape (n_nodes, n_columns); their lattice coordinates, shape (n_nodes, 2); and
        the number of comparisons between inputs and nodes.
    """
    column_count = inputs.shape[1]
    node_count = len(start)
    capacity = node_count + 4 * len(inputs) * epochs  # an input adds at most four nodes
    weights = np.empty((capacity, column_count))
    errors = np.zeros(capacity)
    lattice = np.empty((capacity, 2), dtype=np.int64)
    for node in range(node_count):
        lattice[node, 0] = node % 2
        lattice[node, 1] = node // 2
        for j in range(column_count):
            weights[node, j] = start[node, j]

    growth_threshold = -column_count * np.log(spread_factor)
    damping = DAMPING * node_count
    comparison_count = 0
    for phase_factor in (1.0, SMOOTHING_FACTOR):
        is_growing = phase_factor == 1
        learning_rate = INITIAL_LEARNING_RATE * phase_factor
        for epoch in range(epochs):
            radius = (INITIAL_RADIUS * phase_factor) ** (1 - epoch / max(epochs - 1, 1))
            for row in range(len(inputs)):
                winner, error = find_nearest(weights, node_count, inputs, row)
                comparison_count += node_count
                for node in range(node_count):
                    dx = lattice[node, 0] - lattice[winner, 0]
                    dy = lattice[node, 1] - lattice[winner, 1]
                    squared_distance = (dx**2 + dy**2) / radius**2
                    if squared_distance <= 1:
                        step = learning_rate * np.exp(-squared_distance / 2)
                        for j in range(column_count):
                            weights[node, j] += step * (inputs[row, j] - weights[node, j])
                errors[winner] += error
                if is_growing and errors[winner] > growth_threshold:
                    node_count = _add_neighbours(weights, lattice, errors, node_count, winner)
                    errors[winner] = growth_threshold / 2
            learning_rate *= RATE_DECAY * (1 - damping / node_count)
    return weights[:node_count], lattice[:node_count], comparison_count


@jit_internal()
def _add_neighbours(
    weights: FloatArray, lattice: np.ndarray, errors: FloatArray, node_count: int, winner: int
) -> int:
    """Fill the free positions around `winner`, or else spread its error. Return the node count."""
    x = lattice[winner, 0]
    y = lattice[winner, 1]
    new_count = node_count
    for dx, dy in DIRECTIONS:
        if _find_node(lattice, node_count, x + dx, y + dy) < 0:
            opposite = _find_node(lattice, node_count, x - dx, y - dy)
            lattice[new_count, 0] = x + dx
            lattice[new_count, 1] = y + dy
            for j in range(weights.shape[1]):
                slope = weights[winner, j] - weights[opposite, j] if opposite >= 0 else 0.0
                weights[new_count, j] = min(max(weights[winner, j] + slope, 0.0), 1.0)
            new_count += 1
    if new_count == node_count:
        for dx, dy in DIRECTIONS:
            errors[_find_node(lattice, node_count, x + dx, y + dy)] *= ERROR_SPREAD_FACTOR
    return new_count


@jit_internal()
def _find_node(lattice: np.ndarray, node_count: int, x: int, y: int) -> int:
    """Return the index of the node at lattice position (`x`, `y`), or -1 if it is free."""
    for node in range(node_count):
        if lattice[node, 0] == x and lattice[node, 1] == y:
            return node
    return -1
