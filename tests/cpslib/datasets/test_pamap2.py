import io
import zipfile

import numpy as np
import pytest

from cpslib.datasets import pamap2
from cpslib.datasets.download import DataError

PROTOCOL = "PAMAP2_Dataset/Protocol"
TEXT = "".join(
    f"0.5 {activity} {heart_rate} {' '.join(map(str, range(3, 54)))}\r\n"
    for activity, heart_rate in [(0, 90), (1, "NaN"), (1, 100), (24, "NaN")]
)


def make_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


INNER = make_zip({f"{PROTOCOL}/subject101.dat": TEXT, "PAMAP2_Dataset/Optional/subject101.dat": ""})
OFFICIAL = make_zip({"PAMAP2_Dataset.zip": INNER, "readme.pdf": ""})


@pytest.fixture
def write_data_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))

    def write(path, content):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)

    return write


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (pamap2.ARCHIVE.path, OFFICIAL),
        ("pamap2/PAMAP2_Dataset.zip", INNER),
        (f"pamap2/{PROTOCOL}/subject101.dat", TEXT.encode()),
        ("pamap2/subject101.dat", TEXT.encode()),
    ],
    ids=["official", "inner", "unpacked", "loose"],
)
def test_load_pamap2_reads_every_layout(write_data_file, path, content):
    write_data_file(path, content)
    (stream,) = pamap2.load_pamap2()
    assert (stream.user, stream.labels.tolist(), stream.rows.shape) == (101, [1, 1, 24], (3, 40))
    np.testing.assert_equal(stream.rows.heart_rate.to_numpy(), [np.nan, 100, np.nan])
    assert stream.rows.loc[0, ["chest_temperature", "ankle_magnetometer_z"]].tolist() == [20, 49]


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (pamap2.ARCHIVE.path, OFFICIAL[:200], "truncated.*not a zip"),
        (pamap2.ARCHIVE.path, make_zip({"other.txt": ""}), "no PAMAP2 recording"),
        ("pamap2/subject101.dat", TEXT[:-30].encode(), "line 4 of subject 101 has 45 values"),
        ("pamap2/subject101.dat", b"", "truncated"),
    ],
    ids=["cut zip", "other zip", "cut line", "empty"],
)
def test_load_pamap2_names_damaged_file(write_data_file, path, content, cause):
    write_data_file(path, content)
    with pytest.raises(DataError, match=cause):
        list(pamap2.load_pamap2())


def test_load_pamap2_rejects_missing_subject(write_data_file):
    write_data_file(pamap2.ARCHIVE.path, OFFICIAL)
    with pytest.raises(DataError, match=r"subjects \[105\]"):
        list(pamap2.load_pamap2([101, 105]))


def test_load_pamap2_reads_real_recording(real_data, request):
    content = (real_data / "pamap2/format/subject109.dat").read_bytes()
    request.getfixturevalue("write_data_file")("pamap2/subject109.dat", content)
    (stream,) = pamap2.load_pamap2()
    expected = np.loadtxt(io.BytesIO(content))
    expected = expected[expected[:, 1] != 0]  # transients
    assert stream.user == 109
    assert set(stream.labels) == {24}  # this subject only jumped rope
    np.testing.assert_allclose(stream.rows.heart_rate, expected[:, 2])
    np.testing.assert_allclose(stream.rows.ankle_magnetometer_z, expected[:, 49])
    assert 0.05 < stream.rows.heart_rate.notna().mean() < 0.15
