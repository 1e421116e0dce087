"""The plants of the PHM Society's 2015 data challenge: buildings' air conditioning."""

import numpy as np
import pandas as pd

from cpslib.datasets.download import DataError, DataSource
from cpslib.datasets.phm15_checksums import SHA256
from cpslib.datasets.plant import FAULT_CODES, SAMPLING_INTERVAL, SIGNALS, Plant

PLANT_1_STEPS = 113_202
_MIRROR_URL = (
    "https://raw.githubusercontent.com/LFL077/PHM15_train/"
    "6814a6a73b8810e6aa4db016e51a53617f895baf/data/"
)
_COLUMNS = {
    "a": ("component", "time", *SIGNALS),
    "b": ("zone", "time", "energy", "power"),
    "c": ("start", "end", "code"),
}
_MAX_DURATION = pd.Timedelta(days=20 * 365)  # a mistyped year would otherwise exhaust memory


def get_source(plant: int, part: str) -> DataSource:
    """Describe one of a plant's files.

    Args:
        plant: The plant's number. The challenge's 33 training plants are pinned and downloadable.
            Any other number refers to the user's own files, in the same format.
        part: "a" for the components, "b" for the zones, or "c" for the fault log.

    Returns:
        The file's source.
    """
    name = f"plant_{plant}{part}.csv"
    return DataSource(
        f"phm15/{name}",
        _MIRROR_URL + name if name in SHA256 else None,
        SHA256.get(name),
        missing_hint="To work without it, use -p plant=simulated.",
    )


def load_plant(plant: int) -> Plant:
    """Load a plant onto its 15-minute grid. Of two readings in one step, the later is kept.

    Args:
        plant: The plant's number. The paper uses plant 1.

    Returns:
        The plant, with `readings` of shape (n_steps, 8 * n_components) and its fault log.
    """
    source = get_source(plant, "a")
    readings = read_part(source, "a")
    faults = read_part(get_source(plant, "c"), "c")
    first = readings.time.min().round(SAMPLING_INTERVAL)
    last = readings.time.max().round(SAMPLING_INTERVAL)
    if last - first > _MAX_DURATION:
        raise DataError(f"{source.path} runs from {first} to {last}: over 20 years.")
    if (outside_fraction := 1 - faults.start.between(first, last).mean()) > 0.05:
        raise DataError(
            f"{source.path} is truncated or from another plant: it runs from {first} "
            f"to {last}, and {outside_fraction:.0%} of the logged faults start outside that time."
        )
    steps = pd.date_range(first, last, freq=SAMPLING_INTERVAL)
    grid = align_to_grid(readings, "component").reindex(steps)
    components = sorted(readings.component.unique())
    columns = [(signal, component) for component in components for signal in SIGNALS]
    names = [f"c{component:.0f}_{signal}" for signal, component in columns]
    return Plant(grid[columns].set_axis(names, axis=1).astype(np.float32), faults)


def align_to_grid(table: pd.DataFrame, id_column: str) -> pd.DataFrame:
    """Pivot `table` to one row per step, and one column per signal and value of `id_column`."""
    table = table.sort_values("time", kind="stable")
    table = table.assign(time=table.time.dt.round(SAMPLING_INTERVAL))
    table = table.drop_duplicates([id_column, "time"], keep="last")
    return table.pivot(index="time", columns=id_column)


def read_part(source: DataSource, part: str) -> pd.DataFrame:
    """Return the validated lines of `source`, which is a file of `part` "a", "b" or "c"."""
    path = source.fetch_file()
    names = _COLUMNS[part]
    try:
        with path.open(encoding="utf-8") as stream:
            separator = max(",;\t", key=stream.read(1000).count)
        table = pd.read_csv(path, sep=separator, header=None, low_memory=False).dropna(how="all")
        if table.shape[1] > len(names):
            table = table.dropna(axis=1, how="all")
        if table.shape[1] != len(names):
            raise ValueError(f"it has {table.shape[1]} columns")
        table.columns = list(names)
        for name in names:
            if name in ("time", "start", "end"):
                table[name] = pd.to_datetime(table[name], format="ISO8601")
            else:
                table[name] = pd.to_numeric(table[name])
                if np.isinf(table[name]).any():
                    raise ValueError(f"{name} holds an infinite value")
        if table.iloc[-1].isna().any() or table.iloc[:, :2].isna().any(axis=None):
            raise ValueError(f"a line is truncated, or lacks its {names[0]} or {names[1]}")
        if part == "c" and not table.code.isin(FAULT_CODES).all():
            raise ValueError("a fault code is not one of 1 to 6")
    except ValueError as error:
        reason = str(error).splitlines()[0].split(". You")[0]  # omits pandas' suggestions
        raise DataError(
            f"{path} is truncated or the wrong file: {reason}. "
            f"Expected lines of {','.join(names)}, with ISO times and no header."
        ) from None
    return table
