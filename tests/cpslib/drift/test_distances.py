import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.stats import energy_distance, norm

from cpslib.drift import distances
from cpslib.drift.layer_metric import LayerMetric
from cpslib.drift.layers import Layer
from cpslib.drift.scaling import RangeScaler

NODES = np.random.default_rng(0).random((6, 3))
ZERO_VARIANCES = np.zeros_like(NODES)


def make_layer(nodes, hits):
    nodes = np.array(nodes)
    hits = np.array(hits or [1 / len(nodes)] * len(nodes))
    parents = np.zeros(len(nodes))
    coverage = 1.0 * ~np.isnan(nodes[0])
    return Layer(0, 1, nodes, nodes, 0 * nodes, hits, parents, nodes, coverage)


def measure_layers(a, b, linkage, hits_a=None, hits_b=None):
    scaler = RangeScaler(len(a[0]))
    scaler.low[:] = 0
    scaler.span[:] = 1
    metric = LayerMetric(scaler, "euclidean", linkage)
    return metric.compute_distance(make_layer(a, hits_a), make_layer(b, hits_b))


def test_euclidean_and_mahalanobis_match_scipy():
    covariance = np.cov(NODES.T)
    assert distances.compute_euclidean(NODES, ZERO_VARIANCES) == pytest.approx(cdist(NODES, NODES))
    expected = cdist(NODES, NODES, "mahalanobis", VI=np.linalg.inv(covariance))
    assert distances.compute_mahalanobis(NODES, ZERO_VARIANCES, covariance) == pytest.approx(
        expected
    )


def test_euclidean_equals_rms_distance_between_rows():
    a, b = np.random.default_rng(1).random((2, 30, 3))
    matrix = distances.compute_euclidean(
        np.array([a.mean(0), b.mean(0)]), np.array([a.var(0), b.var(0)])
    )
    assert matrix[0, 1] == pytest.approx(np.sqrt(cdist(a, b, "sqeuclidean").mean()))


def test_pooled_covariance_ignores_offset_between_layers():
    nodes = np.vstack([NODES, NODES + 5])
    hits = np.full(6, 1 / 6)
    expected = np.cov(NODES.T, bias=True) + distances.MIN_VARIANCE * np.eye(3)
    assert distances.compute_pooled_covariance(nodes, 0 * nodes, hits, hits) == pytest.approx(
        expected
    )


def test_heom_uses_overlap_for_nominal_column():
    nodes = np.array([[0.0, 0.4], [0.3, 0.1], [0.0, 0.6]])
    assert distances.compute_heom(nodes, 0 * nodes, np.array([False, True]), np.ones(2))[
        0
    ] == pytest.approx([0, 0.3, 1])


def test_hellinger_matches_numerical_integral():
    variances = np.array([[0.1**2], [0.2**2]]) - distances.MIN_VARIANCE
    overlap, _ = quad(lambda x: np.sqrt(norm.pdf(x, 0.3, 0.1) * norm.pdf(x, 0.5, 0.2)), -2, 3)
    matrix = distances.compute_hellinger(np.array([[0.3], [0.5]]), variances)
    assert matrix[0, 1] == pytest.approx(np.sqrt(1 - overlap))


def test_energy_linkage_matches_scipy():
    expected = energy_distance([0.1, 0.5], [0.2, 0.4, 0.9], [0.3, 0.7], [0.2, 0.2, 0.6]) ** 2
    actual = measure_layers(
        [[0.1], [0.5]], [[0.2], [0.4], [0.9]], "energy", [0.3, 0.7], [0.2, 0.2, 0.6]
    )
    assert actual == pytest.approx(expected)


def test_nearest_linkage_skips_absent_column():
    actual = measure_layers([[0.0, np.nan]], [[0.1, 1.0], [0.5, 1.0]], "nearest")
    assert actual == pytest.approx((0.1 + 0.3) / 2)
