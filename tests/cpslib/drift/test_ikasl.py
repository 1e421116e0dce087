import doctest
import pickle
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from cpslib.drift import ikasl
from cpslib.drift.adaptive_rule import MAX_HISTORY, compute_threshold
from cpslib.drift.ikasl import IKASLDetector, IKASLSettings, PeakRule
from cpslib.drift.layers import NO_PARENT

DISTANCES = ["euclidean", "heom", "mahalanobis", "hellinger"]


def make_steps(levels, length=730, columns=4, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(levels) * length, columns))
    return noise + np.repeat(levels, length)[:, None]


def summarise_events(events):
    return [(event.kind, event.concept) for event in events]


def test_ikasl_docstring_example():
    failed, attempted = doctest.testmod(ikasl)
    assert attempted and not failed


@pytest.mark.parametrize("linkage", ["energy", "nearest"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_ikasl_distinguishes_new_and_reoccurring_concepts(distance, linkage):
    detector = IKASLDetector(50, distance, IKASLSettings(linkage=linkage))
    events = detector.update_many(make_steps([0, 6, -6, 0, 6]))
    assert summarise_events(events) == [
        ("abrupt", 1),
        ("abrupt", 2),
        ("reoccurring", 0),
        ("reoccurring", 1),
    ]
    for change, event in zip(range(730, 3650, 730), events, strict=True):
        assert 0 < event.detected_at - change <= 200
        assert abs(event.onset - change) <= 10


def test_ikasl_attributes_drift_to_shifted_columns():
    rows = make_steps([0, 0], columns=10)
    rows[730:, [2, 7]] += 3
    (event,) = IKASLDetector().update_many(rows)
    assert set(list(event.features)[:2]) == {2, 7}


def test_ikasl_detects_shift_in_few_of_many_columns():
    rows = make_steps([0, 0], columns=50)
    rows[730:, :3] += 6
    assert summarise_events(IKASLDetector().update_many(rows)) == [("abrupt", 1)]


def test_ikasl_detects_variance_change():
    rows = make_steps([0, 0])
    rows[730:] *= 4
    assert summarise_events(IKASLDetector().update_many(rows)) == [("abrupt", 1)]


def test_ikasl_detects_steps_without_noise():
    rows = np.repeat([1.0, 5.0, 1.0], 520)
    assert summarise_events(IKASLDetector().update_many(rows)) == [
        ("abrupt", 1),
        ("reoccurring", 0),
    ]


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.05, 0.1])
def test_ikasl_ignores_rare_events_at_constant_rate(rate):
    assert IKASLDetector().update_many(np.random.default_rng(0).random(10_000) < rate) == []


def test_ikasl_ignores_spike_of_one_window():
    rows = make_steps([0, 0])
    rows[700:750] += 6
    assert IKASLDetector().update_many(rows) == []


@pytest.mark.parametrize("gap", [np.s_[510:1490], np.s_[510:1490, 0], np.s_[:1010, 1], np.s_[::2]])
def test_ikasl_alarms_are_unaffected_by_missing_values(gap):
    rows = make_steps([3, 3, 3, 8])
    rows[gap] = np.nan
    assert [event.detected_at // 730 for event in IKASLDetector().update_many(rows)] == [3]


@pytest.mark.parametrize("distance", DISTANCES)
def test_ikasl_is_scale_invariant_on_integer_data(distance):
    rows = np.round(make_steps([0, 3, 0]))
    rows[:, 2] = rows[:, 2] > 1
    rows[:1000, 3] = 0
    plain = IKASLDetector(distance=distance)
    scaled = IKASLDetector(distance=distance)
    plain.update_many(rows)
    scaled.update_many(rows * [1e-6, -3.7, 1e5, 1e-3] + [0, 1e4, -5, 0.1])
    assert summarise_events(plain.events) == summarise_events(scaled.events) != []
    distances = [[layer.distance for layer in d.layers] for d in (plain, scaled)]
    assert distances[0] == pytest.approx(distances[1], rel=1e-4, abs=1e-7)


def test_ikasl_starts_new_map_for_distant_concept():
    detector = IKASLDetector()
    detector.update_many(make_steps([0, 50], length=200))
    first, inherited, _, _, moved = list(detector.layers)[:5]
    assert set(first.parents) == set(moved.parents) == {NO_PARENT}
    assert set(inherited.parents) <= set(range(len(first.nodes)))
    assert moved.nodes.min() > 45


def test_ikasl_bounds_memory_and_evicts_oldest_concept():
    detector = IKASLDetector(20, settings=IKASLSettings(max_concepts=2))
    events = detector.update_many(make_steps([0, 20, -20, 40, 20, 0], length=300))
    assert [event.concept for event in events] == [1, 2, 3, 1, 4]
    sizes = []
    for _ in range(4):
        detector.update_many(make_steps([20, 40, 0] * 4, length=300))
        detector.events.clear()
        sizes.append(len(pickle.dumps(detector)))
    assert max(sizes) < 1.2 * sizes[0]
    assert len(detector.layers) == MAX_HISTORY + 1


def test_ikasl_auto_window_is_independent_of_batching():
    rows = make_steps([0, 6, 0])
    batched = IKASLDetector("auto")
    single = IKASLDetector("auto")
    batched.update_many(rows)
    for row in rows:
        single.update(row)
    sizes = [[layer.stop - layer.start for layer in d.layers] for d in (batched, single)]
    assert sizes[0] == sizes[1]
    assert len(set(sizes[0])) > 3 and 12 <= min(sizes[0]) <= max(sizes[0]) <= 200
    assert batched.events == single.events
    assert summarise_events(batched.events) == [("abrupt", 1), ("reoccurring", 0)]


def test_compute_threshold_matches_manual_calculation():
    assert compute_threshold(np.array([1.0, 1.0, 1.1])) == 2
    assert compute_threshold(np.array([1.0, 2.0, 30.0])) == pytest.approx(2 + 4 * 1.4826)


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: IKASLDetector(window=4), "window.*5.*got 4"),
        (lambda: IKASLDetector(window="50"), "window"),
        (lambda: IKASLDetector(distance="cosine"), "distance must be one of euclidean"),
        (lambda: IKASLSettings(k=0), "k must be"),
        (lambda: IKASLSettings(spread_factor=1), "spread_factor"),
        (lambda: IKASLSettings(linkage="single"), "linkage"),
        (lambda: IKASLSettings(peak_threshold=-1), "peak_threshold must be >= 0"),
        (lambda: IKASLSettings(peak_threshold=np.nan), "peak_threshold must be >= 0"),
    ],
)
def test_ikasl_rejects_invalid_settings(construct, message):
    with pytest.raises(ValueError, match=message):
        construct()


def make_paper_detector(threshold):
    return IKASLDetector(100, settings=IKASLSettings(linkage="nearest", peak_threshold=threshold))


@pytest.mark.parametrize(
    ("distances", "expected_peaks"),
    [
        ([1, 5, 1, 1], [2]),
        ([1, 3, 5, 4, 1], [3]),
        ([1, 5, 1, 5, 1], [2, 4]),
        ([1, 2, 1], []),
        ([5, 1, 1], []),
        ([1, 1, 5], []),
    ],
    ids=["peak", "wide peak", "two peaks", "at the threshold", "no rise", "no fall"],
)
def test_peak_rule_requires_rise_and_fall(distances, expected_peaks):
    layers = [SimpleNamespace(start=i, distance=d) for i, d in enumerate([np.nan, *distances])]
    metric = SimpleNamespace(compute_moment_change=lambda before, after: None)
    rule = PeakRule(threshold=2)
    drifts = [rule.update(a, b, metric) for a, b in pairwise(layers)]
    assert [drift.onset for drift in drifts if drift] == expected_peaks


def test_peak_rule_detects_concepts_too_short_for_adaptive_rule():
    rows = make_steps([0, 20, 0, 20], length=300)
    events = make_paper_detector(1.0).update_many(rows)
    assert summarise_events(events) == [("abrupt", 1), ("reoccurring", 0), ("reoccurring", 1)]
    assert [(e.onset, e.detected_at) for e in events] == [(300, 499), (600, 799), (900, 1099)]
    assert len(IKASLDetector(100).update_many(rows)) < len(events)


def test_peak_rule_threshold_only_filters_peaks():
    rows = make_steps([0, 2, 9, 8], length=450)
    peaks = make_paper_detector(0).update_many(rows)
    threshold = np.median([event.distance for event in peaks])
    expected = [event.onset for event in peaks if event.distance > threshold]
    assert 0 < len(expected) < len(peaks)
    assert [e.onset for e in make_paper_detector(threshold).update_many(rows)] == expected


def test_peak_rule_resumes_from_pickle_during_rise():
    rows = make_steps([0, 20, 0], length=300)
    detector = make_paper_detector(1.0)
    detector.update_many(rows[:450])
    assert detector.rising
    restored = pickle.loads(pickle.dumps(detector))
    assert restored.update_many(rows[450:]) == make_paper_detector(1.0).update_many(rows) != []
