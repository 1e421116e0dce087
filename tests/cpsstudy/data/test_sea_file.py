import pytest

from cpslib.datasets.download import DataError
from cpsstudy.data.sea_file import SOURCE, load_sea

LINE = "1.0,2.0,3.0,1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINE * 10, "10 rows, not 60,000"),
        (LINE * 59_999 + "1.0,2.", "line 60000"),
        ("<html>", "could not convert"),
        ("", "No columns"),
    ],
    ids=["short", "cut in a line", "text", "empty"],
)
def test_load_sea_names_invalid_file(tmp_path, monkeypatch, text, message):
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
    (tmp_path / "sea").mkdir()
    (tmp_path / SOURCE.path).write_text(text)
    with pytest.raises(DataError, match=f"sea.data is truncated.*{message}"):
        load_sea()


def test_load_sea_follows_published_thresholds(real_data):
    table = load_sea()
    above = table.x2 + table.x3 > table.concept.map({0: 8, 1: 9, 2: 7, 3: 9})
    assert (above == table.label).mean() == pytest.approx(0.9, abs=0.01)
