"""Step 5 of IKASL: the four distances between nodes that the paper names (section 4).

Each function takes scaled `nodes` and their `variances`, both of shape (n_nodes, n_columns), and
returns a symmetric matrix of shape (n_nodes, n_nodes). A node with zero variance is a point.
"""

from typing import Literal

import numpy as np

from cpslib.drift.jit import jit
from cpslib.drift.layers import Layer
from cpslib.drift.scaling import RangeScaler
from cpslib.validation import FloatArray

Distance = Literal["euclidean", "heom", "mahalanobis", "hellinger"]
# A layer's node positions, their standard deviations, and its coverage of each column.
NodeMoments = tuple[FloatArray, FloatArray, FloatArray]

MIN_VARIANCE = 0.02**2  # added to a variance that is a divisor: 2% of the column's range, squared


def compute_nearest_linkage(a: Layer, b: Layer, scaler: RangeScaler, distance: Distance) -> float:
    """Return the mean distance from a generalised node to the other layer's nearest, both ways.

    Args:
        a: The earlier layer.
        b: The later layer.
        scaler: The column ranges by which both are scaled.
        distance: The distance between nodes.
    """
    distances = compute_node_distances(a, b, scaler, distance, as_clusters=False)
    across = distances[: len(a.hits), len(a.hits) :]
    return float(across.min(axis=0).mean() + across.min(axis=1).mean()) / 2


def compute_node_distances(
    a: Layer, b: Layer, scaler: RangeScaler, distance: Distance, as_clusters: bool
) -> FloatArray:
    """Return the distance between every two nodes of the layers `a` and `b`.

    Args:
        a: The earlier layer.
        b: The later layer.
        scaler: The column ranges by which both are scaled.
        distance: The distance between nodes.
        as_clusters: Whether to compare the rows that the nodes represent, instead of the nodes.

    Returns:
        A square matrix with one row for each node, those of `a` first.
    """
    # The Hellinger distance is too sensitive to the offsets between narrow clusters, so it always
    # uses the nodes, which move less than the means of their rows.
    use_means = as_clusters and distance != "hellinger"
    moments_a = (a.means if use_means else a.nodes, a.standard_deviations, a.coverage)
    moments_b = (b.means if use_means else b.nodes, b.standard_deviations, b.coverage)
    nodes, variances, weights = stack_nodes(moments_a, moments_b, scaler.low, scaler.span)
    if distance == "hellinger":
        return compute_hellinger(nodes, variances)
    node_variances = variances if as_clusters else np.zeros_like(variances)
    if distance == "heom":
        return compute_heom(nodes, node_variances, scaler.is_binary, weights)
    if distance == "mahalanobis":
        covariance = compute_pooled_covariance(nodes, variances, a.hits, b.hits)
        return compute_mahalanobis(nodes, node_variances, covariance)
    return compute_euclidean(nodes, node_variances)


@jit(fastmath={"reassoc"})
def compute_euclidean(nodes: FloatArray, variances: FloatArray) -> FloatArray:
    """Return, for each pair of `nodes`, the root mean square distance between a row of each."""
    distances = np.empty((len(nodes), len(nodes)))
    for a in range(len(nodes)):
        for b in range(a + 1):
            squared = 0.0
            for j in range(nodes.shape[1]):
                squared += (nodes[a, j] - nodes[b, j]) ** 2 + variances[a, j] + variances[b, j]
            distances[a, b] = distances[b, a] = np.sqrt(squared)
    return distances


def compute_heom(
    nodes: FloatArray, variances: FloatArray, is_nominal: np.ndarray, weights: FloatArray
) -> FloatArray:
    """Return the heterogeneous Euclidean-overlap distance between each pair of nodes.

    Args:
        nodes: Scaled nodes, shape (n_nodes, n_columns).
        variances: Their variances, of the same shape.
        is_nominal: Which columns are binary, shape (n_columns,). There a node takes the majority
            value of its rows, and the column adds 0 if two nodes agree, or else its weight.
        weights: The scaled range of each column, shape (n_columns,).
    """
    majority = weights * (nodes > weights * (0.5 + 1e-6))
    return compute_euclidean(np.where(is_nominal, majority, nodes), variances * ~is_nominal)


def compute_mahalanobis(
    nodes: FloatArray, variances: FloatArray, covariance: FloatArray
) -> FloatArray:
    """Return `compute_euclidean` after whitening by `covariance`, shape (n_columns, n_columns)."""
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    return compute_euclidean(nodes @ whitening, variances @ whitening**2)


def compute_pooled_covariance(
    nodes: FloatArray, variances: FloatArray, hits_a: FloatArray, hits_b: FloatArray
) -> FloatArray:
    """Estimate the covariance of the rows within a layer, averaged over two layers.

    Args:
        nodes: Both layers' scaled nodes, the first layer's first, shape (n_nodes, n_columns).
        variances: Their variances, of the same shape.
        hits_a: The fraction of the first layer's rows that each of its nodes represents.
        hits_b: The same for the second layer.

    Returns:
        A positive definite matrix of shape (n_columns, n_columns).
    """
    nodes_a = nodes[: len(hits_a)]
    nodes_b = nodes[len(hits_a) :]
    centred = np.vstack([nodes_a - hits_a @ nodes_a, nodes_b - hits_b @ nodes_b])
    hits = np.concatenate([hits_a, hits_b]) / 2
    return (centred.T * hits) @ centred + np.diag(hits @ variances + MIN_VARIANCE)


@jit()
def compute_hellinger(nodes: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the norm of the per-column Hellinger distances between `nodes`, as Gaussians."""
    distances = np.zeros((len(nodes), len(nodes)))
    for a in range(len(nodes)):
        for b in range(a):
            squared = 0.0
            for j in range(nodes.shape[1]):
                variance_a = variances[a, j] + MIN_VARIANCE
                variance_b = variances[b, j] + MIN_VARIANCE
                variance_sum = variance_a + variance_b
                overlap = np.exp(-((nodes[a, j] - nodes[b, j]) ** 2) / (4 * variance_sum))
                width_ratio = 2 * np.sqrt(variance_a * variance_b) / variance_sum
                squared += 1 - np.sqrt(width_ratio) * overlap
            distances[a, b] = distances[b, a] = np.sqrt(max(squared, 0.0))
    return distances


@jit()
def stack_nodes(
    a: NodeMoments, b: NodeMoments, low: FloatArray, span: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Scale the nodes of two layers, and concatenate them.

    A column is scaled from 0 to its weight. One with missing values has a lower weight, so that
    its few values add no more noise than a complete column does.

    Args:
        a: The first layer's node positions, standard deviations and coverage.
        b: The same for the second layer.
        low: Each column's minimum, shape (n_columns,).
        span: Each column's range, shape (n_columns,).

    Returns:
        The nodes and their variances, each of shape (n_nodes, n_columns), and the column weights.
    """
    nodes = np.concatenate((a[0], b[0]))
    deviations = np.concatenate((a[1], b[1]))
    weights = np.sqrt(np.minimum(a[2], b[2]))
    variances = np.empty_like(deviations)
    for i in range(len(nodes)):
        for j, weight in enumerate(weights):
            nodes[i, j] = weight * (nodes[i, j] - low[j]) / span[j] if weight else 0.0
            variances[i, j] = (weight * deviations[i, j] / span[j]) ** 2 if weight else 0.0
    return nodes, variances, weights
