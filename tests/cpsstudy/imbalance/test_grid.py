from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cpsstudy.imbalance import grid, paper_tables, plans
from cpsstudy.imbalance.fault_data import FaultData


def test_interval_over_seeds_matches_student_t(make_row):
    scores = [0.50, 0.52, 0.57, 0.51, 0.55]
    runs = pd.DataFrame(make_row(f1, seed=seed) for seed, f1 in enumerate(scores))
    expected = stats.t.interval(0.9, len(scores) - 1, np.mean(scores), stats.sem(scores))
    assert grid.estimate_f1(runs) == pytest.approx([np.mean(scores), *expected], abs=0.003)


def test_each_length_has_equal_weight_whatever_its_seed_count(make_row):
    rows = [make_row(0.9, seed=seed) for seed in range(3)] + [make_row(0.5, window_length=48)]
    runs = pd.DataFrame(rows)
    assert grid.estimate_f1(runs).value == pytest.approx(0.7)
    assert paper_tables.make_table_3(runs).loc[0, "Recall, ours"] == "70.0"


def count_ties(make_row, lead, trial_count):
    """Compare two lengths whose four trainings vary at random, with one seed for each fold."""
    rng = np.random.default_rng(0)
    tie_count = 0
    for _ in range(trial_count):
        first, second = rng.normal(0.6, 0.02, size=(2, 4))
        runs = pd.DataFrame([make_row(first), make_row(second + lead, window_length=48)])
        tie_count += grid.find_best_lengths(runs) == [24, 48]
    return tie_count


def test_equal_configurations_tie_at_the_stated_rate(make_row):
    assert stats.binomtest(count_ties(make_row, 0, 200), 200, 0.9).pvalue > 0.01


def test_clearly_better_length_wins(make_row):
    assert count_ties(make_row, 0.15, 10) == 0


def test_unlearned_run_gets_dagger(make_row):
    runs = pd.DataFrame([make_row(0.99), make_row(0.34, seed=1)]).assign(dummy_f1=1 / 3)
    assert grid.format_f1(runs).endswith("†")
    assert "†" in grid.format_footnote(runs)
    assert "†" not in grid.format_f1(runs[:1]) + grid.format_footnote(runs[:1])


def test_table_3_plan_is_independent_of_length_order():
    first, second = (
        plans.plan_table_3(plans.GridConfig(window_lengths=lengths), ["wLRCL-D", "CNN-D"])
        for lengths in ([64, 20], [20, 64])
    )
    assert first == second
    assert {(run.method, run.window_length) for run in first} == {
        (method, length) for method in ("wLRCL-D", "CNN-D") for length in (20, 64)
    }


def test_reference_runs_are_shared_between_lengths_and_efforts():
    rerun = plans.GridConfig(window_lengths=[20, 32], effort="quick")
    assert rerun.plan_references("weeks") == plans.BOOK_CONFIG.plan_references("weeks")


def test_plant_does_not_distinguish_runs_on_a_dataset():
    first, second = (plans.GridConfig(FaultData(plant, "skab")) for plant in (1, 31))
    assert first.plan(["XGBoost"], "paper") == second.plan(["XGBoost"], "paper")


def test_book_compares_first_folds_and_reruns_compare_all():
    def count_folds(config):
        runs = config.plan(["wLRCL-D", "wLRCL"], "weeks", every_length=True)
        return Counter((run.method, run.window_length) for run in runs)

    book_counts = count_folds(plans.BOOK_CONFIG)
    assert book_counts.pop(("wLRCL-D", 24)) == 4
    assert set(book_counts.values()) == {1}
    assert set(count_folds(plans.GridConfig(window_lengths=[24, 64])).values()) == {4}


def test_aligned_rows_have_equal_test_samples():
    results = grid.run_grid(plans.BOOK_CONFIG.plan(["wLRCL-D", "wLRCL"], "weeks"))
    aligned = grid.align_trainings(results, results[:1])
    first, second = (counts.sum(axis=1) for counts in aligned.counts)
    assert first.tolist() == second.tolist()
    assert first.sum() < results.counts[0].sum() / 3


def test_single_training_gets_interval_of_reference(make_row):
    scores = [0.50, 0.52, 0.57, 0.51, 0.55]
    reference = pd.DataFrame(make_row(f1, seed=seed) for seed, f1 in enumerate(scores))
    runs = grid.align_trainings(pd.DataFrame([make_row(0.7, method="LRCL")]), reference)
    expected = stats.t.interval(0.9, len(scores) - 1, 0.7, np.std(scores, ddof=1))
    assert grid.estimate_f1(runs) == pytest.approx([0.7, *expected], abs=0.006)
