import doctest

import numba
import numpy as np
import pytest

from cpslib.datasets import simulated_stream
from cpslib.datasets.simulated_stream import Change, simulate_stream
from cpslib.drift import tracker
from cpslib.drift.tracker import ConceptTracker
from cpslib.drift.tracking import state, window_features
from cpslib.drift.tracking.archive import ConceptArchive
from cpslib.drift.tracking.trend import fit_shapes


def detect_in_simulation(*arguments, **keywords):
    return ConceptTracker().update_many(simulate_stream(*arguments, **keywords).rows)


def compute_last_features(rows):
    table, _ = tracker.extract_window_features(rows, window=2 * len(rows) // 3)
    return table[-1].reshape(-1, rows.shape[1])


@pytest.mark.parametrize("module", [tracker, simulated_stream])
def test_docstring_examples_pass(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.parametrize("column_count", [1, 4, 5])
def test_features_match_numpy_weighted_moments(column_count):
    rows = np.random.default_rng(0).random((75, column_count))
    features = compute_last_features(rows)
    weights = window_features.create_span_buffer(1, 25).root_weights[:75] ** 2
    low, high = np.sort(rows, axis=0)[[1, -2]]
    assert (features[[window_features.LOWEST, window_features.HIGHEST]] == [low, high]).all()
    rows = rows.clip(*np.sort(rows, axis=0)[[3, -4]])
    covariance = np.atleast_2d(np.cov(rows.T, aweights=weights, bias=True))
    spread = np.sqrt(covariance.diagonal())
    assert features[window_features.LEVEL] == pytest.approx(weights @ rows)
    assert features[window_features.SPREAD] == pytest.approx(spread * np.sqrt(75 / 74))
    pairs = features[len(features) - column_count // 2 :].ravel()
    expected = (covariance / np.outer(spread, spread))[np.triu_indices(column_count, 1)]
    assert np.sort(pairs[pairs != 0]) == pytest.approx(np.sort(expected), abs=1e-5)


def test_correlation_is_unbiased_by_missing_values():
    rng = np.random.default_rng(0)
    rows = rng.random((3000, 1)).repeat(2, axis=1)
    rows[rng.random(rows.shape) < 0.4] = np.nan
    assert compute_last_features(rows)[-1, 0] == pytest.approx(1, abs=0.05)


def test_rhythm_of_sawtooth_matches_hand_computation():
    """It rises three rows in four. Of four consecutive differences, two keep their sign."""
    rhythm = compute_last_features(np.arange(1200.0)[:, None] % 4)[window_features.RHYTHM :, 0]
    rms_difference = np.sqrt((1 + 1 + 1 + 9) / 4 / 1.25 / 2)
    assert rhythm[:4] == pytest.approx([0, rms_difference, 0.75 - 0.25, 0], abs=1e-4)


def test_compute_moments_wraps_ring_and_skips_missing():
    ring = 1e9 + np.random.default_rng(0).random((6, 3, 2))
    ring[5, 1, 1] = np.nan
    moments = state.compute_moments(ring, 4, 8)
    part = ring[[4, 5, 0, 1]]
    assert moments[state.MEAN] == pytest.approx(np.nanmean(part, axis=0), rel=1e-14)
    assert moments[state.VARIANCE] == pytest.approx(np.nanvar(part, axis=0), rel=1e-4)


def test_fit_shapes_recovers_exact_step_and_ramp():
    fit = numba.njit(lambda series: fit_shapes(series, 3, 2, 1))
    step, _ = fit(np.array([5.0, 5, 5, 5, 2, 2, 2]))
    _, ramp = fit(np.array([5.0, 5, 5, 6, 7, 8, 9]))
    assert step[1:] == pytest.approx((0, 3, False), abs=1e-9)
    assert ramp[1:] == pytest.approx((0, 4, True), abs=1e-9)


def test_fit_shapes_does_not_take_first_outlier_for_step():
    """The means are 4 and 0, so the step explains 4² * 2 * 6 / 8 = 24 of a total of 56."""
    step, _ = numba.njit(lambda series: fit_shapes(series, 2, 2, 2))(8 * np.eye(8)[0])
    assert step == pytest.approx((24, 32, 6, False))


@pytest.mark.parametrize("seed", range(5))
def test_burst_of_spikes_raises_no_alarm_when_it_becomes_oldest_epoch(seed):
    rows = np.random.default_rng(seed).normal(size=8000)
    rows[3010:3030:4] += 30
    assert ConceptTracker().update_many(rows) == []


@pytest.mark.parametrize("size", [10, 40])
@pytest.mark.parametrize("length", [50, 65, 85])
def test_tracker_reports_return_after_one_window(size, length):
    for start in range(1000, 1025, 4):
        rows = np.random.default_rng(start).normal(size=(2000, 3))
        rows[start : start + length, 0] -= size
        stop, restart = ConceptTracker().update_many(rows)
        assert (stop.kind, restart.kind, restart.concept) == ("abrupt", "reoccurring", 0)
        assert start + length < restart.detected_at <= start + length + 50


def test_large_oscillation_is_not_reported_at_every_swing():
    rows = np.random.default_rng(0).normal(size=4000)
    rows[1000:] += 40 * (np.arange(3000) // 50 % 2 == 0)
    assert len(ConceptTracker().update_many(rows)) <= 4


def test_archive_pools_visits_and_evicts_oldest():
    archive = ConceptArchive(2, (3,))
    for concept, values in [(0, [1, 3]), (1, [9, 9]), (0, [4, 6, 8]), (2, [0, 0])]:
        archive.store_concept(concept, np.array([len(values), np.mean(values), np.var(values)]))
    assert list(archive.slots) == [0, 2]
    assert archive.moments[archive.slots[0]] == pytest.approx([5, 4.4, (2 * 1 + 8) / 5])


@pytest.mark.parametrize("background", simulated_stream.MIXED_BACKGROUNDS)
def test_tracker_ignores_stationary_stream(background):
    assert (
        sum(len(detect_in_simulation(20_000, 10, (), background, seed=seed)) for seed in range(10))
        <= 2
    )


@pytest.mark.parametrize(("kind", "size"), [("shift", 1), ("scale", 2), ("correlation", 0.8)])
def test_tracker_detects_and_attributes_small_change(kind, size):
    correct_count = 0
    for seed in range(50):
        events = detect_in_simulation(
            1250 + seed, 10, [Change(1000 + seed, kind, (2, 7), size)], seed=seed
        )
        correct_count += [set(list(event.features)[:2]) for event in events] == [{2, 7}]
    assert correct_count >= 45


@pytest.mark.parametrize("windows", [20, 50, 100])
@pytest.mark.parametrize("columns", [(3,), (2, 7), tuple(range(10))])
def test_tracker_reports_ramp_once_as_gradual(windows, columns):
    correct_count = 0
    end = 2000 + 50 * windows
    for seed in range(30):
        events = detect_in_simulation(
            end + 4000, 10, [Change(2000, "ramp", columns, 3, 50 * windows)], seed=seed
        )
        correct_count += [
            (e.kind, e.onset < e.detected_at < end, next(iter(e.features)) in columns)
            for e in events
        ] == [("gradual", True, True)]
    assert correct_count >= (
        27 if len(columns) < 10 else 24
    )  # ten ramps at once look more like a step


def test_tracker_classifies_steps_ramps_and_returns():
    changes = [Change(2000, "ramp", (0, 1), 3, 3000), Change(4000, "scale", (4, 5), 4)]
    changes += [Change(9000, "ramp", (2, 3), -3, 1500), Change(15_000, "return", concept=0)]
    events = detect_in_simulation(16_000, 6, changes)
    assert [e.kind for e in events] == ["gradual", "abrupt", "gradual", "reoccurring"]
    assert events[-1].concept == 0


@pytest.mark.parametrize("column_count", [1, 2, 66, 200])
def test_tracker_detects_change_at_any_width(column_count):
    change = Change(1000, "shift", (column_count - 1,), 2)
    (event,) = detect_in_simulation(3000, column_count, [change])
    assert next(iter(event.features)) == column_count - 1


@pytest.mark.parametrize("window", [2, 9, 20, 400])
def test_tracker_detects_change_with_any_window(window):
    length = 40 * max(window, 8)
    rows = simulate_stream(2 * length, 4, [Change(length, "shift", (0, 1), 4)]).rows
    (event,) = ConceptTracker(window).update_many(rows)
    assert abs(event.onset - length) <= max(window, 8)


@pytest.mark.parametrize("size", [-9999, 1e200])
def test_tracker_stays_sensitive_after_outlier_burst(size):
    rows = simulate_stream(2500, 3, [Change(2000, "shift", (0,), 2)]).rows
    rows[1010:1016, 0] = size
    (event,) = ConceptTracker().update_many(rows)
    assert abs(event.onset - 2000) <= 50


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
def test_tracker_events_are_valid_on_random_segments(seed):
    rng = np.random.default_rng(seed)
    segments = []
    for length in rng.integers(1, 300, 30):
        segment = rng.normal(size=(length, 3)) * rng.choice([0, 1e-3, 1, 50], 3)
        segment += np.arange(length)[:, None] * rng.choice([0, 0.05], 3)
        segment += rng.choice([0, 3, 1e4, -1e308], 3)
        segment[rng.random(segment.shape) < rng.choice([0, 0, 0.5, 1], 3)] = np.nan
        segments.append(segment)
    events = ConceptTracker(window=8).update_many(np.vstack(segments))
    assert events
    for event in events:
        assert 0 <= event.onset <= event.detected_at and 0 < event.distance < np.inf
        assert sum(event.features.values()) == pytest.approx(1)


def test_tracker_detects_change_after_gap():
    rows = simulate_stream(3500, 3, [Change(2000, "shift", (0,), 3)]).rows
    rows[1000:3000] = np.nan
    (event,) = ConceptTracker().update_many(rows)
    assert 3000 < event.detected_at < 3250


@pytest.mark.parametrize(("columns", "size"), [(6, 1), (12, 2), (3, 5)])
def test_tracker_distinguishes_concepts_by_level(columns, size):
    rng = np.random.default_rng(columns)
    order = [*range(10), *rng.permutation(9)]
    levels = size * rng.normal(size=(10, columns))[np.repeat(order, 600)]
    events = ConceptTracker().update_many(levels + rng.normal(size=levels.shape))
    assert len(events) == len(order) - 1
    assert np.mean([event.concept for event in events] == np.array(order[1:])) > 0.85


def test_tracker_rarely_matches_random_concepts():
    rng = np.random.default_rng(0)
    detector = ConceptTracker(20)
    for _ in range(200):
        detector.update_many(rng.normal(size=(300, 12)) + 20 * rng.normal(size=12))
    assert np.mean([event.kind == "reoccurring" for event in detector.events[100:]]) < 0.25


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        (Change(1010, "shift", (1,), 3), {1: ("level",)}),
        (Change(1010, "shift", (1,), 12), {1: ("level",)}),
        (Change(1010, "scale", (2,), 3), {2: ("spread",)}),
        (Change(1010, "correlation", (0, 3), 0.9), {0: ("correlation",), 3: ("correlation",)}),
    ],
)
def test_event_names_moved_property(change, moved):
    reported = [
        [event.moved for event in detect_in_simulation(1400, 4, [change], seed=seed)]
        for seed in range(10)
    ]
    assert reported.count([moved]) >= 8


def test_event_names_smaller_change_beside_large_one():
    rows = simulate_stream(1300, 4).rows
    rows[1010:] += [8, 0, 3, 0]
    (event,) = ConceptTracker().update_many(rows)
    assert list(event.moved) == list(event.features)[:2] == [0, 2]


@pytest.mark.parametrize("size", [12, 1000])
def test_tracker_reports_large_step_and_return_within_window(size):
    events = detect_in_simulation(
        3000, 4, [Change(1007, "shift", (0,), size), Change(2019, "return")]
    )
    assert [(e.kind, e.concept) for e in events] == [("abrupt", 1), ("reoccurring", 0)]
    assert 1007 < events[0].detected_at <= 1057 and 2019 < events[1].detected_at <= 2069


def test_tracker_detects_large_step_after_huge_step():
    events = detect_in_simulation(
        3000, 4, [Change(1000, "shift", (0,), 1e4), Change(2000, "shift", (0,), 12)]
    )
    assert [event.detected_at // 250 for event in events] == [4, 8]


@pytest.mark.parametrize("size", [15, 40, 400])
@pytest.mark.parametrize("start", [200, 360, 1500])
def test_tracker_reports_end_of_short_stop_and_later_change(size, start):
    for seed in range(5):
        rows = np.random.default_rng(seed).normal(size=(6200, 2))
        rows[start : start + 130, 0] -= size
        rows[5760:, 0] += 5
        alarms = [event.detected_at for event in ConceptTracker().update_many(rows)]
        assert len(alarms) == 3
        assert np.all(np.abs(np.subtract(alarms, [start, start + 130, 5760]) - 125) <= 125)


@pytest.mark.parametrize("size", [-4, 4])
def test_tracker_onset_is_unbiased(size):
    starts = range(1000, 1025)
    onsets = [
        detect_in_simulation(1300, 2, [Change(s, "shift", (0,), size)], seed=s)[-1].onset
        for s in starts
    ]
    assert abs(np.mean(np.subtract(onsets, starts))) < 12


def test_unused_tracker_of_format_1_is_upgraded():
    stored = ConceptTracker(20).__getstate__()
    del stored["state"]["tuning"], stored["state"]["_config_record"]
    detector = ConceptTracker.__new__(ConceptTracker)
    detector.__setstate__(stored | {"format_version": 1})
    rows = simulate_stream(1000, 3, [Change(500, "shift", (0,), 4)]).rows
    assert detector.update_many(rows) == ConceptTracker(20).update_many(rows) != []


@pytest.mark.parametrize("column_count", [2, 10])
@pytest.mark.parametrize("delay", [100, 150])
def test_tracker_detects_second_change_soon_after_first(column_count, delay):
    correct_count = 0
    for seed in range(20):
        start = 1000 + seed
        changes = [Change(start, "shift", (0,), 6), Change(start + delay, "shift", (1,), 3)]
        events = detect_in_simulation(start + delay + 250, column_count, changes, seed=seed)
        correct_count += [next(iter(event.moved)) for event in events] == [0, 1]
    assert correct_count >= 18


@pytest.mark.parametrize("start", [0, 1000])
@pytest.mark.parametrize("slope", [-0.05, 0.05])
def test_tracker_reports_reversal_of_steep_trend_once(start, slope):
    for seed in range(10):
        turn = 2500 + 3 * seed
        level = -slope * np.abs(np.maximum(np.arange(4000), start) - turn)
        rows = np.random.default_rng(seed).normal(level)
        (event,) = [e for e in ConceptTracker().update_many(rows) if e.detected_at > turn]
        assert (event.kind, event.moved) == ("gradual", {0: ("level",)})
        assert abs(event.onset - turn) <= 50 and event.detected_at <= turn + 300


def test_features_ignore_three_spikes_but_keep_sparse_signal():
    rows = np.column_stack([np.random.default_rng(0).normal(size=75), np.zeros(75)])
    rows[[30, 37, 44]] += 30
    spreads = compute_last_features(rows)[window_features.SPREAD]
    assert spreads[0] < 1.3 and spreads[1] > 5


def test_correlations_wrap_around_across_blocks_of_columns():
    rows = np.random.default_rng(0).normal(size=(75, 70))
    rows[:, 5] = -rows[:, 66]
    correlations = compute_last_features(rows)[-window_features.MAX_PAIR_DISTANCE :]
    assert np.argwhere(np.abs(correlations) > 0.9).tolist() == [[8, 66]]


def test_tracker_rejects_oversized_window():
    with pytest.raises(ValueError, match="window must be at most 10,000,000; got 1,000,000,000"):
        ConceptTracker(10**9)
