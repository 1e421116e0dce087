import hashlib
from dataclasses import replace

import pandas as pd
import pytest

from cpslib.datasets import pamap2, pamap2_reductions
from cpslib.datasets.download import DataError
from cpslib.datasets.pamap2_reductions import WRIST_COLUMNS, load_subject_101, load_wrist_streams


@pytest.fixture
def wrist_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
    file = tmp_path / pamap2_reductions.WRIST_SOURCES[101].path
    file.parent.mkdir(parents=True)
    columns = {"session": ["optional", "protocol", "protocol"], "activity_id": [11, 1, 12]}
    pd.DataFrame(columns | dict.fromkeys([*WRIST_COLUMNS, "label"], (7, 8, 9))).to_csv(file)
    return file


def test_load_wrist_streams_keeps_protocol_rows_and_sensor_columns(wrist_file, monkeypatch):
    sources = pamap2_reductions.WRIST_SOURCES
    checksum = hashlib.sha256(wrist_file.read_bytes()).hexdigest()
    monkeypatch.setitem(sources, 101, replace(sources[101], sha256=checksum))
    (stream,) = load_wrist_streams([101])
    assert stream.labels.tolist() == [1, 12]
    assert stream.rows.to_dict("list") == {name: [8, 9] for name in WRIST_COLUMNS}


def test_load_wrist_streams_rejects_wrong_checksum(wrist_file):
    with pytest.raises(DataError, match="subject101.csv.gz"):
        load_wrist_streams([101])


def test_load_wrist_streams_rejects_unknown_subject():
    with pytest.raises(DataError, match=r"got \[109\]"):
        load_wrist_streams([101, 109])


def test_real_reductions_agree_on_subject_101(real_data):
    (wrist,) = load_wrist_streams([101])
    means = load_subject_101()
    assert means.rows.shape == (2512, 10)
    assert set(means.labels) == set(pamap2.ACTIVITIES)
    assert set(means.labels) - set(wrist.labels) == {6, 7, 24}
    wrist_means = wrist.rows.acc_x.groupby(wrist.labels).mean()
    expected = means.rows.hand_acc_x.groupby(means.labels).mean()[wrist_means.index]
    assert wrist_means.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.3)
