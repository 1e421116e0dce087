import numpy as np
import pandas as pd
import pytest

from cpslib.drift.scoring import changes_of
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import estimate_f1, tabulate_recordings
from cpsstudy.drift.stream_datasets import get_dataset
from cpsstudy.drift.window_sweep import count_alarms, describe_best_length, get_default_tolerance
from cpsstudy.experiments.stream_events import PeakRuleEvents
from cpsstudy.records import Record


def make_outcomes(*alarms_by_subject):
    """Each subject has changes at rows 100, 200 and 300."""
    segments = {"activities": list("abcd"), "lengths": [100] * 4}
    recordings = [
        segments | {"user": user, "events": [[row, row, "abrupt", 0] for row in alarms]}
        for user, alarms in enumerate(alarms_by_subject)
    ]
    return tabulate_recordings(recordings, Scoring("alarm", 20))


def write_labelled_file(directory, states, **columns):
    labels = np.repeat(states, 200)
    levels = np.unique(labels, return_inverse=True)[1]
    table = pd.DataFrame(np.random.default_rng(0).normal(20 * levels, size=(2, len(labels))).T)
    table.add_prefix("sensor").assign(state=labels, **columns).to_csv(
        directory / "log.csv", index=False
    )
    return str(directory / "log.csv")


def test_count_alarms_separates_late_from_false():
    counts = count_alarms(make_outcomes([50, 110, 150, 250, 260]))
    assert counts == {"On time": 1, "Late": 1, "False": 3, "Never found": 1}


ALL = [100, 200, 300]
TWO = [100, 200]


@pytest.mark.parametrize(
    ("short", "long", "expected"),
    [
        ([ALL] * 4, [TWO] * 4, "best window has 10 rows"),
        ([TWO] * 4, [ALL] * 4, "best window has 20 rows"),
        ([ALL, TWO, ALL, ALL], [TWO, ALL, TWO, ALL], "10 and 20 rows tie"),
        ([ALL] * 4, [ALL] * 4, "10 and 20 rows tie"),
        ([[100]] * 4, [[]] * 4, "no best length"),
    ],
)
def test_describe_best_length(short, long, expected):
    outcomes = {10: make_outcomes(*short), 20: make_outcomes(*long)}
    assert expected in describe_best_length("IKASL", outcomes, make_outcomes(*[[100]] * 4))


def test_default_tolerance_grows_with_longest_window():
    assert get_default_tolerance(get_dataset("hapt"), [25, 50]) == 250
    assert get_default_tolerance(get_dataset("hapt"), [200, 50]) == 600


def test_single_user_stream_is_split_and_scored(tmp_path):
    path = write_labelled_file(tmp_path, list("ababa"))
    streams = get_dataset(path, "state").streams
    assert [changes_of(stream.labels) for stream in streams] == [[200]] * 4
    assert list(streams[0].rows) == ["sensor0", "sensor1"]
    record = Record.compute(PeakRuleEvents(path, 40, "state", timing="alarm", tolerance=120))
    outcomes = tabulate_recordings(record.result["recordings"], Scoring("alarm", 120))
    assert estimate_f1(outcomes).value == 1


def test_user_groups_become_subjects(tmp_path):
    path = write_labelled_file(tmp_path, list("abab"), machine=np.repeat(["m1", "m2"], 400))
    assert [len(s.rows) for s in get_dataset(path, "state", "machine").streams] == [400, 400]


def test_user_file_with_one_change_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="'state' of log.csv must change.*changes 1 times"):
        get_dataset(write_labelled_file(tmp_path, list("ab")), "state")
