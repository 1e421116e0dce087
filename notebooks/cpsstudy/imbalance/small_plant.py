"""A simulated plant that is made to be learned in seconds, for the quick reruns.

It has two units and many plain faults. Fault 6 is a delayed one: 16 hours after an hour of frost, a
pipe leaks for 6 hours, and no sensor shows it. Only a model that looks back to the frost can tell.
"""

import numpy as np

from cpslib.datasets.simulated_plant import Building, FaultInterval

FROST_STEPS = 4
DELAY_STEPS = 64  # from the end of the frost to the start of the leak
LEAK_STEPS = 24
FROST_TEMPERATURE = 300  # tenths of a degree Fahrenheit
LEAK_FRACTION = 0.15  # of the steps
FAULTS = {1: (0.05, 8), 2: (0.05, 8), 3: (0.05, 8), 4: (0.03, 6), 5: (0.03, 6)}


class SmallBuilding(Building):
    unit_count = 2
    faults = FAULTS
    weak_cooling_range = (0.15, 0.3)
    strong_cooling_range = (1.6, 1.8)
    zone_offset_range = (80, 120)

    def inject_weather_faults(
        self, outdoor: np.ndarray, rng: np.random.Generator
    ) -> list[FaultInterval]:
        """Add frosts at random intervals, so that only a frost predicts the next leak."""
        gaps = LEAK_STEPS + rng.geometric(
            LEAK_FRACTION / (1 - LEAK_FRACTION) / LEAK_STEPS, len(outdoor) // LEAK_STEPS
        )
        starts = FROST_STEPS + DELAY_STEPS + gaps.cumsum()
        starts = starts[starts + LEAK_STEPS <= len(outdoor)]
        for start in starts:
            outdoor[start - DELAY_STEPS - FROST_STEPS : start - DELAY_STEPS] = FROST_TEMPERATURE
        return [(start, start + LEAK_STEPS, 6) for start in starts.tolist()]
