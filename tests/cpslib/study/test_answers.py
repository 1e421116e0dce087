import pandas as pd
import pytest

from cpslib.study.course import answers


@pytest.fixture
def recorded(monkeypatch):
    """The metadata of each output that `submit` displays."""
    metadata = []
    monkeypatch.setattr(
        answers, "display", lambda _, **options: metadata.append(options["metadata"])
    )
    return metadata


@pytest.mark.parametrize("answer", [(1, 0), [[1], [0]], pd.Series([True, False])])
def test_submit_records_a_flat_list_of_floats(recorded, answer):
    answers.submit(3, answer, size=2)
    assert recorded == [{answers.METADATA_KEY: {"3": [1.0, 0.0]}}]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "there is no answer"),
        (["93%", 1], "must be a number"),
        ([1, [2, 3]], "must be a number"),
        (0.5, "must have length 2; got 1"),
        ([1, float("nan")], "contains NaN"),
    ],
)
def test_submit_explains_wrong_format_and_records_nothing(recorded, capsys, answer, message):
    answers.submit(3, answer, size=2)
    assert message in capsys.readouterr().out
    assert recorded == []
