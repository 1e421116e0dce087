"""How the tracker's constants are chosen, and how much each of its rules contributes.

Nothing here reads HAPT's subjects 7 to 30, or PAMAP2.
"""

from dataclasses import asdict, dataclass, replace
from functools import partial
from math import inf

import numpy as np

from cpslib.datasets.download import DataSource
from cpslib.drift.scoring import Score, changes_of, score
from cpslib.drift.tracker import ConceptTracker
from cpslib.drift.tracking.config import TrackerConfig
from cpsstudy.drift.suites import DEVELOPMENT_SUITES, SUITES, load_suite_streams
from cpsstudy.experiments.simulated_drift import (
    SMALL_CHANGES,
    SPIKES,
    STATIONARY_BACKGROUNDS,
    measure_detection_rate,
    measure_false_alarm_rate,
)
from cpsstudy.records import Experiment, Result

# The centre of the search. The thresholds for jumps, trends and matches are not searched.
INITIAL_CONSTANTS = {
    "threshold": 0.35,
    "warmup_steps": 48,
    "baseline_factor": 1.2,
    "narrow_factor": 12.5,
    "allowance": 0.095,
    "half_confidence_steps": 15,
    "memory_steps": 42,
    "recent_variance_weight": 1.7,
    "local_floor": 0.001,
    "stream_floor": 0.02,
    "rest_fraction": 0.1,
    "pattern_weight": 3.6,
}
LOG_STD = 0.08  # of the log-normal factor by which each constant is multiplied
# Per 100,000 rows of one column. No setting that we tried had under 2 with spikes.
MAX_FALSE_ALARM_RATES = dict.fromkeys(STATIONARY_BACKGROUNDS, 2) | {SPIKES: 4}
MIN_DETECTION_RATE = 0.9
# The constants that disable each rule.
ABLATIONS: dict[str, dict[str, float]] = {
    "Nothing": {},
    "Rhythm and correlations": {"pattern_weight": 0},
    "The latest steps' variance": {"recent_variance_weight": 0},
    "Low confidence in a young concept": {"half_confidence_steps": 1e-9},
    "The warm-up": {"warmup_steps": 0},
    "The baseline evidence": {"baseline_factor": 0, "narrow_factor": 0},
    "The allowance": {"allowance": 0},
    "The two floors": {"local_floor": 0, "stream_floor": 0},
    "The discount for columns at rest": {"rest_fraction": 0},
    "Forgetting": {"memory_steps": inf},
    "The jump test": {"jump_threshold": inf},
    "The trend and reversal tests": {"trend_threshold": inf},
}
THRESHOLD_FACTORS = (0.6, 1, 2, 5)


def compute_f1_by_suite(config: TrackerConfig) -> dict[str, float]:
    """Return the tracker's F1 on each development suite."""
    f1 = {}
    for suite in DEVELOPMENT_SUITES:
        total = Score()
        for stream in load_suite_streams(suite):
            tolerance = SUITES[suite].get_tolerance(stream)
            events = ConceptTracker(tolerance // 5, tuning=config).update_many(stream.rows)
            alarms = [event.detected_at for event in events]
            total += score(alarms, changes_of(stream.labels), tolerance)
        f1[suite] = total.f1
    return f1


def meets_constraints(config: TrackerConfig) -> bool:
    """Check on simulated streams that false alarms are rare and small changes are detected."""
    create_tracker = partial(ConceptTracker, tuning=config)
    return all(
        measure_false_alarm_rate(create_tracker, background, 1, range(20), 25_000) <= max_rate
        for background, max_rate in MAX_FALSE_ALARM_RATES.items()
    ) and all(
        measure_detection_rate(create_tracker, kind, size, range(40))["blamed"]
        >= MIN_DETECTION_RATE
        for kind, size in SMALL_CHANGES.items()
    )


@dataclass(frozen=True)
class _DevelopmentExperiment(Experiment):
    recipe = 2

    def sources(self) -> list[DataSource]:
        return [source for suite in DEVELOPMENT_SUITES for source in SUITES[suite].sources]

    def data(self) -> str:
        return "every suite but HAPT 7–30 and PAMAP2"

    def seconds(self) -> float:
        return 60.0


@dataclass(frozen=True)
class TuningSearch(_DevelopmentExperiment):
    """Random settings of the constants. Each that meets the constraints gets its F1 by suite."""

    candidates: int = 16

    def compute(self) -> Result:
        rng = np.random.default_rng(0)
        accepted = []
        for _ in range(self.candidates):
            constants = {
                name: float(f"{value * rng.lognormal(0, LOG_STD):.2g}")
                for name, value in INITIAL_CONSTANTS.items()
            }
            config = TrackerConfig(**constants)
            if meets_constraints(config):
                accepted.append({"constants": asdict(config), "f1": compute_f1_by_suite(config)})
        return {"sound": accepted}


@dataclass(frozen=True)
class Ablation(_DevelopmentExperiment):
    """The tracker without one rule at a time, at the threshold with the best mean F1."""

    def compute(self) -> Result:
        default = TrackerConfig()
        f1_by_rule = {}
        for rule, overrides in ABLATIONS.items():
            configs = [
                replace(default, threshold=default.threshold * factor, **overrides)
                for factor in THRESHOLD_FACTORS
            ]
            f1_by_rule[rule] = max(
                map(compute_f1_by_suite, configs), key=lambda f1: sum(f1.values())
            )
        return {"without": f1_by_rule}
