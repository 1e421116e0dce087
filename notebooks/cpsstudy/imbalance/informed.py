"""Pooled trees that are given a technician's features, and every active fault code."""

import numpy as np
lazy from scipy.special import expit

from cpslib.datasets.plant import SIGNALS
from cpslib.faults.default_model import Candidate, PooledTrees, Scorer
from cpslib.faults.ensemble import PooledBooster
from cpslib.faults.features import (
    FORWARD_FILL_LIMIT,
    count_rows_since,
    forward_fill,
    lag,
    rolling_mean,
    rolling_reduce,
)
from cpslib.faults.runs import Runs

# The bits of S3, inferred from the supply temperature while each is set.
FAN = 4
HEAT_2 = 8
HEAT_1 = 16
COOL_2 = 32
COOL_1 = 64


class InformedTrees(PooledTrees):
    """`PooledTrees` with one candidate, which learns from the labels and from the active codes.

    Args:
        active: Shape (n_rows, n_fault_codes). Like the labels, it is read only at labelled rows.
        seed: The random seed.
    """

    def __init__(self, active: np.ndarray, seed: int = 0) -> None:
        super().__init__(seed=seed)
        self.active = active

    def make_candidates(
        self, runs: Runs, y: np.ndarray, rows: np.ndarray, normal: int
    ) -> list[Candidate]:
        def train(features: np.ndarray, indices: np.ndarray) -> Scorer:
            targets = np.eye(y.max() + 1, dtype=np.float32)[y[indices]]
            label_scorer = PooledBooster(features, targets, self.seed)
            code_scorer = ActiveCodeScorer(features, self.active[indices], targets, self.seed)
            return lambda table: (label_scorer(table) + code_scorer(table)) / 2

        table = runs.extract_features(compute_plant_features, rows)
        return [Candidate(compute_plant_features, table, train)]


def compute_unit_features(readings: np.ndarray) -> np.ndarray:
    """Return one air conditioner's features. The first is the number of rows since it reported."""
    zone, supply, relays, _, set_point, _, _, occupancy = forward_fill(readings).T[:, :, None]
    bits = np.nan_to_num(relays).astype(int)
    cooling = (bits & COOL_1 > 0).astype(int) + (bits & COOL_2 > 0)
    heating = (bits & HEAT_1 > 0).astype(int) + (bits & HEAT_2 > 0)
    is_occupied = occupancy == 1
    drop = zone - supply
    error = zone - set_point

    columns = [count_rows_since(~np.isnan(readings[:, :1]))]
    columns += [cooling, heating, bits & FAN > 0, is_occupied, drop, error]
    states = (cooling == 0, cooling == 1, cooling == 2, cooling > 0, heating == 2)
    columns += [count_rows_since(~state) for state in (*states, is_occupied, ~is_occupied)]
    for is_in_stage in (cooling == 1, cooling == 2):
        stage_drop = np.where(is_in_stage, drop, np.nan)
        columns += [
            stage_drop,
            rolling_reduce(np.fmax, stage_drop, 4),
            rolling_mean(stage_drop, 8),
            rolling_mean(1.0 * is_in_stage, 8),
        ]
    columns += [
        np.where(cooling == 2, error, np.nan),
        error - lag(error, 2),
        rolling_reduce(np.fmin, error, 4),
        rolling_reduce(np.fmax, error, 4),
        rolling_mean(1.0 * (heating > 0), 8),
        np.where(heating > 0, error, np.nan),
        np.where(heating > 0, drop, np.nan),
    ]
    return np.hstack(columns)


def compute_plant_features(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the features of each unit at `rows`, shape (len(rows), n_units, n_features)."""
    units = np.split(X, X.shape[1] // len(SIGNALS), axis=1)
    return np.stack([compute_unit_features(unit)[rows] for unit in units], axis=1, dtype=np.float32)


class ActiveCodeScorer:
    """Learns each fault code separately, even where another code overwrites it in the label.

    The label that each combination of active codes receives is counted in the training rows,
    separately for rows in which a unit has an outage.
    """

    def __init__(
        self, features: np.ndarray, active: np.ndarray, targets: np.ndarray, seed: int
    ) -> None:
        active = active[:, active.any(axis=0) | ~active.any()]
        self.model = PooledBooster(features, active.astype(np.float32), seed, exclusive=False)
        self.combinations, indices = np.unique(active, axis=0, return_inverse=True)
        counts = np.zeros((2, len(self.combinations), targets.shape[1]))
        np.add.at(counts, (_detect_outage(features), indices), targets)
        counts += counts.sum(axis=0) / counts.sum(axis=(0, 2))[:, None] + 1e-3
        self.label_frequencies = counts / counts.sum(axis=2, keepdims=True)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        by_code = expit(self.model(features).astype(float))[:, None]
        by_combination = np.where(self.combinations, by_code, 1 - by_code).prod(axis=2) + 1e-12
        frequencies = self.label_frequencies[_detect_outage(features)]
        by_label = np.einsum("rs,rsk->rk", by_combination, frequencies)
        return np.log(by_label / by_label.sum(axis=1, keepdims=True))


def _detect_outage(features: np.ndarray) -> np.ndarray:
    return (features[:, :, 0].max(axis=1) > FORWARD_FILL_LIMIT).astype(int)
