"""Lab 2's data: wrist recordings of PAMAP2's subjects, or simulated substitutes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cpslib.datasets import pamap2
from cpslib.datasets.download import DataError
from cpslib.datasets.pamap2_reductions import WRIST_COLUMNS, load_wrist_streams

_SUBSTITUTE_RATE = 10  # rows per second
# In protocol order: the activity's key in pamap2.ACTIVITIES, its mean duration in seconds, and
# the amplitude and the frequency in Hz of the arm's movement.
_SUBSTITUTE_ACTIVITIES = [
    (1, 240, 0.1, 0.3),
    (2, 230, 0.2, 0.3),
    (3, 230, 0.3, 0.3),
    (17, 280, 1.2, 0.6),
    (16, 220, 1.8, 0.5),
    (12, 90, 2.4, 0.8),
    (13, 80, 2.8, 1.0),
    (12, 90, 2.4, 0.8),
    (13, 80, 2.8, 1.0),
    (4, 290, 2.6, 0.9),
    (5, 150, 8.0, 1.4),
]


@dataclass(frozen=True, eq=False)
class Recording:
    """One person's wrist sensors.

    Attributes:
        description: Says whether the data is real or simulated.
        rows: Three accelerations and three angular velocities, shape (n_rows, 6).
        labels: Each row's key in `pamap2.ACTIVITIES`, shape (n_rows,).
        rate: Rows per second.
    """

    description: str
    rows: pd.DataFrame
    labels: np.ndarray
    rate: int


def load_recordings(subjects: list[int], use_real_data: bool, seed: int = 0) -> list[Recording]:
    """Load PAMAP2's wrist recordings, or simulate a substitute for each.

    Args:
        subjects: Subject numbers from 101 to 108.
        use_real_data: Whether to load PAMAP2, downloading it if necessary. If that fails, the
            cause is printed and substitutes are returned.
        seed: Seed of the substitutes.

    Returns:
        A recording for each subject. They are all real or all simulated.
    """
    if use_real_data:
        try:
            streams = load_wrist_streams(subjects)
        except DataError as error:
            print(f"PAMAP2 is unavailable, so simulated recordings replace it. {error}")
        else:
            description = "PAMAP2 subject {}, wrist sensors"
            return [
                Recording(description.format(subject), each.rows, each.labels, pamap2.SAMPLING_RATE)
                for subject, each in zip(subjects, streams, strict=True)
            ]
    return [_simulate_recording(subject, seed) for subject in subjects]


def _simulate_recording(subject: int, seed: int) -> Recording:
    """Each activity has its own direction of gravity, a periodic movement and slow noise."""
    rng = np.random.default_rng([seed, subject])
    postures = {activity: rng.normal(0, 3, 3) for activity in pamap2.ACTIVITIES}
    segments = []
    labels: list[int] = []
    for activity, seconds, amplitude, frequency in _SUBSTITUTE_ACTIVITIES:
        row_count = int(seconds * rng.uniform(0.8, 1.2) * _SUBSTITUTE_RATE)
        time = np.arange(row_count)[:, None] / _SUBSTITUTE_RATE
        segment = amplitude * np.sin(2 * np.pi * frequency * time + np.arange(6))
        segment += rng.normal(0, 0.1 + amplitude / 3, segment.shape)
        slow_noise = lfilter([0.25], [1, -0.97], rng.normal(size=(row_count, 3)), axis=0)
        segment[:, :3] += postures[activity] + slow_noise
        segments.append(segment)
        labels += [activity] * row_count
    rows = pd.DataFrame(np.vstack(segments), columns=WRIST_COLUMNS)
    description = f"simulated recording, instead of PAMAP2 subject {subject}"
    return Recording(description, rows, np.array(labels), _SUBSTITUTE_RATE)
