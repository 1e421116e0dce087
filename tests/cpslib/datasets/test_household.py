import zipfile
from dataclasses import replace

import pandas as pd
import pytest

from cpslib.datasets import household
from cpslib.datasets.download import DataError

TEXT = (
    f"Date;Time;{';'.join(household.COLUMNS)}\n"
    "31/1/2007;23:59:00;1.5;0.1;240;6;0;1;17\n"
    "1/2/2007;00:00:00;?;?;?;?;?;?;\n"
)


@pytest.fixture
def write_archive(tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_DATA", str(tmp_path))

    def write_archive(text, pinned=False):
        if not pinned:
            monkeypatch.setattr(household, "SOURCE", replace(household.SOURCE, sha256=None))
        file = tmp_path / household.SOURCE.path
        file.parent.mkdir()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(household.MEMBER, text)
        return file

    return write_archive


def test_load_household_parses_dates_and_missing_values(write_archive):
    write_archive(TEXT)
    table = household.load_household()
    assert table.index.tolist() == [pd.Timestamp("2007-01-31 23:59"), pd.Timestamp("2007-02-01")]
    assert table.iloc[0].tolist() == [1.5, 0.1, 240, 6, 0, 1, 17]
    assert table.iloc[1].isna().all()


def test_load_household_rejects_wrong_checksum(write_archive):
    write_archive(TEXT, pinned=True)
    with pytest.raises(DataError, match="truncated or the wrong file"):
        household.load_household()


def test_load_household_rejects_truncated_zip(write_archive):
    file = write_archive(TEXT, pinned=True)
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(DataError, match="truncated"):
        household.load_household()


def test_load_household_reads_real_file(real_data):
    table = household.load_household(n_rows=500)
    assert table.index[456] == pd.Timestamp("2006-12-17 01:00")
    assert table.shape == (500, 7)
