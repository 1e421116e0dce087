from queue import Empty
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from cpscli.io.stdin_reader import StdinReader
from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.multi_file import concatenate_tables
from cpslib.datasets.table.read import read_table


def read_slow_pipe(content, size, **options):
    """The tables of a slow pipe, which gives `size` bytes each time that the stream waits."""
    chunks = (content[start : start + size] for start in range(0, len(content), size))

    def get(timeout):
        if not timeout:
            raise Empty
        return next(chunks, b"")

    queue = patch(f"{StdinReader.__module__}.Queue", return_value=SimpleNamespace(get=get))
    with queue, patch(f"{StdinReader.__module__}.Thread"):
        return list(StdinReader(0, ReaderOptions(**options)))


@pytest.fixture
def frame():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(400, 2)).round(2), columns=["é", "b"]
    )
    frame.insert(0, "when", pd.date_range("2024-03-08", periods=400, freq="h"))
    frame.loc[300, "b"] = np.nan
    return frame


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_pipe_matches_file(frame, tmp_path, encoding):
    csv_format = {"sep": ";", "decimal": ",", "na_rep": "?", "date_format": "%d/%m/%Y %H:%M"}
    with_duplicate = pd.concat([frame[:350], frame[349:]]).reset_index(drop=True).iloc[:, :3]
    text = (
        "A title\n\n"
        + with_duplicate.to_csv(index=False, lineterminator="\r\n", **csv_format)
        + "\nThe end"
    )
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    whole = read_table(tmp_path / "a.csv", ReaderOptions(encoding=encoding))
    tables = read_slow_pipe(text.encode(encoding), 777, encoding=encoding)
    np.testing.assert_array_equal(whole.values, frame[["é", "b"]])
    np.testing.assert_array_equal(np.vstack([table.values for table in tables]), whole.values)
    np.testing.assert_array_equal(np.hstack([table.times for table in tables]), whole.times)


def test_pipe_adds_late_signal_but_not_late_text(frame):
    frame = frame.assign(late=frame.b.where(frame.index > 310), remark="")
    frame.loc[390, "remark"] = "door open"
    table = concatenate_tables(
        read_slow_pipe((frame.to_csv(lineterminator="\r") + "Total,,1,2,3,\r").encode(), 2000)
    )
    assert table.names == ["é", "b", "late"] and list(table.rows) == list(range(400))
    np.testing.assert_array_equal(table.values, frame[table.names])


def test_pipe_pivots_long_format(frame):
    long = frame.melt("when", var_name="tag").dropna().sort_values("when", kind="stable")
    table = concatenate_tables(read_slow_pipe(long.to_csv(index=False).encode(), 2500))
    np.testing.assert_array_equal(table.values, frame[["é", "b"]])
    np.testing.assert_array_equal(table.times, frame.when)


def test_known_columns_are_read_from_first_row(frame):
    tables = read_slow_pipe(frame[:5].to_csv(index=False).encode(), 20, columns=["b"])
    assert len(tables[0]) < 5
    np.testing.assert_array_equal(concatenate_tables(tables).times, frame.when[:5])


def test_late_ambiguous_decimal_mark_is_refused():
    content = b"a,speed\n" + b"1,980\n" * 200 + b"1,1.440\n" * 200
    with pytest.raises(ValueError, match="Line 202.*decimal="):
        read_slow_pipe(content, 600)
    assert concatenate_tables(read_slow_pipe(content, 600, decimal=",")).values[-1, 1] == 1440
    assert (
        concatenate_tables(read_slow_pipe(content.replace(b".440", b".44"), 600)).values[-1, 1]
        == 1.44
    )


def test_pipe_refuses_unreadable_input(frame):
    with pytest.raises(ValueError, match="newest row comes first"):
        read_slow_pipe(frame[::-1].to_csv(index=False).encode(), 10**6)
    with pytest.raises(ValueError, match="day_first="):
        read_slow_pipe(frame[:90].to_csv(date_format="%d/%m/%Y %H:%M").encode(), 10**6)
    with pytest.raises(ValueError, match="empty"):
        read_slow_pipe(b"", 1)
