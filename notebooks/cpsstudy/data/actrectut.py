"""Two people's walks, from the activity recognition tutorial of Bulling, Blanke and Schiele.

Collected and labelled by them: doi:10.1145/2499621, GPL-3.0.
"""

import numpy as np
import pandas as pd
lazy from scipy.io import loadmat

from cpslib.datasets.download import DataSource
from cpslib.datasets.labelled_stream import LabelledStream

_URL = (
    "https://raw.githubusercontent.com/andreas-bulling/ActRecTut/"
    "e122877362f388a9a2a8d1d4b50fb4148c0794f3/Data/subject{}_walk/data.mat"
)
_CHECKSUMS = {
    1: "8fbedf2cbabcd84faf5cda0de30a4709d49ae59dda9c4e03da718e6853eb0cc8",
    2: "01e727f5855445df547a7abde29c96b3fb43a51ae623ee9878347973f2f68e29",
}
SOURCES = [
    DataSource(f"actrectut/subject{user}_walk.mat", _URL.format(user), checksum)
    for user, checksum in _CHECKSUMS.items()
]
SAMPLING_RATE = 32  # Hz
TOLERANCE = 160  # rows after a change within which an alarm is a true positive
ACTIVITIES = {2: "sitting", 3: "standing", 4: "walking", 5: "downstairs", 6: "upstairs"}


def load_walks() -> list[LabelledStream]:
    """One stream of 24 columns per person, without the rows that have no activity."""
    streams = []
    for user, source in enumerate(SOURCES, 1):
        arrays = loadmat(source.fetch_file())
        labels = arrays["labels"].ravel().astype(np.int64)
        has_activity = np.isin(labels, list(ACTIVITIES))
        rows = pd.DataFrame(arrays["data"][has_activity]).add_prefix("channel_")
        streams.append(LabelledStream(f"subject{user}", user, rows, labels[has_activity]))
    return streams
