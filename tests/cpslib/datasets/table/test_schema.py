import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.table.cells import STRING_DTYPE, ReaderOptions
from cpslib.datasets.table.schema import Schema

ROWS = np.arange(3000)
NOISE = np.random.default_rng(0).normal(size=len(ROWS))
STATUS_WORDS = ["Bad", "Comm. Fail", "I/O Timeout"]


def make_frame(column):
    times = pd.date_range("2026-01-13", periods=len(ROWS), freq="min")
    return pd.DataFrame({"time": times, "flow": column, "level": NOISE})


@pytest.mark.parametrize(
    ("readings", "is_reading"),
    [
        ((40 + NOISE).round(1), ROWS < 1300),
        ((40 + NOISE).round(1), ROWS // 50 == 6),
        ((400 + NOISE).round().astype(int), ROWS > 2000),
        (ROWS // 100 % 2, ROWS % 3 == 0),
    ],
)
def test_read_table_names_status_words_in_signal(read_content, readings, is_reading):
    words = np.random.default_rng(0).choice(STATUS_WORDS, len(ROWS))
    frame = make_frame(np.where(is_reading, readings.astype(str), words))
    with pytest.raises(ValueError, match="column 'flow'.*`missing=") as error:
        read_content(frame)
    assert all(repr(word) in str(error.value) for word in STATUS_WORDS)
    table = read_content(frame, missing=STATUS_WORDS)
    np.testing.assert_array_equal(table.values[:, 0], np.where(is_reading, readings, np.nan))


@pytest.mark.parametrize(
    "words", [["Auto", "Manual"], ["Auto", "0", "Hand"], ["checked"] * 99 + ["5"]]
)
def test_read_table_excludes_text_column(read_content, words):
    assert read_content(make_frame(np.resize(words, len(ROWS)))).names == ["level"]


def test_read_table_does_not_suggest_missing_for_unknown_number_format(read_content):
    with pytest.raises(ValueError, match=r"is not a number. Correct it, or give `ignore=\['flow"):
        read_content(make_frame([f"({-x:.1f})" if x < 0 else f"{x:.1f}" for x in NOISE]))


def convert_batches(*batches, **options):
    schema = Schema(list(batches[0]), ReaderOptions(**options), ";", None)
    return [schema.convert(pd.DataFrame(batch, dtype=STRING_DTYPE), False) for batch in batches]


def test_schema_reconsiders_column_that_starts_with_status_words():
    levels = [f"{value:.2f}" for value in NOISE[:20]]
    with pytest.raises(ValueError, match="'flow': 'Bad'.* is not a number"):
        convert_batches(
            {"level": levels, "flow": ["Bad"] * 20}, {"level": levels, "flow": ["Bad", *levels[1:]]}
        )


def test_schema_rejects_ambiguous_mark_after_integers():
    batches = {"speed": ["898", "901", "899"]}, {"speed": ["1.288"]}
    with pytest.raises(ValueError, match="'1.288'.*`decimal=','`"):
        convert_batches(*batches)
    assert convert_batches(*batches, decimal=",")[1].values.tolist() == [[1288]]


def test_read_table_uses_decimal_marks_of_earlier_file(read_content):
    marks = read_content("speed;on\n898,5;1\n901;0\n899;1\n").decimal_marks
    later = read_content("speed;on\n1.288;1\n1.318;0\n1.274;1\n", known_decimal_marks=marks)
    assert later.values[:, 0].tolist() == [1288, 1318, 1274]
