import math

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from cpslib.drift.events import DriftEvent
from cpslib.drift.scoring import Score, changes_of, match, score, score_recurrence


def test_changes_of_returns_rows_with_new_label():
    assert changes_of(["a", "a", "b", "a", "a"]) == [2, 3]


@pytest.mark.parametrize(("alarm", "found"), [(974, 0), (975, 1), (1100, 1), (1101, 0)])
def test_score_accepts_alarm_within_tolerance(alarm, found):
    assert score([alarm], [1000], 100).found == found


@pytest.mark.parametrize(("alarm", "found"), [(899, 0), (900, 1)])
def test_score_accepts_early_alarm_within_given_limit(alarm, found):
    assert score([alarm], [1000], 100, early=100).found == found


def test_score_matches_one_alarm_per_change_and_pools():
    total = score([110, 120, 900], [100, 500], 100) + score([130], [100], 100)
    assert total == Score((10, 30), false_alarms=2, missed=1)
    assert (total.precision, total.recall, total.f1) == pytest.approx((1 / 2, 2 / 3, 4 / 7))
    assert total.median_delay == 20


def test_score_f1_is_zero_without_alarms_and_nan_when_empty():
    assert score([], [100], 100).f1 == 0
    assert math.isnan(Score().f1) and math.isnan(Score().median_delay)


@pytest.mark.parametrize("seed", range(10))
def test_match_finds_maximum_matching(seed):
    alarms, changes = np.random.default_rng(seed).choice(1000, (2, 15), replace=False)
    delays = alarms[:, None] - changes
    best = maximum_bipartite_matching(csr_array((delays >= -20) & (delays <= 80)))
    assert len(match(alarms, changes, 80)) == (best >= 0).sum()


def test_score_recurrence_ignores_false_alarms():
    kinds = {110: "abrupt", 170: "reoccurring", 210: "reoccurring", 310: "reoccurring"}
    events = [DriftEvent(row, row, kind, 0, 1.0, {}) for row, kind in kinds.items()]
    result = score_recurrence(events, np.repeat([7, 3, 7, 5], 100), 20)
    assert (result.returns, result.novelties) == (1, 2)
    assert (result + result).balanced_accuracy == 0.75
