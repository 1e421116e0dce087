"""Loading and naming the plant that a chapter's `plant` parameter selects."""

from functools import lru_cache

from cpslib.datasets import phm15
from cpslib.datasets.download import DataSource
from cpslib.datasets.plant import Plant
from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.splits import WEEK
from cpsstudy.imbalance.small_plant import SmallBuilding


def get_simulated_row_count(effort: str | None) -> int:
    """Return the simulated plant's length. Except for quick runs, it is that of plant 1."""
    return {None: 16 * WEEK, "quick": 52 * WEEK}.get(effort, phm15.PLANT_1_STEPS)


def get_row_count(plant: int | str, effort: str) -> int | None:
    """Return a plant's length if it is known without reading the plant, else None."""
    row_counts = {"simulated": get_simulated_row_count(effort), 1: phm15.PLANT_1_STEPS, 31: 17_523}
    return row_counts.get(plant)


@lru_cache(maxsize=2)
def _simulate_cached(effort: str | None) -> Plant:
    building = SmallBuilding() if effort == "quick" else None
    return simulate_plant(get_simulated_row_count(effort), building=building)


def load_plant(plant: int | str, effort: str | None = None) -> Plant:
    """Return a real or a simulated plant. At quick `effort`, the simulated one is smaller."""
    if plant == "simulated":
        return _simulate_cached(effort)
    checksums = tuple(source.verify_checksum(source.fetch_file()) for source in get_sources(plant))
    return _load_cached(int(plant), checksums)


@lru_cache(maxsize=1)
def _load_cached(plant: int, _checksums: tuple[str, ...]) -> Plant:
    return phm15.load_plant(plant)


def get_sources(plant: int | str, parts: str = "ac") -> list[DataSource]:
    return [] if plant == "simulated" else [phm15.get_source(int(plant), part) for part in parts]


def get_plant_name(plant: int | str) -> str:
    return "the simulated plant" if plant == "simulated" else f"plant {plant}"


def describe_plant(plant: int | str) -> str:
    if plant == "simulated":
        return "simulated plant"
    return f"PHM 2015 plant {plant}" + (", as in the paper" if plant == 1 else "")
