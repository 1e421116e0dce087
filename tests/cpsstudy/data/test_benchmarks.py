import hashlib
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.labelled_stream import LabelledStream
from cpslib.drift.scoring import changes_of
from cpsstudy.data import runs, sources, streams


@pytest.fixture
def replace_archive(tmp_path, monkeypatch):
    """Replace a benchmark's archive by one of small files."""

    def replace_archive(name, files):
        source = replace(getattr(sources, name), sha256=None, parts=tuple(files))
        monkeypatch.setattr(sources, name, source)
        monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))
        (tmp_path / source.path).parent.mkdir()
        with zipfile.ZipFile(tmp_path / source.path, "w") as archive:
            for member, text in files.items():
                archive.writestr(member, text)

    return replace_archive


def test_load_skab_labels_faults_by_file_name(replace_archive):
    faulty = "datetime;flow;anomaly;changepoint\n" + "t;1;0.0;0.0\n" + "t;2;1.0;1.0\n" * 3
    files = {f"data/other/{run}.csv": faulty for run in (1, 10, 14)}
    replace_archive("SKAB", {"data/anomaly-free/anomaly-free.csv": "datetime;flow\nt;1\n"} | files)
    data = runs.load_skab.__wrapped__()
    assert list(data.readings) == ["flow"]
    assert [data.classes[label] for label in data.labels[::4]] == [
        "normal",
        "leak",
        "more water",
        "hot water",
    ]
    assert [list(changes_of(stream.labels)) for stream in streams.load_skab()] == [[1]] * 3


def test_load_tssb_starts_segment_at_change(replace_archive):
    series = {f"tssb/datasets/{name}.txt": "0\n1\n2\n3\n4\n" for name in "AB"}
    replace_archive("TSSB", {"tssb/datasets/desc.txt": "A,10,2,4\nB,10\n"} | series)
    assert [s.labels.tolist() for s in streams.load_tssb()] == [[0, 0, 1, 1, 2], [0] * 5]


@pytest.mark.parametrize(
    ("lengths", "expected"), [([500], 250), ([30, 60], 40), ([100, 302, 900], 100)]
)
def test_compute_tolerance_is_third_of_median_segment(lengths, expected):
    labels = np.repeat(range(len(lengths)), lengths)
    assert streams.compute_tolerance(LabelledStream("", 0, pd.DataFrame(), labels)) == expected


@pytest.mark.parametrize("name", ["SKAB", "HYDRAULIC", "TEP", "TSSB", "RTT", "HASC"])
def test_source_pins_each_real_file(real_data, name):
    source = getattr(sources, name)
    with zipfile.ZipFile(source.fetch_file()) as archive:
        actual = {
            part: hashlib.sha256(archive.read(part)).hexdigest() for part in archive.namelist()
        }
    assert actual == dict(zip(source.parts, source.part_checksums, strict=True))


@pytest.mark.parametrize(
    ("name", "count", "changes"),
    [("tssb", 75, 190), ("skab", 34, 66), ("rtt", 50, 1047), ("hasc", 1, 65)],
)
def test_stream_loaders_match_real_counts(real_data, name, count, changes):
    loaded = getattr(streams, f"load_{name}")()
    assert (len(loaded), sum(len(changes_of(s.labels)) for s in loaded)) == (count, changes)


@pytest.mark.parametrize(
    ("name", "shape", "classes", "folds"),
    [("skab", (46_806, 8), 8, 3), ("hydraulic", (13_230, 17), 3, 3), ("tep", (31_700, 52), 22, 1)],
)
def test_iter_folds_holds_out_whole_runs(real_data, name, shape, classes, folds):
    data = getattr(runs, f"load_{name}")()
    assert (data.readings.shape, len(set(data.labels))) == (shape, classes)
    shared = [set(data.runs[train]) & set(data.runs[test]) for train, test in data.iter_folds()]
    assert shared == [set()] * folds
