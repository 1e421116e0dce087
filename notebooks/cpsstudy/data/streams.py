"""Benchis_change of change detection: streams whose changes are known.

A stream's label goes up by one at each change. SKAB's is 1 during the fault and 0 otherwise.
"""

from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

import numpy as np
import pandas as pd
lazy from scipy.io import loadmat

from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.scoring import changes_of
from cpsstudy.data import sources
from cpsstudy.data.runs import read_skab

MIN_TOLERANCE = 40
TOLERANCE_WITHOUT_CHANGE = 250


def compute_tolerance(stream: LabelledStream) -> int:
    """Return the maximum delay of a true positive: a third of the median segment length."""
    changes = changes_of(stream.labels)
    if not len(changes):
        return TOLERANCE_WITHOUT_CHANGE
    segments = np.diff([0, *changes, len(stream.labels)])
    return max(MIN_TOLERANCE, int(np.median(segments) // 3))


def load_tssb() -> list[LabelledStream]:
    """75 series of one column, spliced from pieces that differ mostly in shape."""
    streams = []
    with ZipFile(sources.TSSB.fetch_file()) as archive:
        for index, line in enumerate(archive.read("tssb/datasets/desc.txt").decode().split()):
            name, _period, *changes = line.split(",")
            rows = pd.DataFrame({"value": np.loadtxt(archive.open(f"tssb/datasets/{name}.txt"))})
            is_change = rows.index.isin(map(int, changes))
            streams.append(LabelledStream(name, index, rows, is_change.cumsum()))
    return streams


def load_skab() -> list[LabelledStream]:
    """The 34 runs of a pump rig that have a fault, each of eight signals."""
    faulty = {name: table for name, table in read_skab().items() if table.anomaly.any()}
    return [
        LabelledStream(name, index, table.drop(columns="anomaly"), table.anomaly.to_numpy("int64"))
        for index, (name, table) in enumerate(faulty.items())
    ]


def load_rtt() -> list[LabelledStream]:
    """50 series of a network's round-trip time, with heavy spikes."""
    streams = []
    with ZipFile(sources.RTT.fetch_file()) as archive:
        for index, name in enumerate(sources.RTT.parts):
            table = pd.read_csv(archive.open(name), sep=";")
            labels = table.cp.to_numpy(np.int64).cumsum()
            streams.append(LabelledStream(PurePosixPath(name).stem, index, table[["rtt"]], labels))
    return streams


def load_hasc() -> list[LabelledStream]:
    """One person's three accelerations, through many short activities."""
    with ZipFile(sources.HASC.fetch_file()) as archive:
        arrays = loadmat(BytesIO(archive.read(sources.HASC.parts[0])))
    rows = pd.DataFrame(arrays["Y"], columns=["x", "y", "z"])
    return [LabelledStream("hasc-1", 0, rows, arrays["L"].ravel().astype(np.int64).cumsum())]
