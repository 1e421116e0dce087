import numpy as np
import pandas as pd
import pytest

from cpsstudy.claims import Verdict
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.imbalance import explorer, plans, wu
from cpsstudy.imbalance.fault_data import FaultData
from cpsstudy.imbalance.wu_claims import RULES, judge_claim, judge_class_fractions


def judge_rows(number, rows, seeds=(0,), lengths=(24, 48, 100)):
    """Judge a claim from hand-made rows, as if they were the runs of the simulated plant."""
    config = plans.GridConfig(FaultData("simulated"), lengths, seeds=seeds)
    for row in rows:
        fields = row[["method", "protocol", "window_length", "seed"]]
        row["run"] = FaultRun(plant="simulated", effort="full", **fields)
    return judge_claim(number, pd.DataFrame(rows), config)


def judge_scores(make_row, number, scores, lengths=(24, 48, 100)):
    rows = [
        make_row(f1, method=method, window_length=length)
        for method, f1 in scores.items()
        for length in lengths
    ]
    return judge_rows(number, rows)


@pytest.mark.parametrize("number", [2, 3, 4, 6, 8])
def test_reported_scores_meet_claim_and_reversed_scores_fail_it(make_row, number):
    assert judge_scores(make_row, number, wu.SCORES.f1).replicates.verdict == Verdict.YES
    assert judge_scores(make_row, number, 1 - wu.SCORES.f1).replicates.verdict == Verdict.NO


def test_length_claim_compares_ranges_of_table_4(make_row):
    runs = [
        make_row(f1, method=method, window_length=length)
        for (method, length), f1 in wu.SCORES_BY_LENGTH.f1.items()
    ]
    answer = judge_rows(7, runs).replicates
    assert answer.verdict == Verdict.YES
    assert "+44.6" in answer.measurements[0]  # (99.51 - 54.42) - (98.75 - 98.24)


def test_leads_are_measured_in_points(make_row):
    first, second = judge_scores(make_row, 4, wu.SCORES.f1).replicates.measurements
    assert first.startswith("LRCL-D minus LRCL-O, points of F1: +10.3")  # 97.29 - 86.95
    assert second.startswith("LRCL-O minus wLRCL, points of F1: +17.1")  # 86.95 - 69.87


def test_leads_are_means_over_lengths_as_in_table_3(make_row):
    scores = {"LRCL-D": (0.9, 0.8, 0.7), "LRCL-O": (0.7, 0.7, 0.7), "wLRCL": (0.6, 0.5, 0.4)}
    rows = [
        make_row(f1, method=method, window_length=length)
        for method, by_length in scores.items()
        for length, f1 in zip((24, 48, 100), by_length, strict=True)
    ]
    first, second = judge_rows(4, rows).replicates.measurements
    assert "F1: +10.0" in first and "F1: +20.0" in second


def test_equal_scores_are_no_lead(make_row):
    claim = judge_scores(make_row, 4, dict.fromkeys(RULES[4].methods, 0.9))
    assert claim.replicates.verdict == Verdict.NO


def test_claim_without_its_runs_is_not_testable(make_row):
    assert judge_scores(make_row, 3, wu.SCORES.f1[1:]).replicates.verdict == Verdict.NOT_TESTABLE
    one_length = judge_scores(make_row, 7, wu.SCORES.f1, lengths=[24])
    assert one_length.replicates.verdict == Verdict.NOT_TESTABLE
    assert judge_scores(make_row, 2, wu.SCORES.f1).generalises.verdict == Verdict.NOT_TESTABLE


def test_the_two_questions_use_separate_experiments(make_row):
    claim = judge_rows(2, [make_row(0.98), make_row([0.8, 0.81, 0.82, 0.8], protocol="weeks")])
    assert (claim.replicates.verdict, claim.generalises.verdict) == (Verdict.YES, Verdict.NO)


def test_disagreeing_seeds_are_too_close_to_call(make_row):
    runs = [make_row(f1, seed=seed) for seed, f1 in enumerate([0.93, 0.99, 0.99])]
    assert judge_rows(2, runs, seeds=(0, 1, 2)).replicates.verdict == Verdict.TOO_CLOSE


@pytest.mark.parametrize(
    ("columns", "reason"),
    [({"dummy_f1": 0.48}, "no better than the dummy"), ({"training_f1": 0.7}, "could not fit")],
)
def test_failed_training_supports_no_verdict(make_row, columns, reason):
    answer = judge_rows(2, [make_row(0.5, **columns)]).replicates
    assert answer.verdict == Verdict.NOT_TESTABLE
    assert reason in answer.experiment


def test_class_fractions_must_match_within_a_tenth_of_a_point():
    counts = np.array([6806, 483, 375, 339, 6, 65, 1926])
    assert judge_class_fractions(counts).replicates.verdict == Verdict.YES
    assert judge_class_fractions(counts + [-20, 20, 0, 0, 0, 0, 0]).replicates.verdict == Verdict.NO


@pytest.mark.parametrize(
    ("protocol", "fraction", "expected"),
    [("weeks", 0, "none"), ("paper", 0.99, "99% of"), ("random", 0, "neighbours")],
)
def test_leaky_split_is_never_described_as_leak_free(protocol, fraction, expected):
    runs = pd.DataFrame({"method": ["LRCL"], "protocol": [protocol], "fault_leak": [fraction]})
    assert expected in explorer.describe_leak(runs)


@pytest.mark.parametrize(("spread", "expected"), [(0.001, Verdict.YES), (0.03, Verdict.TOO_CLOSE)])
def test_single_trainings_get_variation_of_headline_seeds(make_row, spread, expected):
    rows = [make_row(0.9 + spread * seed, seed=seed) for seed in range(3)]
    rows += [make_row(0.95, method="LRCL-D", seed=seed) for seed in range(3)]
    rows += [make_row(0.93, method="DeepConvLSTM-D"), make_row(0.93, method="CNN-D")]
    assert judge_rows(6, rows, seeds=(0, 1, 2), lengths=[24]).replicates.verdict == expected
