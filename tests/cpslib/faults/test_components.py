import numpy as np
import pytest

from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.components import find_components

PLANT = simulate_plant(1500)
X, UNITS = PLANT.readings.to_numpy(), np.array(PLANT.components)


def test_find_components_ordered_by_component():
    assert find_components(X) == UNITS.tolist()


def test_find_components_ordered_by_signal():
    assert find_components(X[:, UNITS.T.ravel()]) == np.arange(48).reshape(8, 6).T.tolist()


def test_find_components_skips_leading_column():
    assert find_components(np.column_stack([np.arange(len(X)), X])) == (UNITS + 1).tolist()


def test_find_components_tolerates_scaling_and_empty_column():
    standardised = (X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)
    standardised[:, 9] = np.nan
    assert find_components(standardised) == UNITS.tolist()


@pytest.mark.parametrize("columns", [1, 3, 6, 12])
def test_find_components_returns_none_without_repetition(columns):
    noise = np.random.default_rng(0).normal(size=(200, columns))
    assert find_components(noise) is None
    assert find_components(noise + 100 * np.arange(columns)) is None
