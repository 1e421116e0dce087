"""A simulated building with six identical air conditioners, in the form of a PHM 2015 plant.

Temperatures are in tenths of a degree Fahrenheit. S1 is the zone's, S2 the supply air's and S4 the
outdoor one. S3 holds the relay bits, R1 the set-point, R2 and R3 the fan and damper settings, and
R4 the occupancy. A fault affects one unit:

1. the air is cooled too little in stage 1;
2. the air is cooled too little in stage 2;
3. as 2, and the zone grows too warm;
4. the zone leaves its band;
5. the supply air is too cold;
6. anything else: the unit falls silent, a sensor sticks, or nothing shows at all.

Healthy units can resemble faulty ones: they differ in efficiency, start slowly and drop out
occasionally.
"""

__lazy_modules__ = ["scipy.signal"]

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cpslib.datasets.plant import SAMPLING_INTERVAL, SIGNALS, Plant

STEPS_PER_DAY = 96
# For each code: its fraction of the steps (Table 1 of Wu et al.), and its mean duration in steps.
FAULTS = {
    1: (0.0483, 8),
    2: (0.0375, 10),
    3: (0.0339, 12),
    4: (0.0006, 7),
    5: (0.0065, 4),
    6: (0.1926, 24),
}
RELAYS = (1, 69, 101)  # S3 at rest and in cooling stages 1 and 2, as on the real plants
# For each regime: the outdoor temperature's offset, the set-point's offset, and the efficiency.
REGIMES = np.array([(0, 0, 1.0), (130, 35, 0.55), (-110, -25, 1.5)])

FaultInterval = tuple[int, int, int]  # a fault's first step, the step after its last, and its code


class Building:
    """The settings that a subclass may override. Each range bounds a fault's severity."""

    unit_count = 6
    faults = FAULTS
    weak_cooling_range = (0.15, 0.6)
    strong_cooling_range = (1.35, 1.8)
    zone_offset_range = (30, 70)

    def inject_weather_faults(
        self, outdoor: np.ndarray, rng: np.random.Generator
    ) -> list[FaultInterval]:
        """Modify `outdoor` in place using `rng`, and return the faults that this causes."""
        return []


def simulate_plant(
    rows: int, seed: int = 0, regimes: Sequence[int] = (0,), building: Building | None = None
) -> Plant:
    """Simulate a plant's readings and fault log.

    Args:
        rows: The number of 15-minute steps.
        seed: The random seed.
        regimes: The operating regimes in order, each for an equal part of the steps, as in
            (0, 1, 0, 2). Regime 0 is mild, 1 is hot and 2 is cool.
        building: The number of units and the faults. By default, `Building()`.

    Returns:
        A plant whose `readings` have shape (rows, 8 * building.unit_count).
    """
    if rows < 1:
        raise ValueError(f"rows must be >= 1; got {rows}.")
    if not regimes or not set(regimes) <= set(range(len(REGIMES))):
        raise ValueError(f"regimes must be a non-empty sequence of 0, 1 and 2; got {regimes}.")
    rng = np.random.default_rng(seed)
    building = building or Building()
    time = np.arange(rows)[:, None]
    unit_count = building.unit_count
    regime = REGIMES[np.asarray(regimes)[time * len(regimes) // rows]]
    outdoor_offset, set_point_offset, base_efficiency = np.moveaxis(regime, -1, 0)

    def simulate_noise(
        scale: float, autocorrelation: float, columns: int = unit_count
    ) -> np.ndarray:
        noise = rng.normal(0, scale * np.sqrt(1 - autocorrelation**2), (rows, columns))
        return lfilter([1], [1, -autocorrelation], noise, axis=0)

    hour = (time + rng.integers(-3, 4, unit_count)) % STEPS_PER_DAY / 4
    occupied = (hour > 7) & (hour < 21 - 3 * (time // STEPS_PER_DAY % 7 > 4))
    season = 50 * np.sin(2 * np.pi * time / (365 * STEPS_PER_DAY))
    outdoor = 700 + outdoor_offset + season - 70 * np.cos(2 * np.pi * (time / STEPS_PER_DAY - 0.12))
    outdoor = outdoor + simulate_noise(35, 0.995, 1)
    set_point = np.where(occupied, 700, 760) + rng.integers(-15, 16, unit_count) + set_point_offset
    demand = (outdoor - set_point) / 120 + 0.4 * occupied + simulate_noise(0.55, 0.8)
    stage = np.digitize(demand, [0.3, 1.1])
    efficiency = (
        base_efficiency * rng.uniform(0.85, 1.15, unit_count) * np.exp(simulate_noise(0.12, 0.9))
    )
    zone_error = np.zeros((rows, unit_count))
    is_silent = simulate_noise(1, 0.6) > 2.4
    is_stuck = np.zeros((rows, unit_count), dtype=bool)

    weather_faults = building.inject_weather_faults(outdoor, rng)
    intervals = _schedule_faults(building, weather_faults, occupied.mean(axis=1), rng)
    for start, stop, code in intervals:
        affected = np.s_[start:stop, rng.integers(unit_count)]
        if code in (1, 2, 3):
            stage[affected] = min(code, 2)
            efficiency[affected] *= rng.uniform(*building.weak_cooling_range)
        if code in (3, 4):
            zone_error[affected] = rng.uniform(*building.zone_offset_range)
            zone_error[affected] *= rng.choice([-1, 1]) if code == 4 else 1
        if code == 5:
            stage[affected] = 2
            efficiency[affected] *= rng.uniform(*building.strong_cooling_range)
        if code == 6 and code in building.faults:
            kind = rng.choice(3, p=[0.65, 0.2, 0.15])
            is_silent[affected] |= kind == 0
            is_stuck[affected] = kind == 1

    zone = (
        set_point
        + 8 * demand
        + simulate_noise(7, 0.9)
        + lfilter([0.6], [1, -0.4], zone_error, axis=0)
    )
    temperature_drop = lfilter(
        [0.8], [1, -0.2], np.array([0, 130, 210])[stage] * efficiency, axis=0
    )
    supply = (
        pd.DataFrame(zone - temperature_drop + simulate_noise(9, 0))
        .mask(is_stuck)
        .ffill()
        .to_numpy()
    )
    relays = np.where(occupied | (stage > 0), np.array(RELAYS)[stage], 0)
    fan = np.where(stage > 0, 40, np.where(occupied, 29, 99))
    damper = fan - 9 * (simulate_noise(1, 0.5) > 1.5)
    signals = [
        zone,
        supply,
        relays,
        outdoor + simulate_noise(12, 0.9),
        set_point,
        fan,
        damper,
        2 - occupied,
    ]
    values = np.stack(signals, axis=2, dtype=np.float32).round()
    values[is_silent] = np.nan

    steps = pd.date_range("2021-01-04", periods=rows, freq=SAMPLING_INTERVAL)
    names = [f"c{unit + 1}_{signal}" for unit in range(unit_count) for signal in SIGNALS]
    log = {
        "start": steps[intervals[:, 0]],
        "end": steps[intervals[:, 1] - 1],
        "code": intervals[:, 2],
    }
    return Plant(pd.DataFrame(values.reshape(rows, -1), steps, names), pd.DataFrame(log))


def _schedule_faults(
    building: Building,
    intervals: list[FaultInterval],
    occupancy: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Add non-overlapping faults to `intervals`. Cooling faults are likelier when occupied."""
    rows = len(occupancy)
    is_faulty = np.zeros(rows, dtype=bool)
    for start, stop, _ in intervals:
        is_faulty[start:stop] = True
    for code, (fraction, mean_duration) in reversed(building.faults.items()):
        remaining = round(fraction * rows)
        while remaining:
            length = min(remaining, 1 + rng.poisson(rng.exponential(mean_duration - 1)))
            start = int(rng.integers(rows - length + 1))
            is_accepted = code == 6 or rng.random() < 0.25 + 0.75 * occupancy[start]
            if is_accepted and not is_faulty[start : start + length].any():
                is_faulty[start : start + length] = True
                intervals.append((start, start + length, code))
                remaining -= length
    return np.array(sorted(intervals), dtype=np.int64).reshape(-1, 3)
