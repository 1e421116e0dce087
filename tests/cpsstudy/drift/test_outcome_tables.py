import numpy as np
import pytest

from cpslib.drift.scoring import Score, changes_of, score
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import (
    estimate_f1,
    score_outcomes,
    tabulate_dummy_outcomes,
    tabulate_outcomes,
    tabulate_recordings,
)

LABELS = np.repeat(list("abacb"), 100)
EVENTS = [
    [110, 100, "abrupt", 1],
    [215, 200, "reoccurring", 0],
    [260, 250, "abrupt", 2],
    [405, 400, "abrupt", 3],
]
SCORING = Scoring("alarm", 20)


def make_recording(user, events):
    return {"user": user, "activities": list("abacb"), "lengths": [100] * 5, "events": events}


def test_tabulate_outcomes_matches_manual_calculation():
    table = tabulate_outcomes(EVENTS, LABELS, SCORING)
    assert table.row.tolist() == [100, 200, 260, 300, 400]
    expected_kinds = ["abrupt", "reoccurring", "", "abrupt", "reoccurring"]
    assert table.true_kind.fillna("").tolist() == expected_kinds
    assert table.same_concept.tolist() == [False, True, False, False, False]
    assert score_outcomes(table) == score([event[0] for event in EVENTS], changes_of(LABELS), 20)
    assert score_outcomes(table, "abrupt") == Score((10,), false_alarms=2, missed=1)
    assert score_outcomes(table, "reoccurring") == Score((15,), false_alarms=0, missed=1)


def test_tabulate_outcomes_without_events():
    assert score_outcomes(tabulate_outcomes([], LABELS, SCORING)) == Score(missed=4)


def test_estimate_f1_resamples_subjects():
    table = tabulate_recordings([make_recording(1, EVENTS), make_recording(2, [])], SCORING)
    assert estimate_f1(table) == pytest.approx((0.5, 0, 0.75))


def test_dummy_gets_its_best_period():
    table = tabulate_dummy_outcomes([make_recording(1, EVENTS)], Scoring("alarm", 25))
    assert score_outcomes(table) == Score((0, 0, 0, 0))
