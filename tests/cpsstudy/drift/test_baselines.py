import numpy as np
import pandas as pd
import pytest
from river.drift import KSWIN, PageHinkley
from scipy.stats import ks_2samp

from cpslib.drift.scoring import score
from cpsstudy.drift import baselines


def test_ks_statistics_match_scipy_with_ties():
    values = np.random.default_rng(0).integers(0, 6, 80).astype(float)
    expected = [ks_2samp(values[n - 20 : n - 10], values[n - 10 : n])[0] for n in range(20, 81)]
    assert baselines.compute_ks_statistics(values, 10) == pytest.approx([0] * 19 + expected)


def test_kswin_matches_river_alarms():
    rows = np.random.default_rng(0).normal(size=(700, 2))
    rows[200:450, 0] += 1.5
    alpha = ks_2samp(np.arange(20), np.arange(20) + 10).pvalue * 1.001  # a statistic of 0.5
    expected = baselines.per_column(lambda: KSWIN(alpha, 40, 20), rows.tolist(), quiet=0)
    assert dict(baselines.run_kswin(rows, 27))["stat_size 20, KS ≥ 0.5"] == expected != []


def test_page_hinkley_matches_river_alarms():
    rows = np.random.default_rng(0).normal(size=(3000, 3)) + np.arange(3000)[:, None] // 400 % 2
    expected = baselines.per_column(
        lambda: PageHinkley(delta=0.005, threshold=20), rows.tolist(), quiet=100
    )
    assert dict(baselines.run_page_hinkley(rows, 100))["δ = 0.005, threshold 20"] == expected
    assert len(expected) > 10


@pytest.mark.parametrize("name", ["ADWIN", "Page-Hinkley", "KSWIN", "D3"])
def test_baseline_detects_large_changes(name):
    rows = np.random.default_rng(0).normal(size=(2400, 2))
    rows[800:1600] += 3
    rows[::50, 1] = np.nan
    runs = baselines.BASELINE_DETECTORS[name](
        baselines.standardize_columns(pd.DataFrame(rows)), 200
    )
    assert max(score(alarms, [800, 1600], 200).f1 for _, alarms in runs) == 1
