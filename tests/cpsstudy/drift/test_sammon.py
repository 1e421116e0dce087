import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from cpsstudy.drift.sammon import compute_sammon_mapping


def test_sammon_mapping_is_exact_for_plane_with_duplicate():
    rng = np.random.default_rng(0)
    points = (rng.random((20, 2)) @ rng.random((2, 5)))[[*range(20), 0]]
    positions, stress = compute_sammon_mapping(points)
    assert pdist(positions) == pytest.approx(pdist(points), abs=1e-6)
    assert stress < 1e-10


def test_sammon_mapping_has_lower_stress_than_pca():
    points = np.random.default_rng(0).random((40, 6))
    distances = pdist(points)

    def compute_stress(positions):
        return np.sum((distances - pdist(positions)) ** 2 / distances) / distances.sum()

    positions, stress = compute_sammon_mapping(points)
    assert stress == pytest.approx(compute_stress(positions))
    assert stress < 0.6 * compute_stress(PCA(2).fit_transform(points))
