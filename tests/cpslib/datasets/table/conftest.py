import logging

import pandas as pd
import pytest

from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.read import read_table


@pytest.fixture
def read_content(tmp_path, caplog):
    """Save a data frame, text or bytes to a file, and read it with the given options."""
    caplog.set_level(logging.INFO, "cpslib")

    def read(content, name="data.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(file, ReaderOptions(**options))

    return read
