import logging

import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.multi_file import find_files, read_files
from cpslib.datasets.table.segments import find_segment_starts


def test_read_files_joins_directory_as_separate_runs(tmp_path, caplog):
    caplog.set_level(logging.INFO, "cpslib")
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["flow", "level"])
    frame = frame.assign(time=pd.date_range("2024-03-05", periods=300, freq="h"), state="fine")
    csv_options = {"index": False, "date_format": "%d/%m/%Y %H:%M"}
    (tmp_path / "more").mkdir()
    (tmp_path / "README.txt").write_text("About these files")
    frame.to_csv(tmp_path / "10.csv", **csv_options)
    frame[:50].rename(columns={"flow": "Flow"}).to_csv(tmp_path / "2.CSV", **csv_options)
    frame[:20].drop(columns=["state", "level"]).to_parquet(tmp_path / "more" / "1.parquet")

    table = read_files(tmp_path, ReaderOptions(label="state", ignore=["level"]))

    assert list(table.groups.categories) == ["2.CSV", "10.csv", "more/1.parquet"]
    assert list(find_segment_starts(table)) == [0, 50, 350]
    assert list(table.rows[49:52]) == [49, 0, 1]
    assert table.labels.isna().sum() == 20
    assert table.names == ["Flow"]
    np.testing.assert_array_equal(table.times[:50], frame.time[:50])  # 10.csv gives the date order
    assert caplog.messages == [
        "Read 3 files.",
        "The time is in 'time'.",
        "more/1.parquet: There is no column 'state', so the rows have no label.",
    ]
    with pytest.raises(ValueError, match="no label column 'fault'"):
        read_files(tmp_path, ReaderOptions(label="fault"))


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_read_files_rejects_thousands_that_span_two_files(tmp_path, names):
    (tmp_path / f"{names[0]}.csv").write_text("speed;on\n898;1\n901;0\n899;1\n")
    (tmp_path / f"{names[1]}.csv").write_text("speed;on\n1.288;1\n1.318;0\n1.274;1\n")
    with pytest.raises(ValueError, match="b.csv: .*`decimal=','`"):
        read_files(tmp_path, ReaderOptions())
    assert read_files(tmp_path, ReaderOptions(decimal=",")).values[:, 0].max() == 1318


@pytest.mark.parametrize("output", ["", "time,onset,kind,concept,columns,what\n", "row,label\n"])
def test_find_files_skips_command_output(tmp_path, output):
    (tmp_path / "pump.csv").write_text("time,label,flow\n")
    (tmp_path / "changes.csv").write_text(output)
    assert list(find_files(tmp_path)) == ["pump.csv"]
    assert list(find_files(tmp_path / "changes.csv")) == ["changes.csv"]
