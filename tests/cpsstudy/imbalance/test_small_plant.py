import numpy as np

from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.windows import compute_sample_span
from cpsstudy.imbalance.small_plant import DELAY_STEPS, FROST_STEPS, SmallBuilding


def test_the_small_plants_leak_follows_a_frost_that_a_default_sample_cannot_reach():
    plant = simulate_plant(6000, building=SmallBuilding())
    frost = (plant.readings.filter(like="S4").mean(axis=1) < 400).to_numpy()
    leaks = np.flatnonzero(np.diff(plant.labels == 6, prepend=False))[::2]
    assert len(leaks) > 20
    assert frost[leaks - DELAY_STEPS - 1].all()
    assert frost.sum() == FROST_STEPS * len(leaks)
    assert compute_sample_span(24, 2) <= DELAY_STEPS
