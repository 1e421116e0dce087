"""Nine people's activities, from three inertial units and a heart-rate monitor: UCI 231.

Collected and labelled by Reiss and Stricker. CC BY 4.0.
"""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cpslib.datasets.download import DataError, DataSource
from cpslib.datasets.labelled_stream import LabelledStream

ARCHIVE = DataSource(
    "pamap2/pamap2+physical+activity+monitoring.zip",
    "https://archive.ics.uci.edu/static/public/231/pamap2+physical+activity+monitoring.zip",
    missing_hint="The PAMAP2_Dataset.zip inside it will do, as will the Protocol .dat files. "
    "Or use the smaller pamap2-wrist data set.",
)
SAMPLING_RATE = 100  # rows per second
TOLERANCE = 7000  # rows within which an alarm is correct: a third of the median activity
SUBJECTS = range(101, 110)
ACTIVITIES = {
    1: "lying",
    2: "sitting",
    3: "standing",
    4: "walking",
    5: "running",
    6: "cycling",
    7: "Nordic walking",
    12: "upstairs",
    13: "downstairs",
    16: "vacuuming",
    17: "ironing",
    24: "rope jumping",
}

_SENSORS = ("acceleration_16g", "acceleration_6g", "gyroscope", "magnetometer")
_UNIT_FIELDS = [
    "temperature",
    *(f"{sensor}_{axis}" for sensor in _SENSORS for axis in "xyz"),
    *(f"orientation_{index}" for index in range(4)),
]
_FIELDS = ["time", "activity", "heart_rate"] + [
    f"{location}_{field}" for location in ("hand", "chest", "ankle") for field in _UNIT_FIELDS
]
COLUMNS = [name for name in _FIELDS[2:] if "orientation" not in name]  # orientations are invalid


def find_sources() -> list[DataSource]:
    """Return the local unpacked files if any exist, or else a local zip, or else `ARCHIVE`."""
    for directory in ("pamap2", "pamap2/Protocol", "pamap2/PAMAP2_Dataset/Protocol"):
        sources = [DataSource(f"{directory}/subject{subject}.dat", None) for subject in SUBJECTS]
        if local_sources := [source for source in sources if source.find_local_file()]:
            return local_sources
    names = ("PAMAP2_Dataset.zip", "pamap2.zip")
    archives = (replace(ARCHIVE, path=f"pamap2/{name}") for name in names)
    return [next((source for source in archives if source.find_local_file()), ARCHIVE)]


def load_pamap2(subjects: Iterable[int] | None = None) -> Iterator[LabelledStream]:
    """Read the full recordings one at a time, without the transients between activities.

    Args:
        subjects: Subject numbers from 101 to 109. The default is every subject that is present.

    Yields:
        One stream for each subject. Its `rows` have shape (n_rows, 40) at 100 Hz, with heart rate
        NaN in about nine rows of ten, and its `labels` are keys of `ACTIVITIES`.
    """
    requested = list(SUBJECTS if subjects is None else subjects)
    loaded = set()
    for source in find_sources():
        file = source.fetch_file()
        with _wrap_parse_errors(file):
            recordings = _list_recordings(file)
            for subject in requested:
                if recording := recordings.get(f"subject{subject}.dat"):
                    loaded.add(subject)
                    yield _build_stream(subject, _parse_recording(recording.read_bytes(), subject))
    missing = sorted(set(requested) - loaded)
    if missing and (subjects is not None or not loaded):
        raise DataError(f"{file.parent} has no PAMAP2 recording of subjects {missing}.")


@contextmanager
def _wrap_parse_errors(file: Path) -> Iterator[None]:
    """Convert the errors from parsing `file` to a `DataError` that names it."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise DataError(f"{file} is truncated or not PAMAP2: {error}") from None


def _list_recordings(file: Path) -> dict[str, Path | zipfile.Path]:
    if file.suffix == ".dat":
        return {file.name: file}
    root = zipfile.Path(file)
    if (inner_archive := root / "PAMAP2_Dataset.zip").exists():  # the official zip has another
        root = zipfile.Path(io.BytesIO(inner_archive.read_bytes()))
    members = (root / f"PAMAP2_Dataset/Protocol/subject{subject}.dat" for subject in SUBJECTS)
    return {member.name: member for member in members if member.exists()}


def _parse_recording(content: bytes, subject: int) -> pd.DataFrame:
    # pandas would pad a truncated line with NaN, which is also how missing values are written.
    for line_number, line in enumerate(content.splitlines(), 1):
        value_count = line.strip().count(b" ") + 1
        if line and value_count != len(_FIELDS):
            raise ValueError(
                f"line {line_number} of subject {subject} has {value_count} values; "
                f"expected {len(_FIELDS)}"
            )
    table = pd.read_csv(io.BytesIO(content), sep=r"\s+", header=None, dtype=float)
    return table.set_axis(_FIELDS, axis="columns")


def _build_stream(subject: int, table: pd.DataFrame) -> LabelledStream:
    table = table[table.activity.isin(ACTIVITIES)].reset_index(drop=True)
    rows = table[[name for name in COLUMNS if name in table]]
    return LabelledStream(f"subject{subject}", subject, rows, table.activity.to_numpy("int64"))
