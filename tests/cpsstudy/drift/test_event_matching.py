from types import SimpleNamespace

import numpy as np
import pytest

from cpslib.drift.scoring import Score
from cpsstudy.drift.event_matching import Scoring, select_thresholds


def make_event(onset, distance=1.0):
    return SimpleNamespace(onset=onset, detected_at=onset + 50, distance=distance)


def make_stream(user):
    return SimpleNamespace(user=user, rows=np.zeros((400, 4)), labels=np.repeat([0, 1], 200))


@pytest.mark.parametrize(("onset", "is_correct"), [(84, 0), (85, 1), (115, 1), (116, 0)])
def test_onset_scoring_is_symmetric_and_ignores_delay(onset, is_correct):
    assert Scoring.from_window(10).score_events([make_event(onset)], [100]).found == is_correct


def test_alarm_scoring_rejects_late_alarm_with_correct_onset():
    assert Scoring("alarm", 15).score_events([make_event(100)], [100]) == Score((), 1, 1)


def test_select_thresholds_ignores_scored_subject():
    # With four columns, a peak's height is twice its value on the threshold grid.
    peaks = [
        [make_event(200, 0.2), make_event(50, 0.1)],
        [make_event(200, 2.0), make_event(50, 1.0)],
    ]
    thresholds = select_thresholds([make_stream(1), make_stream(2)], peaks, Scoring("onset", 10))
    assert 0.5 < thresholds[1] < 1.0
    assert 0.05 < thresholds[2] < 0.1


def test_select_thresholds_rejects_single_subject():
    with pytest.raises(ValueError, match="only one"):
        select_thresholds([make_stream(1)], [[]], Scoring("onset", 10))
