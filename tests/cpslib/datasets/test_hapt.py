import zipfile
from dataclasses import replace

import pytest

from cpslib.datasets import hapt
from cpslib.datasets.download import DataError
from cpslib.datasets.hapt import SOURCE, load_hapt
from cpslib.drift.scoring import changes_of


@pytest.fixture
def write_archive(tmp_path, monkeypatch):
    def write_archive(rows=10):
        file = tmp_path / SOURCE.path
        file.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("RawData/labels.txt", "3 2 5 2 3\n3 2 7 4 5\n3 2 4 8 10\n")
            for sensor, sign in (("acc", 1), ("gyro", -1)):
                text = "".join(f"{sign * row} 0 0\n" for row in range(1, rows + 1))
                archive.writestr(f"RawData/{sensor}_exp03_user02.txt", text)
        return file

    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
    monkeypatch.setattr(hapt, "SOURCE", replace(SOURCE, sha256=None))
    return write_archive


def test_load_hapt_joins_activities_inclusively(write_archive):
    write_archive()
    (stream,) = load_hapt([2])
    assert (stream.user, stream.labels.tolist()) == (2, [5, 5, 4, 4, 4])
    assert stream.rows.acc_x.tolist() == (-stream.rows.gyro_x).tolist() == [2, 3, 8, 9, 10]
    with pytest.raises(DataError, match=r"users .* got \[31\]"):
        load_hapt([2, 31])


def test_load_hapt_rejects_short_recording(write_archive, monkeypatch):
    file = write_archive()
    monkeypatch.setattr(hapt, "SOURCE", replace(SOURCE, sha256=hapt.SOURCE.verify_checksum(file)))
    write_archive(rows=9)
    with pytest.raises(DataError, match="truncated"):
        load_hapt([2])


def test_load_hapt_rejects_truncated_zip(write_archive, monkeypatch):
    monkeypatch.setattr(hapt, "SOURCE", SOURCE)
    file = write_archive()
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(DataError, match="truncated"):
        load_hapt([2])


def test_source_rejects_unpinned_recordings(write_archive):
    write_archive()
    with pytest.raises(DataError, match="the wrong file"):
        SOURCE.fetch_file()


def test_load_hapt_matches_real_change_count(real_data):
    assert sum(len(changes_of(stream.labels)) for stream in load_hapt(range(1, 7))) == 145
