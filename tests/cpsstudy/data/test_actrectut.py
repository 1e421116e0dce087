import numpy as np
import pytest
from scipy.io import savemat

from cpslib.datasets.download import DataError, DataSource
from cpslib.drift.scoring import changes_of
from cpsstudy.data import actrectut


def test_load_walks_drops_rows_without_activity(tmp_path, monkeypatch):
    (tmp_path / "actrectut").mkdir()
    path = actrectut.SOURCES[0].path
    savemat(tmp_path / path, {"data": np.arange(8.0).reshape(4, 2), "labels": [[1], [2], [1], [6]]})
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
    with pytest.raises(DataError, match="wrong file"):
        actrectut.load_walks()
    monkeypatch.setattr(actrectut, "SOURCES", [DataSource(path, None)])
    (stream,) = actrectut.load_walks()
    assert (stream.rows.channel_0.tolist(), stream.labels.tolist()) == ([2, 6], [2, 6])


def test_load_walks_matches_real_change_count(real_data):
    streams = actrectut.load_walks()
    assert sum(len(changes_of(stream.labels)) for stream in streams) == 56
    assert [stream.rows.shape[1] for stream in streams] == [24, 24]
