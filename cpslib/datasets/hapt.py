"""Smartphone recordings of 30 people's activities: UCI 341, doi:10.24432/C54G7M.

Collected and labelled by Reyes-Ortiz, Oneto, Samà, Parra and Anguita. No commercial use.
"""

import zipfile
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cpslib.datasets.download import DataError, DataSource
from cpslib.datasets.labelled_stream import LabelledStream

SOURCE = DataSource(
    "hapt/hapt.zip",
    "https://archive.ics.uci.edu/static/public/341/"
    "smartphone+based+recognition+of+human+activities+and+postural+transitions.zip",
    "158c6f5659ec9032f8551818ab75667e4733fa88f1b7cec8e20acb3de0d8503d",
    members="RawData/*.txt",
    ignore_line_endings=True,  # the checksum is of a mirror, whose line endings may not be UCI's
)
SAMPLING_RATE = 50  # Hz
TOLERANCE = 250  # rows after a change within which an alarm is a true positive
USERS = range(1, 31)
ACTIVITIES = {1: "walking", 2: "upstairs", 3: "downstairs", 4: "sitting", 5: "standing", 6: "lying"}
SENSORS = ("acc", "gyro")


def load_hapt(users: Iterable[int] = USERS) -> list[LabelledStream]:
    """Load the HAPT recordings.

    Args:
        users: The people to load, numbered from 1 to 30.

    Returns:
        One stream of six columns per recording: its segments of the six `ACTIVITIES`, in order.
    """
    users = list(users)
    if unknown := sorted(set(users) - set(USERS)):
        raise DataError(f"users must be between 1 and 30; got {unknown}.")
    with zipfile.ZipFile(SOURCE.fetch_file()) as archive:
        segments = _read_member(
            archive, "labels", ["recording", "user", "activity", "first", "last"]
        )
        segments = segments[segments.user.isin(users) & segments.activity.isin(ACTIVITIES)]
        return [
            _build_stream(archive, group) for _, group in segments.astype(int).groupby("recording")
        ]


def _read_member(archive: zipfile.ZipFile, name: str, columns: list[str]) -> pd.DataFrame:
    with archive.open(f"RawData/{name}.txt") as stream:
        table = pd.read_csv(stream, sep=r"\s+", header=None, dtype=float)
    return table.set_axis(columns, axis="columns")


def _build_stream(archive: zipfile.ZipFile, segments: pd.DataFrame) -> LabelledStream:
    user = int(segments.user.iloc[0])
    name = f"exp{segments.recording.iloc[0]:02}_user{user:02}"
    tables = [
        _read_member(archive, f"{sensor}_{name}", [f"{sensor}_{axis}" for axis in "xyz"])
        for sensor in SENSORS
    ]
    # The file counts rows from 1 and includes both ends.
    ranges = [np.arange(first - 1, last) for first, last in segments[["first", "last"]].to_numpy()]
    labels = np.repeat(segments.activity.to_numpy(), list(map(len, ranges)))
    rows = pd.concat(tables, axis=1).iloc[np.concatenate(ranges)].reset_index(drop=True)
    return LabelledStream(name, user, rows, labels)
