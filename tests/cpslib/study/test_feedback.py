from importlib import import_module

import numpy as np
import pytest

from cpslib.study.course.feedback import Check

CHECKS = {
    name: check
    for module in [*(f"lesson_{number}" for number in range(1, 9)), "labs"]
    for name, check in vars(import_module(f"cpslib.study.course.checks.{module}")).items()
    if isinstance(check, Check)
}


@pytest.mark.parametrize("name", CHECKS)
def test_check_identifies_each_known_mistake(name):
    check = CHECKS[name]
    assert len(check.mistakes) >= 3
    for message, mistake in check.mistakes.items():
        assert check.get_feedback(mistake).startswith(message)


@pytest.mark.parametrize("name", CHECKS)
def test_check_rejects_hard_coded_result(name):
    check = CHECKS[name]
    first_result = check.expected(*check.draw(np.random.default_rng(0)))
    assert "same answer whatever" in check.get_feedback(lambda *_: first_result)


def compute_f1_without_zero_guard(counts):
    precision, recall = np.diag(counts) / counts.sum(0), np.diag(counts) / counts.sum(1)
    return np.mean(2 * precision * recall / (precision + recall))


def purge_around_one_block(train, test, gap):
    return [row for row in train if row < min(test) - gap or row > max(test) + gap]


def list_all_timely_delays(alarms, changes, tolerance):
    lags = [alarm - change for change in changes for alarm in alarms]
    return [lag for lag in lags if -tolerance / 4 <= lag <= tolerance]


def smote_with_parent_as_neighbour(rows, parent, fraction):
    nearest = rows[np.linalg.norm(rows - rows[parent], axis=1).argmin()]
    return rows[parent] + fraction * (nearest - rows[parent])


# Written as a student would, apart from the checks' own lists of mistakes.
@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("precision_and_recall", lambda c, k: (c[k, k] / sum(c[k]), c[k, k] / sum(c.T[k])), "swap"),
        ("macro_f1", compute_f1_without_zero_guard, "Almost. A class that is never found"),
        ("macro_f1", lambda c: np.diag(c).sum() / c.sum(), "That is accuracy"),
        ("window_labels", lambda y, n, step: [y[i] for i in range(n, len(y), step)], "row after"),
        ("purge", purge_around_one_block, "several test blocks"),
        ("smote_row", smote_with_parent_as_neighbour, "itself, at distance 0"),
        ("feature_map", lambda x, k: np.maximum(np.convolve(x, k, "valid"), 0), "reversed"),
        ("shift", lambda old, new: np.abs(old.mean(0) - new.mean(0)), "own units"),
        ("delays", list_all_timely_delays, "only its first"),
        ("pooled_f1", lambda a, b, c: np.mean(2 * a / (2 * a + b + c)), "Add the counts up"),
        ("training_rows", lambda t, d, m: range(t - d - m, t - d), "one row behind"),
        ("training_rows", lambda t, d, m: range(t - d - m + 1, t - d + 1), "before row 0"),
        ("precision_at", lambda *_: print("0.5"), "returns nothing"),
        ("precision_at", lambda *_: "a half", "Return numbers"),
        ("precision_at", lambda *rates: rates, "should be one number"),
        ("precision_at", lambda *rates: sum(rates), "by hand"),
        ("precision_at", lambda prevalence: prevalence, "TypeError"),
        ("precision_at", lambda *rates: rates[5], "rates[5]"),
        ("precision_at", 0.5, "without calling it"),
    ],
)
def test_check_explains_wrong_function(name, function, message):
    assert message in CHECKS[name].get_feedback(function)


def test_check_prints_failing_case_with_parameter_names(capsys):
    double = Check(lambda rng: (np.array([1, 2]),), lambda x: 2 * x, {"Too big.": lambda x: 3 * x})
    assert double(lambda values: 3 * values) is False
    assert capsys.readouterr().out.splitlines() == [
        "✗ Not yet. Too big.",
        "    values = [1, 2]",
        "    should give [2, 4]",
        "    yours gives [3, 6]",
    ]


def test_check_accepts_in_place_update_and_list_result():
    def update_in_place(centres, counts, row):
        winner = min(range(len(centres)), key=lambda n: sum((centres[n] - row) ** 2))
        counts[winner] += 1
        centres[winner] += (row - centres[winner]) / counts[winner]
        return centres.tolist()

    assert CHECKS["kmeans_step"](update_in_place)
