import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler

from cpslib.faults.samplers import (
    Samples,
    apply_sampler,
    limit_samples,
    over_sample,
    resample,
    under_sample,
)
from cpslib.faults.windows import pad_start, sliding_windows


def make_samples(y):
    """Spans of five rows, three windows each. Row t reads t."""
    X = np.arange(len(y), dtype=np.float32)[:, None]
    labels = sliding_windows(pad_start(y, 3, -1), 3)
    return Samples(sliding_windows(pad_start(X, 5), 5), labels, np.arange(5, len(y)))


def count_classes(samples):
    return np.bincount(samples.take(np.arange(len(samples)))[1][:, -1]).tolist()


def test_samplers_reproduce_the_papers_counts():
    counts = np.array([34000, 2189, 1686, 1513, 32, 292, 8677])
    assert under_sample(counts, 0).tolist() == [9979, *counts[1:]]
    assert over_sample(counts, 0).tolist() == [34000, 5033, 5033, 5033, 5033, 5033, 8677]


def test_samplers_handle_degenerate_counts():
    assert under_sample(np.array([50, 100]), 0).tolist() == [50, 100]  # already below
    assert under_sample(np.array([50, 0]), 0).tolist() == [50, 0]  # no fault at all
    assert under_sample(np.array([20, 100]), 1).tolist() == [20, 23]  # normal need not be 0
    assert over_sample(np.array([9, 0, 100]), 0).tolist() == [9, 0, 100]  # absent stays absent


@pytest.mark.parametrize("rare_count", [1, 2, 5, 12])
def test_resample_meets_target_with_few_neighbours(rare_count):
    y = np.repeat([0, 1, 2], [105, rare_count, 30])
    resampled = resample(make_samples(y), np.array([40, 20, 30]), np.random.default_rng(0))
    assert count_classes(resampled) == [40, 20, 30]
    assert len(set(resampled.ends)) == len(resampled.ends)


def test_smote_interpolates_spans_with_nearer_parents_labels():
    y = np.repeat([0, 1, 0], [20, 2, 20])
    resampled = resample(make_samples(y), np.array([35, 50]), np.random.default_rng(0))
    assert len(resampled.synthetic) == 48
    for span, labels in resampled.synthetic:
        assert 20 <= span[-1, 0] <= 21
        np.testing.assert_allclose(np.diff(span[:, 0]), 1, atol=1e-4)
        assert labels.tolist() == ([0, 0, 1] if span[-1, 0] < 20.5 else [0, 1, 1])


def test_resample_stride_keeps_class_fractions():
    samples, rng = make_samples(np.repeat([0, 1], [405, 20])), np.random.default_rng(0)
    assert count_classes(resample(samples, np.array([200, 100]), rng, every=10)) == [20, 10]


def test_apply_sampler_keeps_spans_and_window_labels_together():
    y = np.repeat([0, 2, 0], [20, 4, 20])
    samples, target = apply_sampler(RandomOverSampler(), make_samples(y), np.zeros(3), 0, seed=0)
    assert target.tolist() == count_classes(samples) == [35, 0, 35]
    spans, labels = samples.take(np.arange(70))
    np.testing.assert_array_equal(labels, y[spans[:, -3:, 0].astype(int)])


def test_limit_samples_spares_rare_classes():
    samples = make_samples(np.repeat([0, 1], [3005, 50]))
    assert count_classes(limit_samples(samples, max_readings=1600)) == [300, 50]
