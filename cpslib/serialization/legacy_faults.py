"""Classes that only fault classifiers stored by earlier releases contain. They cannot be fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cpslib.faults.features import (
    LONG_WINDOW,
    MAX_MAGNITUDE,
    compute_std,
    count_rows_since,
    forward_fill,
    lag,
    rolling_mean,
    rolling_reduce,
)


def upgrade_classifier(state: dict[str, Any]) -> dict[str, Any]:
    """Add the attributes that an earlier `FaultClassifier` lacks to its stored `state`."""
    defaults: dict[str, Any] = {"device": None, "group_column": None}
    if "model_" in state:
        # Format 1 has no novelty detector.
        defaults |= {"novelty_detector_": None, "column_labels_": None, "_has_normal_class": True}
    return defaults | state


def upgrade_stream(state: dict[str, Any]) -> dict[str, Any]:
    """Add the attribute that an earlier `Stream` lacks to its stored `state`."""
    return {"group_column": None} | state


class Design:
    """The settings of a default model of format 1. Nothing reads them."""


@dataclass(frozen=True)
class FeatureGroups:
    """The feature groups that a `LegacyComponentFeatures` computes besides the readings."""

    ages: bool = True
    differences: bool = True
    history: bool = True
    rhythm: bool = False
    lags: tuple[int, ...] = ()


class LegacyComponentFeatures:
    """The per-component features of formats 1 and 2."""

    columns: np.ndarray
    centre: np.ndarray
    pairs: list[tuple[int, int]]
    feature_groups: FeatureGroups
    missingness_columns: list[int]

    def __call__(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the features of `rows` of the run `X`, shape (len(rows), n_components, n)."""
        tables = [
            np.hstack([block[rows] for block in self._generate_blocks(X[:, columns] - self.centre)])
            for columns in self.columns
        ]
        return np.stack(tables, axis=1).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE).astype(np.float32)

    def _generate_blocks(self, raw: np.ndarray) -> Iterator[np.ndarray]:
        signals = forward_fill(raw.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))
        first, second = np.array(self.pairs, dtype=int).reshape(-1, 2).T
        series = np.hstack([signals, signals[:, first] - signals[:, second]])
        yield series
        yield from (lag(signals, shift) for shift in self.feature_groups.lags)
        if self.feature_groups.ages:
            yield count_rows_since((signals != lag(signals)) & ~np.isnan(signals))
            yield count_rows_since(~np.isnan(raw[:, self.missingness_columns]))
        if self.feature_groups.history:
            yield series - lag(series)
            yield rolling_reduce(np.fmin, series, 4)
            yield rolling_reduce(np.fmax, series, 4)
            yield rolling_mean(series, 16)
            yield compute_std(rolling_mean(signals**2, 16), rolling_mean(signals, 16))
        if self.feature_groups.rhythm:
            residual = signals - rolling_mean(signals, 16)
            step = signals - lag(signals)
            rms = _compute_rolling_rms(residual)
            yield np.log(rms)
            yield rolling_mean(residual**2 * residual, LONG_WINDOW) / rms**3
            yield rolling_mean(step**2 * step, LONG_WINDOW) / _compute_rolling_rms(step) ** 3
            for shift in (1, 3, 8):
                yield rolling_mean(residual * lag(residual, shift), LONG_WINDOW) / rms**2
            covariance = rolling_mean(residual[:, first] * residual[:, second], LONG_WINDOW)
            yield covariance / (rms[:, first] * rms[:, second])


class LegacyPerceptrons:
    """An average of small perceptrons: a member of default models of format 1."""

    MEMBER_COUNT = 3
    layers: list[tuple[Any, Any]]  # weight and bias tensors
    prior: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return logits for `features` of shape (n_rows, n_components, n_features)."""
        import torch  # slow to import, and no other class here needs it

        low, high, centre, scale = np.array([self.low, self.high, self.centre, self.scale], "f4")
        inputs = torch.from_numpy((features.clip(low, high) - centre) / scale).nan_to_num_()
        row_count, component_count, feature_count = inputs.shape
        values = inputs.reshape(1, -1, feature_count).expand(self.MEMBER_COUNT, -1, -1)
        for depth, (weight, bias) in enumerate(self.layers):
            values = torch.baddbmm(bias, values.relu() if depth else values, weight)
        values = values.reshape(self.MEMBER_COUNT, row_count, component_count, -1)
        pooled = values.logsumexp(dim=2) - np.log(component_count)
        return (pooled + torch.from_numpy(self.prior)).mean(dim=0).numpy()


def _compute_rolling_rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(rolling_mean(values**2, LONG_WINDOW)) + 1e-9
