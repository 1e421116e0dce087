"""Two public reductions of PAMAP2 (UCI 231), much smaller than the full recordings.

Collected and labelled by Reiss and Stricker. CC BY 4.0. Third parties made the reductions, and
each file is pinned to a commit and a checksum. Both omit the transients between activities.
"""

from collections.abc import Iterable

import pandas as pd

from cpslib.datasets.download import DataError, DataSource
from cpslib.datasets.labelled_stream import LabelledStream

_WRIST_URL = (
    "https://raw.githubusercontent.com/KD-CET/activity-classifier-concept-and-feasibility-gate1/"
    "03b1ee9cce0cec6c6d50c37ef3f92c28b2323309/data/pamap2_wrist_csv"
)
_WRIST_SHA256 = {
    101: "e6046cc15ac482f966c284939e5c22f783614912d8a566403f4cd5ff1fc5a1c6",
    102: "044ac0f81964feb51d86ce1b3c81bf63669abe3933dd4212faa894c386a7bca5",
    103: "5392c4a8a19cbe0259b861ed5d88fc191fe667e13c7e4986b35ae2018f087cec",
    104: "d912cb1bdc49decb2d14b58b84fdd48726e556bb2fa2f4c7ed508cd218bb0d9f",
    105: "25bc8ee057ecd90dc974e491dcff663fb3cfe730dc7931ebaad752cbbc9236fa",
    106: "51df1d9f88943abb9ed156f61b0e9c371ce4e6bf8b6fa49177a0917878c91479",
    107: "1fd69a33e7cbc80e4aaf5f09e07d96af4da43c7932166416a990de96d450f0b2",
    108: "bcb02769e69ce63e214c1250607c5a731140c582c1b5d66bcadd85c00b6f53d5",
}
WRIST_SOURCES = {
    subject: DataSource(
        f"pamap2/wrist/subject{subject}.csv.gz", f"{_WRIST_URL}/subject{subject}.csv.gz", sha256
    )
    for subject, sha256 in _WRIST_SHA256.items()
}
WRIST_COLUMNS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]

SUBJECT_101_SOURCE = DataSource(
    "pamap2/subject101_1s.csv",
    "https://raw.githubusercontent.com/dltnqls7/dsproject__/"
    "94fe1b038e30303a2288f3e38de3f80d4ddb0a40/subject101_preprocessed.csv",
    "0743de3061a9b9e438f5369b2038e949ddfbd2681270606064d5227588d60e23",
)
# The file's other columns, such as MET and intensity, are derived from the label.
SUBJECT_101_COLUMNS = [
    "heart_rate_bpm",
    *(f"{location}_acc_{axis}" for location in ("hand", "chest", "ankle") for axis in "xyz"),
]


def load_wrist_streams(subjects: Iterable[int] = tuple(WRIST_SOURCES)) -> list[LabelledStream]:
    """Load the wrist's accelerometer and gyroscope at 100 Hz, for PAMAP2's protocol sessions.

    The files lack heart rate, the chest and ankle sensors, the magnetometer and the temperature,
    and also cycling, Nordic walking and rope jumping.

    Args:
        subjects: Subject numbers from 101 to 108. Each is a download of 5 to 11 MB.

    Returns:
        One stream for each subject. Its `rows` have shape (n_rows, 6), with about 190,000 rows,
        and its `labels` are keys of `pamap2.ACTIVITIES`.
    """
    subjects = list(subjects)
    if unknown := sorted(set(subjects) - set(WRIST_SOURCES)):
        raise DataError(f"subjects must be from 101 to 108; got {unknown}.")
    streams = []
    for subject in subjects:
        file = WRIST_SOURCES[subject].fetch_file()
        table = pd.read_csv(file, usecols=["session", "activity_id", *WRIST_COLUMNS])
        table = table[table.session == "protocol"].reset_index(drop=True)
        streams.append(_build_stream(subject, table, WRIST_COLUMNS))
    return streams


def load_subject_101() -> LabelledStream:
    """Load subject 101 as one-second means of heart rate and of three accelerometers.

    The file has all 12 activities, but no gyroscope, magnetometer or temperature.

    Returns:
        A stream whose `rows` have shape (2512, 10), and whose `labels` are keys of
        `pamap2.ACTIVITIES`.
    """
    table = pd.read_csv(SUBJECT_101_SOURCE.fetch_file())
    return _build_stream(101, table, SUBJECT_101_COLUMNS)


def _build_stream(subject: int, table: pd.DataFrame, columns: list[str]) -> LabelledStream:
    labels = table.activity_id.to_numpy("int64")
    return LabelledStream(f"subject{subject}", subject, table[columns], labels)
