"""Checks for lesson 6: k-means, self-organising maps and the energy distance."""

import numpy as np
from scipy.spatial.distance import cdist

from cpslib.study.course.feedback import Arguments, Check, Function


def _draw_kmeans_arguments(rng: np.random.Generator) -> Arguments:
    return rng.uniform(0, 9, (3, 2)).round(2), rng.integers(2, 9, 3), rng.uniform(0, 9, 2).round(2)


def _make_kmeans_step(rate: Function, select_winner: Function = np.argmin) -> Function:
    """Return a k-means step whose learning rate is `rate(counts)`."""

    def step(centres: np.ndarray, counts: np.ndarray, row: np.ndarray) -> np.ndarray:
        is_winner = np.arange(len(centres)) == select_winner(cdist(centres, [row]))
        return centres + (is_winner * rate(counts))[:, None] * (row - centres)

    return step


def _draw_lattice(rng: np.random.Generator) -> Arguments:
    lattice = np.array([[0, 0], [1, 0], [0, 1], [2, 0]]) + rng.integers(3, size=2)
    return lattice, int(rng.integers(4)), rng.choice([0.5, 1.5, 2.0])


def _compute_lattice_distances(
    lattice: np.ndarray, winner: int, metric: str = "sqeuclidean"
) -> np.ndarray:
    return cdist(lattice, lattice, metric)[winner]


def _draw_layers(rng: np.random.Generator) -> Arguments:
    a = rng.integers(6, size=(2, 2)) * 1.0
    b = rng.integers(6, size=(3, 2)) * 1.0
    return a, rng.permutation([0.25, 0.75]), b, rng.permutation([0.1, 0.3, 0.6])


def _compute_energy_terms(*layers: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    """The mean distance across the layers, within the first and within the second."""
    a = layers[:2]
    b = layers[2:]
    return np.array(
        [
            weights @ cdist(nodes, other_nodes, metric) @ other_weights
            for (nodes, weights), (other_nodes, other_weights) in [(a, b), (a, a), (b, b)]
        ]
    )


_ENERGY_COEFFICIENTS = np.array([2, -1, -1])

kmeans_step = Check(
    _draw_kmeans_arguments,
    _make_kmeans_step(lambda counts: 1 / (counts + 1)),
    {
        "Count the new row too: add 1 to the winner's count.": _make_kmeans_step(
            lambda counts: 1 / counts
        ),
        "The winner goes half way, however many rows it stands for.": _make_kmeans_step(
            lambda counts: 0.5
        ),
        "The winner moves away from the row.": _make_kmeans_step(lambda counts: -1 / (counts + 1)),
        "You move the farthest centre, not the nearest.": _make_kmeans_step(
            lambda counts: 1 / (counts + 1), np.argmax
        ),
        "Every centre moves. Only the nearest should.": (
            lambda centres, counts, row: centres + (row - centres) / (counts[:, None] + 1)
        ),
    },
)

neighbourhood = Check(
    _draw_lattice,
    lambda lattice, winner, radius: np.exp(
        -0.5 * _compute_lattice_distances(lattice, winner) / radius**2
    ),
    {
        "The distance should be squared.": (
            lambda lattice, winner, radius: np.exp(
                -0.5 * _compute_lattice_distances(lattice, winner, "euclidean") / radius**2
            )
        ),
        "The 2 is missing.": (
            lambda lattice, winner, radius: np.exp(
                -_compute_lattice_distances(lattice, winner) / radius**2
            )
        ),
        "The radius should be squared.": (
            lambda lattice, winner, radius: np.exp(
                -0.5 * _compute_lattice_distances(lattice, winner) / radius
            )
        ),
        "You multiply by the radius where you should divide. Check your brackets.": (
            lambda lattice, winner, radius: np.exp(
                -_compute_lattice_distances(lattice, winner) / 2 * radius**2
            )
        ),
        "Your pull grows with the distance. Check the sign.": (
            lambda lattice, winner, radius: np.exp(
                0.5 * _compute_lattice_distances(lattice, winner) / radius**2
            )
        ),
    },
)

energy_distance = Check(
    _draw_layers,
    lambda *layers: _ENERGY_COEFFICIENTS @ _compute_energy_terms(*layers),
    {
        "That is only m(A, B), which is not 0 even for a layer against itself.": (
            lambda *layers: _compute_energy_terms(*layers)[0]
        ),
        "m(A, B) has a factor of 2.": (
            lambda *layers: np.array([1, -1, -1]) @ _compute_energy_terms(*layers)
        ),
        "You treat all nodes alike. Weight each pair by both nodes' fractions.": (
            lambda *layers: (
                _ENERGY_COEFFICIENTS
                @ _compute_energy_terms(layers[0], np.ones(2) / 2, layers[2], np.ones(3) / 3)
            )
        ),
        "You use squared distances, which would see only a change of the mean.": (
            lambda *layers: (
                _ENERGY_COEFFICIENTS @ _compute_energy_terms(*layers, metric="sqeuclidean")
            )
        ),
    },
)
