import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.events import DriftEvent
from cpslib.drift.ikasl import IKASLDetector
from cpslib.study.experiments.ikasl_run import all_layers
from cpsstudy.claims import Verdict
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.jayaratne_claims import judge_descents
from cpsstudy.drift.outcome_tables import (
    estimate_neighbour_agreement,
    score_outcomes,
    tabulate_recordings,
    tabulate_sea_outcomes,
)
from cpsstudy.experiments import energy, ikasl_best
from cpsstudy.experiments.activity import ActivityDrifts
from cpsstudy.experiments.detector_scores import pool_scores
from cpsstudy.experiments.sea import SeaDrifts
from cpsstudy.records import Record


def test_from_parameters_normalises_default_window():
    assert (
        SeaDrifts.from_parameters(2000, "euclidean")
        == SeaDrifts()
        != SeaDrifts.from_parameters(1000, "euclidean")
    )


def test_all_layers_returns_every_nonempty_window():
    rows = np.random.default_rng(0).random((505, 2))
    rows[100:110] = np.nan
    starts = [layer.start for layer in all_layers(IKASLDetector(10), rows)]
    assert starts == [start for start in range(0, 500, 10) if start != 100]
    with pytest.raises(ValueError, match="505 rows; got 300"):
        all_layers(IKASLDetector(300), rows)


def test_sea_drifts_are_detected_only_with_label():
    assert not any(SeaDrifts().compute()["events"])
    score = score_outcomes(tabulate_sea_outcomes(Record.compute(SeaDrifts(with_label=True))))
    assert score.precision > 0.9
    assert score.found > 20  # of 60 changes


def test_activity_drifts_on_files_in_pamap2_format(tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
    activity = np.repeat([1, 0, 12, 13, 12, 13], 200)
    levels = np.repeat([0, 0, 40, 80, 40, 80], 200)
    values = np.random.default_rng(0).normal(levels[:, None], size=(len(activity), 52))
    values[np.arange(len(values)) % 11 > 0, 0] = np.nan  # heart rate
    (tmp_path / "pamap2").mkdir()
    lines = np.c_[np.arange(len(values)) / 100, activity, values]
    np.savetxt(tmp_path / "pamap2/subject101.dat", lines, "%.2f")

    record = Record.compute(ActivityDrifts("pamap2", 40, threshold=0.3))
    outcomes = tabulate_recordings([record.result["recording"]], Scoring.from_window(40))
    assert outcomes.to.tolist() == ["upstairs", "downstairs", "upstairs", "downstairs"]
    assert outcomes.reported_kind.tolist() == ["abrupt", "abrupt", "reoccurring", "reoccurring"]
    assert judge_descents(record).verdict == Verdict.PARTLY
    assert estimate_neighbour_agreement(record)["nodes_activity"].value > 0.9
    changed = record.result | {"sammon": {"stress": 2 * record.result["sammon"]["stress"]}}
    assert len(record.experiment.differences(record.result, changed)) == 1


def test_match_sunday_drifts_requires_time_and_meter():
    day = pd.Timestamp("2007-01-07")
    table = pd.DataFrame(0, pd.date_range(day, periods=2, freq="min"), energy.METERS)

    def make_event(onset, meter):
        return DriftEvent(
            onset + 20, onset, "abrupt", 1, 1.0, {n: n == meter - 1 for n in range(3)}
        )

    events = [make_event(120, 2), make_event(300, 1), make_event(640, 3), make_event(931, 1)]
    matches = energy.match_sunday_drifts(events, table, day, 60)
    assert [match["agrees"] for match in matches.values()] == [True, False, True, False]
    assert [match["onset"] for match in matches.values()] == [120, 300, 640, None]


def test_ikasl_run_scales_window_and_threshold():
    rows = np.random.default_rng(0).random((10_000, 2))
    default, stricter = (
        all_layers(SeaDrifts(window_factor=0.5, threshold_factor=factor).make_detector(), rows)
        for factor in (1.0, 1.6)
    )
    assert default[0].stop == 1000
    assert stricter[4].threshold == pytest.approx(1.6 * default[4].threshold)


@pytest.mark.parametrize("inputs", ["rows", "descriptions"])
def test_best_ikasl_selects_best_setting_of_grid(inputs, monkeypatch):
    labels = np.repeat([0, 1, 0], 900)
    rows = pd.DataFrame(np.random.default_rng(0).normal(4 * labels[:, None], size=(2700, 2)))
    streams = [LabelledStream("steps", 0, rows, labels)]
    monkeypatch.setattr(ikasl_best, "load_suite_streams", lambda _: streams)
    result = ikasl_best.BestIKASL("held-out", inputs).compute()
    assert pool_scores(result).f1 == result["grid"][result["setting"]] == 1
    assert min(result["grid"].values()) < 1


@pytest.mark.parametrize("window", [8, 23, 50, 96])
def test_dense_features_are_causal(window):
    rows = np.random.default_rng(0).normal(size=(1003, 2))
    complete, stride = ikasl_best.compute_dense_features(rows, window)
    early, _ = ikasl_best.compute_dense_features(rows[: 77 * stride], window)
    assert len(early) == 77
    assert np.isfinite(early[-1]).all()
    np.testing.assert_allclose(early, complete[:77], atol=1e-5)
