import numpy as np
import pytest

from cpslib.drift.layers import NEW_MAP_DISTANCE, NO_PARENT, generalise_node, learn_layer


def make_layer(centres, counts, previous_nodes):
    centres = np.array(centres, dtype=float)
    clusters = (centres, np.full_like(centres, 0.01), np.array(counts, float))
    return learn_layer(*clusters, np.array(previous_nodes), 0.83, 2, NEW_MAP_DISTANCE)


def test_generalise_node_blends_neighbours_within_two_steps():
    weights = np.array([[1.0], [0.0], [0.4], [9.0]])
    out = np.empty(1)
    generalise_node(weights, np.array([[0, 0], [1, 0], [1, 1], [2, 1]]), 0, out)
    assert out == pytest.approx([0.7 * 1 + 0.3 * 0.2])


def test_learn_layer_inherits_forgets_and_creates_nodes():
    nodes, means, deviations, hits, parents, _ = make_layer(
        [[0.2], [1.0]], [30, 10], [[0.0], [0.2]]
    )
    assert parents.tolist() == [1, NO_PARENT]
    assert nodes.ravel() == pytest.approx([0.2, 1.0])
    assert means.ravel() == pytest.approx([0.2, 1.0])
    assert deviations.ravel() == pytest.approx([0.1, 0.1])
    assert hits.tolist() == [0.75, 0.25]


def test_learn_layer_drops_node_with_few_hits():
    assert make_layer([[0.0], [1.0]], [95, 5], [[0.0], [1.0]])[4].tolist() == [0]
    assert make_layer([[0.0], [1.0]], [94, 6], [[0.0], [1.0]])[4].tolist() == [0, 1]


def test_learn_layer_always_keeps_node_with_most_hits():
    centres = np.linspace(0, 1, 30)[:, None]
    assert make_layer(centres, [10] * 29 + [11], centres)[4].tolist() == [29]
