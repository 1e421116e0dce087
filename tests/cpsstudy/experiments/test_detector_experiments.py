import numpy as np
import pandas as pd
import pytest
from river.drift import PageHinkley

from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.tracking.config import TrackerConfig
from cpsstudy import own
from cpsstudy.drift.change_scenarios import CHANGE_SCENARIOS
from cpsstudy.experiments import detector_scores
from cpsstudy.experiments.detector_scores import (
    OwnScores,
    PeerScores,
    compute_covering,
    count_by_segment_length,
    pool_scores,
)
from cpsstudy.experiments.simulated_drift import HardKinds
from cpsstudy.experiments.tracker_tuning import TuningSearch
from cpsstudy.runner import obtain


@pytest.fixture
def two_streams(monkeypatch):
    """Of different lengths, so that each has its own tolerance."""
    streams = []
    for length in (600, 900):
        labels = np.repeat([0, 1, 0], length)
        rows = np.random.default_rng(length).normal(4 * labels[:, None], size=(3 * length, 2))
        streams.append(LabelledStream("steps", length, pd.DataFrame(rows), labels))
    monkeypatch.setattr(detector_scores, "load_suite_streams", lambda _: streams)


def test_covering_matches_hand_computation():
    assert compute_covering([40], [40], 100) == 1
    assert compute_covering([], [40], 100) == pytest.approx(0.4 * 0.4 + 0.6 * 0.6)
    assert compute_covering([20, 50], [40], 100) == pytest.approx(0.4 * 20 / 40 + 0.6 * 50 / 60)


def test_peer_scores_pool_streams_with_different_tolerances(two_streams):
    result = PeerScores("Periodic", "skab").compute()
    assert len(result["streams"]) == 2
    assert pool_scores(result).f1 == max(result["grid"].values()) == 1


def test_own_scores_are_perfect_on_large_steps(two_streams):
    result = OwnScores("ConceptTracker", "skab").compute()
    assert pool_scores(result).f1 == 1 and result["covering"] > 0.95
    assert result["recurrence"]["returns_recognised"] == 2


def test_your_scores_pass_window_of_each_stream(two_streams, monkeypatch):
    windows = set()
    monkeypatch.setitem(own.DETECTORS, "Mine", lambda w: windows.add(w) or PageHinkley())
    assert pool_scores(detector_scores.YourScores("Mine", "skab").compute()).f1 == 1
    assert windows == {40, 60}


def test_your_scores_select_best_setting_of_grid(two_streams, monkeypatch):
    grid = {"insensitive": lambda _: PageHinkley(threshold=1e9), "default": lambda _: PageHinkley()}
    monkeypatch.setitem(own.DETECTORS, "Mine", grid)
    result = detector_scores.YourScores("Mine", "skab").compute()
    assert (result["setting"], result["grid"]) == ("default", {"insensitive": 0, "default": 1})


@pytest.mark.parametrize("entry", [{}, PageHinkley(), {"a": PageHinkley()}])
def test_your_scores_reject_entry_without_factory(two_streams, monkeypatch, entry):
    monkeypatch.setitem(own.DETECTORS, "Mine", entry)
    with pytest.raises(ValueError, match="must be a function of the window"):
        detector_scores.YourScores("Mine", "skab").compute()


def test_count_by_segment_length_matches_hand_computation():
    """With a window of 10 rows, the segments last 2, 3, 10 and 25 windows."""
    counts = count_by_segment_length([160, 410], [20, 50, 150, 400], tolerance=50)
    assert counts.tolist() == [[0, 1, 1], [1, 2, 1]]


@pytest.mark.parametrize("kind", CHANGE_SCENARIOS)
def test_tracker_detects_each_change_scenario(kind):
    assert HardKinds("ConceptTracker", trials=20).run_scenario(kind)["found"] >= 0.8


def test_tracker_defaults_equal_best_recorded_candidate():
    (search,) = obtain([TuningSearch()])
    best = max(search.result["sound"], key=lambda candidate: sum(candidate["f1"].values()))
    assert TrackerConfig(**best["constants"]) == TrackerConfig()
