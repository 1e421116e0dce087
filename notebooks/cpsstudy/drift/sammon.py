"""Sammon's mapping (1969): a 2-D embedding that best preserves small distances."""

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.spatial.distance import pdist, squareform

from cpslib.validation import FloatArray


def compute_sammon_mapping(points: FloatArray) -> tuple[FloatArray, float]:
    """Return 2-D positions of `points`, initialised by principal components, and the stress.

    The stress sums (d - e)² / d over all pairs, for a true distance d and an embedded one e, and
    divides by the sum of d. Pairs of equal points, for which it is undefined, are left out.
    """
    distances = pdist(points)
    if not distances.any():
        return np.zeros((len(points), 2)), 0.0
    weights = np.divide(
        1 / distances.sum(),
        distances,
        out=np.zeros_like(distances),
        where=distances > 1e-9 * distances.max(),
    )

    def compute_stress(coordinates: FloatArray) -> tuple[float, FloatArray]:
        positions = coordinates.reshape(-1, 2)
        embedded = np.maximum(pdist(positions), 1e-12)
        coefficients = squareform(2 * weights * (embedded - distances) / embedded)
        gradient = coefficients.sum(axis=1, keepdims=True) * positions - coefficients @ positions
        return float(weights @ (embedded - distances) ** 2), gradient.ravel()

    centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))  # so that there are two axes
    start = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    solution = minimize(
        compute_stress, start.ravel(), jac=True, method="L-BFGS-B", options={"gtol": 1e-8}
    )
    return solution.x.reshape(-1, 2), float(solution.fun)
