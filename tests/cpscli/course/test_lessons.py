"""Each lesson runs solved and unsolved, and its output shows what its prose says."""

import gzip
import json
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

from cpscli.course.handouts import find_lessons, render_handout

LESSONS = {int(source.stem.split("_")[1]): source for source in find_lessons()}
STORED_LESSONS = Path(__file__).parents[2] / "stored" / "lessons-1.json.gz"
SLOW_LESSONS = {4, 7, 8}
LESSON_NUMBERS = [
    pytest.param(number, marks=pytest.mark.slow if number in SLOW_LESSONS else ())
    for number in LESSONS
]


def read_code_cells(number, solutions=True):
    cells = nbformat.reads(render_handout(LESSONS[number], solutions), 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def assert_accuracy_misleads(scores, precisions, **_):
    dummy, model = scores.values()
    assert model["Accuracy"] - dummy["Accuracy"] < 0.05
    assert model["Macro-F1"] - dummy["Macro-F1"] > 0.25
    assert precisions[0.5] > 0.9 > 0.1 > precisions[0.002]


def assert_shuffled_split_leaks(
    shuffled_scores,
    weekly_scores,
    deployed_scores,
    shifted_scores,
    cross_validate,
    shifted_labels,
    shuffled_folds,
    **_,
):
    name = "Nearest neighbour"
    assert shuffled_scores[name] - deployed_scores[name] > 0.25
    assert abs(weekly_scores[name] - deployed_scores[name]) < 0.1
    assert cross_validate(shifted_labels, shuffled_folds)[name] > 0.8 > 0.35 > shifted_scores[name]


def assert_remedies_move_threshold(
    table, compute_cost, probabilities, threshold, y, ensemble_scores, **_
):
    assert np.ptp(table["Average precision"]) < 0.03
    assert table.Recall[1:].min() > table.Recall[0] + 0.25
    cutoffs = (threshold, 0.5, y.mean())
    chosen, *others = (compute_cost(probabilities["Plain"] > cutoff) for cutoff in cutoffs)
    assert chosen < min(others)
    assert ensemble_scores[1] + 0.1 < ensemble_scores[30] < table["Average precision"][0]


def assert_outer_lstm_helps(f1, **_):
    without_outer, with_outer = f1.values()
    assert min(with_outer) > 0.7
    assert without_outer[1] > 0.6
    assert with_outer[2] > without_outer[2] + 0.2


def assert_real_drift_leaves_inputs_unchanged(monitored, **_):
    virtual, real = (measurements.loc[3001:] for measurements in monitored.values())
    assert virtual.distance.min() > 2 * real.distance.max()
    assert virtual.accuracy.min() > real.accuracy.max() + 0.1


def assert_maps_grow_and_concept_recurs(maps, detector, **_):
    assert (np.diff([len(weights) for weights, _ in maps.values()]) > 0).all()
    assert [event.kind for event in detector.events] == ["abrupt", "reoccurring"]


def assert_tuning_and_ddm_help(results, clock_f1, ddm_alarms, ddm_errors, baseline_errors, **_):
    clock, default, tuned, _, tracker = results.values()
    assert tuned.f1 > max(clock.f1, default.f1) + 0.15
    assert all(tracker.f1 >= other.f1 for other in results.values())
    assert tracker.median_delay > tuned.median_delay
    assert clock_f1[-1] > 0.8
    assert 3000 < ddm_alarms[0] < 4000
    assert np.mean(ddm_errors[4000:]) < np.mean(baseline_errors[4000:]) - 0.03


def assert_deviation_features_win(runs, feature_runs, average, **_):
    all_runs = runs | feature_runs
    f1 = {name: average(counts.sum(axis=0)) for name, (counts, _) in all_runs.items()}
    assert runs["On alarm"][1] < min(2 * runs["Every 13 weeks"][1], runs["Every 2 weeks"][1] / 3)
    assert abs(f1["On alarm"] - f1["Every 2 weeks"]) < 0.05
    assert f1["On alarm"] > max(f1["Every 13 weeks"], f1["Never"])
    assert max(f1, key=f1.get) == "Deviations, all"


CONCLUSIONS = {
    1: assert_accuracy_misleads,
    2: assert_shuffled_split_leaks,
    3: assert_remedies_move_threshold,
    4: assert_outer_lstm_helps,
    5: assert_real_drift_leaves_inputs_unchanged,
    6: assert_maps_grow_and_concept_recurs,
    7: assert_tuning_and_ddm_help,
    8: assert_deviation_features_win,
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("number", LESSON_NUMBERS)
def test_solved_lesson_passes_checks_and_supports_its_conclusion(run_cells, capsys, number, seed):
    namespace = run_cells(read_code_cells(number), ("seed = 0", f"seed = {seed}"))
    assert re.findall("[✓✗]", capsys.readouterr().out) == ["✓"] * 3
    CONCLUSIONS[number](**namespace)


@pytest.mark.parametrize("number", LESSON_NUMBERS)
def test_unsolved_lesson_runs_to_its_end_and_passes_no_check(run_cells, capsys, number):
    run_cells(read_code_cells(number, solutions=False))
    assert re.findall("[✓✗].{17}", capsys.readouterr().out) == ["✗ Not yet. Replace"] * 3


@pytest.mark.parametrize("number", LESSON_NUMBERS)
def test_stored_student_copy_still_runs(run_cells, capsys, number):
    run_cells(json.loads(gzip.decompress(STORED_LESSONS.read_bytes()))[LESSONS[number].stem])
    assert re.findall("[✓✗]", capsys.readouterr().out) == ["✓"] * 3


@pytest.mark.parametrize(("step", "still_leaks"), [(4, True), (16, False)])
def test_lesson_2_with_longer_step_matches_teaching_guide(run_cells, step, still_leaks):
    lesson = run_cells(read_code_cells(2), ("step = 1 ", f"step = {step} "))
    ends = lesson["ends"]
    assert np.array_equal(lesson["y"], lesson["labels"][15::step])
    assert np.allclose(lesson["X"][-1, :4], lesson["readings"][ends[-1] - 15 : ends[-1] + 1].mean())
    for train, test in lesson["weekly_folds"]:
        assert np.abs(ends[train][:, None] - ends[test]).min() > lesson["DAY"]
    assert abs(lesson["weekly_scores"] - list(lesson["deployed_scores"].values())).max() < 0.1
    shifted_scores = lesson["cross_validate"](lesson["shifted_labels"], lesson["shuffled_folds"])
    assert (shifted_scores.max() > 0.35) == still_leaks


def test_lesson_3_accepts_forest_and_rarer_fault(run_cells):
    forest = (
        "from sklearn.ensemble import RandomForestClassifier as F; model = F(3, random_state=0)"
    )
    replacements = ("model = LogisticRegression()", forest), ("weeks=104", "weeks=104, rarer=4")
    lesson = run_cells(read_code_cells(3), *replacements)
    assert lesson["is_blocked"].mean() == pytest.approx(0.02 / 4, rel=0.1)
    assert np.isfinite(lesson["corrected"]).all()


@pytest.mark.slow
def test_lesson_8_with_few_labels_is_scored_on_all_rows(run_cells):
    lesson = run_cells(read_code_cells(8))
    known = np.arange(len(lesson["labels"])) % 50 == 0
    counts_with_few, _ = lesson["replay_stream"](lesson["features"], known=known)
    counts_with_all, _ = lesson["runs"]["Never"]
    assert np.array_equal(counts_with_few.sum(axis=2), counts_with_all.sum(axis=2))
    assert not np.array_equal(counts_with_few, counts_with_all)
