import numpy as np
import pytest

from cpscli.course.assignments.questions import (
    NumericQuestion,
    PredictionQuestion,
    read_key,
    serialize_key,
)

NUMERIC = NumericQuestion("Q", 2, [0.25, 0.75], "lesson 1", {"They are swapped.": [0.75, 0.25]})
# The dummy misses 10 rows, for a cost of 1,000, and the reference has a cost of 0.
LABELS = [1] * 10 + [0] * 10
PREDICTION = PredictionQuestion("Q", 4, LABELS, "lesson 3", LABELS, miss_cost=2)


@pytest.mark.parametrize(
    ("answer", "points", "feedback"),
    [
        ([0.2509, 0.75], 2, "Correct."),
        ([0.252, 0.75], 0, "You answered 0.252, 0.75; expected 0.25, 0.75. Review lesson 1."),
        ([0.75, 0.25], 0, "They are swapped. Review lesson 1."),
    ],
)
def test_numeric_question_marks_within_tolerance_and_names_mistakes(answer, points, feedback):
    actual_points, actual_feedback = NUMERIC.mark(np.array(answer))
    assert actual_points == points
    assert actual_feedback.endswith(feedback)


@pytest.mark.parametrize(("found_count", "points"), [(0, 0), (3, 1), (7, 3), (8, 4), (10, 4)])
def test_prediction_question_scales_points_from_dummy_to_target(found_count, points):
    actual_points, feedback = PREDICTION.mark((np.arange(20) < found_count).astype(float))
    assert actual_points == points
    assert "normal gives 1000.000, and full marks need 200.000" in feedback


@pytest.mark.parametrize("value", [0.5, 2, -1])
def test_prediction_question_rejects_values_that_are_not_labels(value):
    assert PREDICTION.mark(np.full(20, value)) == (
        0,
        "Each prediction must be an integer label from 0 to 1.",
    )


def test_key_round_trips_and_damaged_key_is_named(tmp_path):
    path = tmp_path / "ada.json"
    path.write_text(serialize_key([NUMERIC, PREDICTION]))
    assert read_key(path) == [NUMERIC, PREDICTION]
    path.write_text("[{")
    with pytest.raises(ValueError, match="ada.json is not a valid answer key"):
        read_key(path)
