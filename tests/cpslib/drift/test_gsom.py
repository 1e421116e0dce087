import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cpslib.drift.gsom import grow_map

INPUTS = np.random.default_rng(0).random((40, 2))


def test_grow_map_moves_node_without_growth_below_threshold():
    weights, _, comparison_count = grow_map(np.array([[0.6, 0.5]]), np.array([[0.5, 0.5]]), 0.83, 1)
    assert weights.tolist() == [[pytest.approx(0.6 - 0.1 * 0.7 * 0.85), 0.5]]
    assert comparison_count == 2


def test_grow_map_adds_four_neighbours_above_threshold():
    _, lattice, _ = grow_map(np.array([[1.0, 1.0]]), np.zeros((1, 2)), 0.83, 1)
    assert sorted(lattice.tolist()) == [[-1, 0], [0, -1], [0, 0], [0, 1], [1, 0]]


def test_grow_map_fits_better_with_higher_spread_factor():
    small, large = (grow_map(INPUTS, INPUTS[:4], spread, 5) for spread in (0.01, 0.9))
    assert len(large[0]) > len(small[0])
    errors = [cdist(INPUTS, weights).min(axis=1).mean() for weights, _, _ in (small, large)]
    assert errors[1] < errors[0]


def test_grow_map_lattice_is_connected_without_duplicates():
    weights, lattice, _ = grow_map(INPUTS, INPUTS[:1], 0.95, 3)
    steps = cdist(lattice, lattice, "cityblock") + 9 * np.eye(len(lattice))
    assert (steps.min(axis=1) == 1).all()
    assert 0 <= weights.min() <= weights.max() <= 1
