import numpy as np
import pandas as pd
import pytest

from cpslib.row_order import check_row_order

TIMES = pd.date_range("2025-01-01", periods=200, freq="min")
ROWS = np.arange(200)


@pytest.mark.parametrize(
    "index",
    [
        pytest.param(TIMES[np.r_[0:120, 60:200]], id="clock set back"),
        pytest.param(pd.Index(np.tile(ROWS, 3)), id="concatenated tables"),
        pytest.param(pd.Index(ROWS[::-1]), id="row numbers of a newest-first file"),
        pytest.param(TIMES[ROWS % 7 > 0], id="missing rows"),
        pytest.param(pd.Index(list("cab") * 20), id="text"),
    ],
)
def test_check_row_order_accepts_ordered_rows(index):
    assert check_row_order(index) is None


@pytest.mark.parametrize(
    "index",
    [
        pytest.param(TIMES[::-1], id="newest first"),
        pytest.param(TIMES[np.argsort(ROWS // 10 % 2, kind="stable")], id="sorted by label"),
        pytest.param(TIMES[np.r_[ROWS, ROWS * 37 % 50]], id="over-sampled"),
    ],
)
def test_check_row_order_rejects_reordered_rows(index):
    with pytest.raises(ValueError, match="not in time order"):
        check_row_order(index)


def test_check_row_order_compares_only_within_runs():
    index = TIMES[np.r_[100:200, 0:100]]
    check_row_order(index, ROWS, run_starts=(0, 100))
    with pytest.raises(ValueError, match="steps back at 1 of 200 rows"):
        check_row_order(index)
