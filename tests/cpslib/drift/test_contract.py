"""The interface that both detectors share."""

import copy
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import drift, ensemble, forest, naive_bayes, tree

from cpslib.drift.ikasl import IKASLDetector
from cpslib.drift.tracker import ConceptTracker

CHANGES = [1010, 2020, 3030]
NAMES = ["flow", "heat", "load", "speed"]


@pytest.fixture(params=[ConceptTracker, IKASLDetector])
def detector_class(request):
    return request.param


def generate_noise(length=4000, seed=0):
    return np.random.default_rng(seed).normal(size=(length, 4))


def generate_stream(seed=0):
    """Concepts A, B, A, C."""
    rows = generate_noise(seed=seed)
    rows[1010:2020, :2] += 4
    rows[3030:, 2:] -= 4
    return rows


def summarize_events(events):
    return [(e.detected_at, e.onset, e.kind, e.concept) for e in events]


def assert_changes_detected(events, changes=CHANGES):
    assert len(events) == len(changes)
    for event, change in zip(events, changes, strict=True):
        assert change < event.detected_at <= change + 250


@pytest.mark.parametrize("seed", range(5))
def test_detector_raises_one_alarm_per_change(detector_class, seed):
    events = detector_class(window=50).update_many(
        pd.DataFrame(generate_stream(seed), columns=NAMES)
    )
    assert_changes_detected(events)
    assert [(e.kind, e.concept) for e in events] == [
        ("abrupt", 1),
        ("reoccurring", 0),
        ("abrupt", 2),
    ]
    for event, change, changed_columns in zip(
        events, CHANGES, [NAMES[:2], NAMES[:2], NAMES[2:]], strict=True
    ):
        assert abs(event.onset - change) <= 50
        assert event.distance > 0
        assert set(list(event.features)[:2]) == set(changed_columns)
        assert sum(event.features.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "row_type", [np.array, list, tuple, lambda r: dict(enumerate(r)), pd.Series]
)
def test_detector_update_equals_update_many(detector_class, row_type):
    rows = generate_stream()[:2300]
    rows[::7, 1] = np.nan
    detector, alarm_rows = detector_class(), []
    for row_index, row in enumerate(rows):
        detector.update(row_type(row))
        if detector.drift_detected:
            alarm_rows.append(row_index)
    assert detector.events == detector_class().update_many(rows)
    assert alarm_rows == [event.detected_at for event in detector.events] != []


@pytest.mark.parametrize("window", [25, 50, 61])
def test_detector_events_survive_any_split_and_pickle(detector_class, window):
    rows = generate_stream()
    rows[2500:2600] = np.nan
    split_indices = np.sort(np.random.default_rng(window).integers(0, len(rows), 60))
    detector, returned = detector_class(window), []
    for chunk in np.split(rows, split_indices):
        returned += detector.update_many(chunk)
        detector = pickle.loads(pickle.dumps(detector))
    assert returned == detector.events == detector_class(window).update_many(rows) != []


def test_detector_sets_drift_detected_only_for_last_row_of_batch(detector_class):
    rows = generate_stream()
    first = detector_class().update_many(rows)[0].detected_at
    detector = detector_class()
    detector.update_many(rows[: first + 1])
    assert detector.drift_detected
    detector.update_many(rows[first + 1 : 2500])
    assert len(detector.events) == 2 and not detector.drift_detected


def test_detector_neither_modifies_nor_keeps_input(detector_class):
    rows, detector = generate_stream(), detector_class()
    rows[500, 0] = 1e6
    for chunk in np.array_split(rows, 13):
        batch = chunk.copy()
        detector.update_many(batch)
        assert np.array_equal(batch, chunk)
        batch[:] = 0
    rows.flags.writeable = False
    assert (
        detector.events
        == detector_class().update_many(rows)
        == detector_class().update_many(np.asfortranarray(rows))
    )


@pytest.mark.parametrize("seed", range(3))
def test_detector_is_invariant_to_scale_and_offset(detector_class, seed):
    original = detector_class().update_many(generate_stream(seed))
    converted = detector_class().update_many(
        generate_stream(seed) * [1e-12, 1e9, 3.7, 1] + [0, -4e9, 273.15, 1.7e9]
    )
    assert summarize_events(converted) == summarize_events(original)
    for a, b in zip(original, converted, strict=True):
        assert a.features == pytest.approx(b.features, abs=1e-3)


@pytest.mark.parametrize(
    "gap",
    [
        np.random.default_rng(0).random((4000, 4)) < 0.2,
        np.s_[400:700],
        np.s_[:300],
        np.s_[1400:2600, 3],
        np.s_[:1500, 3],
        np.s_[:, 3],
        np.s_[np.arange(4000) % 11 > 0, 3],
    ],
    ids=["scattered", "all", "at first", "one column", "late column", "dead column", "slow column"],
)
def test_detector_ignores_missing_values(detector_class, gap):
    rows = generate_stream()
    rows[gap] = np.nan
    assert_changes_detected(detector_class().update_many(rows))


def test_detector_accepts_every_missing_value_type(detector_class):
    rows = generate_stream().round(3)
    rows[::9, 2] = np.nan
    expected = detector_class().update_many(rows)
    rows_with_none = [
        [None if np.isnan(value) else value for value in row] for row in rows.tolist()
    ]
    assert detector_class().update_many(rows_with_none) == expected
    assert detector_class().update_many(pd.DataFrame(rows).astype("Float64")) == expected
    assert (
        detector_class().update_many(np.ma.masked_equal(np.nan_to_num(rows, nan=99), 99))
        == expected
    )


def test_detector_handles_constant_columns(detector_class):
    assert_changes_detected(
        detector_class().update_many(np.column_stack([generate_stream(), np.full(4000, 0.1)]))
    )
    assert detector_class().update_many(np.full((2000, 3), 0.1)) == []
    assert_changes_detected(detector_class().update_many(np.repeat([0.1, 0.3], 1010)), [1010])


def test_detector_monitors_initially_constant_column(detector_class):
    rows = generate_noise()
    rows[:1010, 3] = 0
    rows[3030:, 3] += 6
    events = detector_class().update_many(rows)
    assert_changes_detected(events, [1010, 3030][-len(events) :])
    assert next(iter(events[-1].features)) == 3


@pytest.mark.parametrize("size", [30, -1e6, 1e300])
@pytest.mark.parametrize("index", [np.s_[0, 0], np.s_[555, 0], np.s_[1549], np.s_[2900, 2]])
def test_detector_ignores_single_outlier(detector_class, size, index):
    rows = generate_stream()
    rows[index] = size
    assert_changes_detected(detector_class().update_many(rows))


def test_detector_memory_is_bounded(detector_class):
    detector, rng, sizes = detector_class(window=20), np.random.default_rng(0), []
    for _ in range(3):
        for _ in range(2 * detector.max_concepts):
            detector.update_many(rng.normal(size=(300, 12)) + 20 * rng.normal(size=12))
        state = copy.copy(detector)
        state.events = []
        sizes.append(len(pickle.dumps(state)))
    assert len({event.concept for event in detector.events}) > 3 * detector.max_concepts
    assert sizes[2] < 1.1 * sizes[0]


VALID_ROW = dict.fromkeys(NAMES, 0.5)
INVALID_ROWS = [
    (VALID_ROW | {"heat": np.inf}, "'heat'.*infinite"),
    (VALID_ROW | {"flow": np.nan, "load": -np.inf}, "'load'.*infinite"),
    (VALID_ROW | {"heat": 10**400}, "'heat'.*infinite"),
    (VALID_ROW | {"load": "open"}, "'load'.*'open'"),
    (VALID_ROW | {"load": "1.5"}, "'load'.*text"),
    (VALID_ROW | {"load": 1j}, "'load'.*not a number"),
    (VALID_ROW | {"load": pd.Timestamp(0)}, "'load'.*not a number"),
    (VALID_ROW | {"noise": 1.0}, "'noise': new"),
    (dict.fromkeys(NAMES[:3], 0.5), "'speed': absent"),
    (dict.fromkeys([*NAMES[:3], "sped"], 0.5), "'speed': absent.*'sped': new"),
    (np.array([0, np.inf, 0, 0]), "'heat'.*infinite"),
    (np.array(["0", "1", "2", "3"]), "'flow'.*text"),
    ([0.5] * 3, "'speed': absent"),
    ([0.5] * 5, "4: new"),
    (0.5, "'heat': absent"),
]


def test_detector_names_infinite_value_in_large_batch(detector_class):
    rows = np.zeros((70_000, 4))
    rows[69_000, 2] = np.inf
    with pytest.raises(ValueError, match="row 69000, column 2"):
        detector_class().update_many(rows)


@pytest.mark.parametrize(("row", "message"), INVALID_ROWS)
def test_detector_rejects_invalid_row_without_changing_state(detector_class, row, message):
    detector = detector_class()
    detector.update_many(pd.DataFrame(generate_noise(149), columns=NAMES))
    before = pickle.dumps(detector)
    with pytest.raises(ValueError, match=f"row 149, column {message}"):
        detector.update(row)
    with pytest.raises(ValueError, match=f"row 249, column {message}"):
        detector.update_many([VALID_ROW] * 100 + [row])
    assert pickle.dumps(detector) == before


@pytest.mark.parametrize("value", [np.inf, "off"])
def test_detector_does_not_fix_columns_from_invalid_batch(detector_class, value):
    table = pd.DataFrame(generate_noise(), columns=NAMES).astype(
        type(value) if value == np.inf else object
    )
    table.loc[3210, "load"] = value
    detector = detector_class()
    with pytest.raises(ValueError, match="row 3210, column 'load'"):
        detector.update_many(table)
    assert_changes_detected(detector.update_many(generate_stream()[:, 1:3]))


@pytest.mark.parametrize(
    "rows",
    ["1,2", 1.5, {"a": 1}, np.ones((2, 2, 2)), [[]], pd.DataFrame([[1, 2]], columns=["a", "a"])],
)
def test_detector_rejects_input_that_is_not_a_table(detector_class, rows):
    with pytest.raises(ValueError, match="row 0"):
        detector_class().update_many(rows)


def test_detector_matches_columns_by_name(detector_class):
    table = pd.DataFrame(generate_stream(), columns=NAMES)
    detector = detector_class()
    detector.update_many(table[:1500])
    detector.update_many(table[1500:2500][NAMES[::-1]])
    assert detector.update_many(table[:0]) == detector.update_many([]) == []
    for row in table[2500:][NAMES[::-1]].to_dict("records"):
        detector.update(row)
    assert detector.events == detector_class().update_many(table)


@pytest.mark.parametrize("scalar_type", [bool, int, float, np.float32, np.bool_, Decimal])
def test_detector_accepts_scalar_as_row(detector_class, scalar_type):
    errors = np.random.default_rng(0).random(2000) < np.repeat([0.05, 0.9], [1010, 990])
    detector = detector_class()
    for error in errors.tolist():
        detector.update(scalar_type(error))
    assert_changes_detected(detector.events, [1010])
    assert detector.events == detector_class().update_many(errors)


def test_detector_triggers_river_retraining(detector_class):
    inputs = np.random.default_rng(0).normal(size=2500)
    labels = (inputs > 0) ^ (np.arange(2500) >= 1500)
    model = drift.DriftRetrainingClassifier(
        naive_bayes.GaussianNB(), drift_detector=detector_class(), train_in_background=False
    ).clone()
    for x, y in zip(inputs, labels, strict=True):
        model.learn_one({"x": x}, bool(y))
    assert 1500 < model.drift_detector.events[0].detected_at < 1750
    assert [model.predict_one({"x": x}) for x in (-1, 1)] == [True, False]


def test_detector_clone_is_unused_with_same_parameters(detector_class):
    used = detector_class(window=30)
    events = used.update_many(generate_stream())
    wrapper = drift.DriftRetrainingClassifier(naive_bayes.GaussianNB(), used)
    for clone in (used.clone(), wrapper.clone().drift_detector):
        assert (clone.rows_seen, clone.events, clone.columns) == (0, [], None)
        assert clone.update_many(generate_stream()) == events != []
    assert used.clone({"window": 80}).window == 80
    assert used.events == events


@pytest.mark.parametrize(
    "create_model",
    [
        lambda d: forest.ARFClassifier(n_models=2, drift_detector=d, warning_detector=d, seed=0),
        lambda d: ensemble.SRPClassifier(n_models=2, drift_detector=d, warning_detector=d, seed=0),
        lambda d: tree.HoeffdingAdaptiveTreeClassifier(drift_detector=d, seed=0),
        lambda d: drift.DriftRetrainingClassifier(naive_bayes.GaussianNB(), d),
    ],
    ids=["ARF", "SRP", "HAT", "retraining"],
)
def test_detector_restores_accuracy_of_river_model(detector_class, create_model, monkeypatch):
    """The rule reverses at row 1,000. Alarms must follow it, and improve the predictions."""
    inputs = np.random.default_rng(0).normal(size=1400)
    labels = (inputs > 0) ^ (np.arange(1400) >= 1000)
    alarms = []
    record_event = detector_class._record_event

    def record_alarm(*arguments, **keywords):
        alarms.append(len(is_correct) - 1)
        record_event(*arguments, **keywords)

    monkeypatch.setattr(detector_class, "_record_event", record_alarm)
    model = create_model(detector_class(window=20))
    is_correct = []
    for value, label in zip(inputs, labels.tolist(), strict=True):
        is_correct.append(model.predict_one({"x": value}) == label)
        model.learn_one({"x": value}, label)
    assert 1000 < min(row for row in alarms if row > 500) <= 1100
    assert np.mean(is_correct[1000:1020]) < 0.5
    assert np.mean(is_correct[1300:]) > 0.9


@pytest.mark.parametrize("kind", [pl.Datetime, pl.Date, pl.Duration, pl.Time])
def test_detector_accepts_polars_and_rejects_its_dates(detector_class, kind):
    table, detector = pl.DataFrame(generate_stream(), NAMES), detector_class()
    with pytest.raises(ValueError, match=r"row 0, column 'time'.*not a number"):
        detector.update_many(table.with_columns(time=pl.int_range(len(table)).cast(kind)))
    assert detector.update_many(table) == detector_class().update_many(
        pd.DataFrame(generate_stream(), columns=NAMES)
    )


@pytest.mark.parametrize("window", [0, 1, -50, 12.5, "50", None, True])
def test_detector_rejects_invalid_window(detector_class, window):
    with pytest.raises(ValueError, match="window"):
        detector_class(window=window)


@pytest.mark.parametrize(
    ("window", "column_count", "message"),
    [(10**6, 11, "window=1,000,000 and 11 columns"), (50, 10_001, "at most 10,000 columns")],
)
def test_detector_rejects_oversized_stream_before_allocating(
    detector_class, window, column_count, message
):
    detector = detector_class(window)
    before = pickle.dumps(detector)
    with pytest.raises(ValueError, match=message):
        detector.update([0.0] * column_count)
    assert pickle.dumps(detector) == before


def test_detector_rejects_newer_pickle(detector_class, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(detector_class, "format_version", detector_class.format_version + 1)
        stored = pickle.dumps(detector_class())
    with pytest.raises(ValueError, match="upgrade cpslib"):
        pickle.loads(stored)


def test_detector_import_loads_no_heavy_library():
    code = "from cpslib import ConceptTracker, IKASLDetector; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "polars", "sklearn"} & set(loaded)
