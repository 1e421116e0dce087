from types import SimpleNamespace

import numpy as np
import pytest

from cpslib.datasets.simulated_plant import simulate_plant
from cpslib.faults.splits import WEEK, make_split
from cpsstudy.experiments.held_out import HeldOut, compare_confusion_counts, generate_folds
from cpsstudy.experiments.retraining import Retraining
from cpsstudy.experiments.silence import Silence
from cpsstudy.imbalance import plants
from cpsstudy.imbalance.seed_scores import SeedScores

PLANT = simulate_plant(5 * WEEK)


@pytest.fixture(autouse=True)
def use_short_plant(monkeypatch):
    monkeypatch.setattr(plants, "load_plant", lambda *_: PLANT)


@pytest.mark.parametrize("protocol", ["weeks", "forward", "monthly"])
def test_generate_folds_tests_each_row_once(protocol):
    train, test = np.transpose(list(generate_folds(protocol, np.zeros(20 * WEEK, int))), (1, 0, 2))
    assert not (train & test).any()
    first = 0 if protocol == "weeks" else 12 * WEEK
    np.testing.assert_array_equal(test.sum(axis=0), np.arange(20 * WEEK) >= first)
    assert len(test) == {"weeks": 4, "forward": 1, "monthly": 2}[protocol]


def test_held_out_scores_the_same_rows_as_fault_run():
    result = HeldOut("Always-normal", protocol="forward").compute()
    support = np.bincount(PLANT.labels[make_split("forward", PLANT.labels).test], minlength=7)
    np.testing.assert_array_equal(result["weekly"].sum(axis=0)[:, 0], support)
    assert not any(result["alarms"]["caught"])


def test_retraining_starts_after_the_first_labels():
    result = Retraining().compute()
    assert result["trained"] == [4 * WEEK + 96]
    assert result["weekly"].sum(axis=(1, 2)).tolist() == [0, 0, 0, 0, WEEK - 96]


def test_silence_is_frequent_in_class_six():
    result = Silence().compute()
    fractions = result["silent"] / result["steps"]
    assert fractions[6] > 0.5 > fractions[0]


def test_compare_confusion_counts_tolerates_small_changes():
    recorded = [[[90, 10], [10, 90]]]
    assert compare_confusion_counts(recorded, [[[88, 12], [9, 91]]]) == []
    assert "macro F1" in compare_confusion_counts(recorded, [[[60, 40], [40, 60]]])[0]
    assert compare_confusion_counts(recorded, [[[91, 10], [10, 90]]]) == ["other rows were scored"]


def test_seed_scores_compare_paired_draws():
    def make_scores(extra):
        weekly = [[[n + extra, 100 - n - extra], [50, 50]] for n in range(10, 90, 10)]
        return SeedScores([SimpleNamespace(result={"weekly": weekly})])

    better, worse = make_scores(2), make_scores(0)
    assert better.low < worse.high
    assert better.describe_difference(worse) == "clearly ahead of"
    assert worse.describe_difference(better) == "clearly behind"
    assert worse.describe_difference(worse) == "not clearly different from"
