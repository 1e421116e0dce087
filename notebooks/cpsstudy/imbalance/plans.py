"""Which runs the chapters make. They all plan here, so that they report the same figures."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any, Self

from cpslib.faults.baselines import BASELINE_METHOD
from cpslib.faults.splits import LEAKY_PROTOCOLS
from cpsstudy import own
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.imbalance import wu
from cpsstudy.imbalance.fault_data import BENCHMARKS, FaultData
from cpsstudy.imbalance.grid import DUMMIES, plan_runs
from cpsstudy.parameters import DEFAULT_SEEDS

LENGTH_COMPARISON_METHODS = ["wLRCL", "wLRCL-D"]  # the paper's Table 4
REFERENCE_METHOD = "wLRCL-D"  # always trained several times, which shows how trainings vary
REPEATED_METHODS = ["wLRCL", "LRCL-O", "LRCL-D", "wLRCL-D"]  # the variants that claims compare
BENCHMARK_METHODS = ["wLRCL-D", "CNN-D", "XGBoost"]
BENCHMARK_DATA = [FaultData(31), *(FaultData(dataset=name) for name in BENCHMARKS)]
PLANT_METHODS = ["wLRCL-D", BASELINE_METHOD, "Nearest-in-time"]
RECORDED_PLANTS = (1, *range(3, 13), 31)
SIZE_NAMES = {"quick": "Compact", "standard": "Compact", "full": "Wide", "paper": "Authors'"}


@dataclass(frozen=True)
class GridConfig:
    """A chapter's parameters. The defaults are those of the book's records."""

    data: FaultData = FaultData()
    window_lengths: Sequence[int] = (24, 48, 100)
    step: int = 2
    effort: str = "full"
    seeds: Sequence[int] = DEFAULT_SEEDS

    @property
    def is_recorded(self) -> bool:
        """Whether the runs at the first length and seed are those that the book has recorded."""
        first_runs = [
            (config.data, config.window_lengths[0], config.step, config.effort, config.seeds[0])
            for config in (self, BOOK_CONFIG)
        ]
        return first_runs[0] == first_runs[1]

    @property
    def is_first_fold_only(self) -> bool:
        """Whether the comparisons on held-out weeks use one fold, as the book's records do."""
        return self.is_recorded and set(self.window_lengths) <= set(BOOK_CONFIG.window_lengths)

    def with_one_seed(self) -> Self:
        return replace(self, seeds=self.seeds[:1])

    def plan(
        self, methods: Sequence[str], *protocols: str, every_length: bool = False, **fields: Any
    ) -> list[FaultRun]:
        """Return the runs of `methods` under `protocols`, by default at the first window length.

        At that length, the two leaky splits are repeated for each seed: for every method with the
        compact network, and only for `REPEATED_METHODS` with the slower ones. `REFERENCE_METHOD`
        keeps all its folds if `is_first_fold_only`.
        """
        data_fields = asdict(self.data)
        if self.data.dataset:
            del data_fields["plant"]  # it has no effect, so it must not distinguish records
        runs = []
        lengths = self.window_lengths if every_length else self.window_lengths[:1]
        for protocol, method, length in product(protocols, methods, lengths):
            is_first_length = length == lengths[0]
            is_reference = is_first_length and method == REFERENCE_METHOD
            is_affordable = method in REPEATED_METHODS or SIZE_NAMES[self.effort] == "Compact"
            is_repeated = protocol in LEAKY_PROTOCOLS and is_first_length and is_affordable
            axes = {"protocol": protocol, "method": method, "window_length": length}
            axes |= {"step": self.step, "effort": self.effort}
            axes |= {"seed": self.seeds if is_repeated else self.seeds[0]}
            planned = plan_runs(**data_fields | axes | fields)
            if self.is_first_fold_only and method in wu.SCORES.index and not is_reference:
                planned = [run for run in planned if run.fold == 0]
            runs += planned
        return runs

    def plan_references(self, *protocols: str) -> list[FaultRun]:
        """Return the runs of the plain baseline and of always predicting normal.

        They depend on neither the window length nor the effort, so all reruns share them. Only the
        simulated plant itself depends on the effort.
        """
        effort = self.effort if self.data.plant == "simulated" else BOOK_CONFIG.effort
        config = replace(self, window_lengths=BOOK_CONFIG.window_lengths, effort=effort)
        return config.with_one_seed().plan([BASELINE_METHOD, "Always-normal"], *protocols)


BOOK_CONFIG = GridConfig()
AUTHORS_BUDGET_CONFIG = GridConfig(FaultData(31), effort="paper")


def add_own_methods(methods: Sequence[str]) -> list[str]:
    """Return `methods`, followed by the classifiers of `cpsstudy.own`."""
    return list(dict.fromkeys([*methods, *own.CLASSIFIERS]))


def describe_compared_folds(config: GridConfig) -> str:
    """Return the sentences that explain `is_first_fold_only`, if it applies."""
    if not config.is_first_fold_only:
        return ""
    return (
        "Each training on this plant takes minutes, so the comparisons on held-out weeks use the "
        "first of the four folds. Their intervals assume that every model varies as much between "
        f"trainings as {REFERENCE_METHOD} does between its four folds."
    )


def plan_table_3(config: GridConfig, methods: Sequence[str]) -> list[FaultRun]:
    """Plan the authors' split at every length, whatever the order of the lengths."""
    config = replace(config, window_lengths=sorted(config.window_lengths))
    return config.plan(methods, "paper", every_length=True)


def plan_split_comparison(config: GridConfig, methods: Sequence[str]) -> list[FaultRun]:
    """Plan two splits for all `methods`, and the others for the last of them and the dummies."""
    runs = config.plan([*add_own_methods(methods), *DUMMIES], "paper", "weeks")
    other_protocols = [name for name in ("random", "forward") if name in config.data.split_names]
    return runs + config.with_one_seed().plan([methods[-1], *DUMMIES], *other_protocols)


def plan_authors_budget(config: GridConfig, methods: Sequence[str]) -> list[FaultRun]:
    """Plan the runs at the authors' size, which take hours, with one seed."""
    runs = config.with_one_seed().plan(methods, "random", "paper", "weeks")
    return [replace(run, seed=config.seeds[0]) for run in runs]


def plan_plants(config: GridConfig) -> list[FaultRun]:
    """Plan the authors' split and the first fold of held-out weeks on each recorded plant."""
    runs = []
    for plant in RECORDED_PLANTS:
        plant_config = replace(config, data=FaultData(plant)).with_one_seed()
        runs += plant_config.plan(PLANT_METHODS, "paper", "weeks")
    return [run for run in runs if run.fold == 0]


def plan_benchmarks(config: GridConfig, methods: Sequence[str]) -> list[FaultRun]:
    """Plan three splits of four small data sets, which the compact network can fit."""
    effort = "standard" if config.effort == "full" else config.effort
    runs = []
    for data in BENCHMARK_DATA:
        benchmark_config = replace(config, data=data, effort=effort)
        runs += benchmark_config.with_one_seed().plan(
            [*methods, *DUMMIES], "random", "paper", "weeks"
        )
    return runs
