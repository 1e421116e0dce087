"""The claims on SEA, the household data and ramps, under other settings of IKASL."""

from dataclasses import asdict, dataclass
from typing import Any

from cpslib.datasets import household
from cpslib.datasets.download import DataSource
from cpsstudy.drift import jayaratne, jayaratne_claims
from cpsstudy.experiments.energy import EnergyWeek
from cpsstudy.experiments.ikasl_choices import Ramps
from cpsstudy.experiments.ikasl_run import IKASLRun
from cpsstudy.experiments.sea import SeaDrifts
from cpsstudy.records import Record, Result

# Each differs from the default settings in one field.
ALTERNATIVE_SETTINGS: dict[str, dict[str, Any]] = {
    "Default": {},
    "Window × 0.5": {"window_factor": 0.5},
    "Window × 1.5": {"window_factor": 1.5},
    "Threshold × 0.6": {"threshold_factor": 0.6},
    "Threshold × 1.6": {"threshold_factor": 1.6},
    "Mahalanobis": {"distance": "mahalanobis"},
    "Hellinger": {"distance": "hellinger"},
    "Nearest linkage": {"linkage": "nearest"},
    "8 epochs": {"epochs": 8},
}


@dataclass(frozen=True)
class Reading(IKASLRun):
    """Each claim's verdict and main figure, for the detector that these fields describe."""

    recipe = 2

    def sources(self) -> list[DataSource]:
        return [household.SOURCE]

    def data(self) -> str:
        return "simulated SEA streams and ramps; the paper's household power data"

    def seconds(self) -> float:
        return 3.0

    def compute(self) -> Result:
        fields = asdict(self)
        repeated = SeaDrifts(**fields, repeats=jayaratne.SEA_REPEATS, with_label=True)
        rules = {
            "1. SEA: F1": (jayaratne_claims.judge_sea_streams, SeaDrifts(**fields)),
            "3. SEA × 3: F1": (jayaratne_claims.judge_repeats, repeated),
            "8. Drifts matched": (jayaratne_claims.judge_sunday, EnergyWeek(**fields)),
            "9. Ramps found": (jayaratne_claims.judge_ramps, Ramps(**fields)),
        }
        result = {}
        for name, (judge, experiment) in rules.items():
            answer = judge(Record.compute(experiment))
            figure = answer.measurements[0].partition(": ")[2].partition(" (")[0]
            result[name] = {"verdict": answer.verdict, "headline": figure}
        return result
