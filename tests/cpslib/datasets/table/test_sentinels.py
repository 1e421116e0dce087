import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.table.sentinels import SentinelFilter, find_sentinels

ROWS = np.arange(1200)
NOISE = np.random.default_rng(0).normal(size=len(ROWS))
FLOW = (40 + NOISE + 5 * (ROWS > 600)).round(1)
SCATTERED = ROWS % 37 == 5
BLOCK = ROWS // 200 == 2


@pytest.mark.parametrize(
    ("readings", "rows", "sentinel"),
    [
        (FLOW, SCATTERED, -9999),
        (FLOW, BLOCK, 9999),
        (FLOW, ROWS == 7, 999.9),
        (FLOW, ROWS > 50, -999),
        (FLOW, ROWS >= 0, -9999),
        (FLOW, BLOCK, 3276.7),
        (FLOW, BLOCK, 1e20),
        (FLOW, BLOCK, -1),
        (FLOW, SCATTERED, 850),
        (FLOW, SCATTERED, float(np.float32(-999.9))),
        (FLOW - 42, SCATTERED, -127),
        (20 + ROWS // 300, SCATTERED, -127),
        (ROWS // 100 % 2, SCATTERED, 65535),
        (30_000 + 5000 * NOISE, SCATTERED, -999),
    ],
)
def test_find_sentinels_finds_fill_value(readings, rows, sentinel):
    assert find_sentinels(np.where(rows, sentinel, readings).astype(float)) == [sentinel]


def test_find_sentinels_finds_several():
    values = np.select([code == ROWS % 50 for code in range(3)], [-9999, -9998, 9999], FLOW)
    assert find_sentinels(values) == [-9999, -9998, 9999]


CLEAN_SIGNALS = {
    "stopped pump": np.where(BLOCK, 0, FLOW),
    "short stops": np.where(SCATTERED, 0, FLOW),
    "idle speed": np.where(BLOCK, 600, 1480 + NOISE),
    "heater": np.where(BLOCK, 2000, 0.5 + NOISE / 10),
    "spikes": FLOW + 300 * SCATTERED,
    "saturation": np.minimum(98 + NOISE, 99.9),
    "set-points": np.array([2, 4, 5, 3, -18, 4])[ROWS // 200],
    "alarm codes": np.where(SCATTERED, np.array([101, 102, 205, 4001])[ROWS % 4], 0),
    "full-scale output": 32767 * BLOCK,
    "sparse heater": np.where(ROWS % 3, np.nan, np.where(BLOCK, 2000, 0.5 + NOISE / 10)),
    "counter": ROWS % 1000,
    "constant": np.full(len(ROWS), 999),
    "empty": np.full(len(ROWS), np.nan),
}


@pytest.mark.parametrize("name", CLEAN_SIGNALS)
def test_find_sentinels_keeps_real_extremes(name):
    assert find_sentinels(CLEAN_SIGNALS[name].astype(float)) == []


def test_sentinel_filter_masks_single_rows_beyond_its_history():
    values = np.concatenate([FLOW[:60], np.full(1100, 9999), FLOW[:10]])
    expected = np.where(values == 9999, np.nan, values)
    sentinel_filter = SentinelFilter("flow")
    for batch in np.split(values, range(60, len(values))):
        sentinel_filter.mask_sentinels(batch)
    np.testing.assert_array_equal(values, expected)


def test_read_table_keeps_constant_reading_of_one_machine(read_content):
    frame = pd.DataFrame({"unit": ROWS % 3, "flow": np.where(ROWS % 3, FLOW, 850)})
    assert not np.isnan(read_content(frame, group="unit").values).any()


def test_read_table_masks_sentinels_unless_kept(read_content, caplog):
    frame = pd.DataFrame({"flow": np.where(SCATTERED, -9999, FLOW), "level": NOISE})
    np.testing.assert_array_equal(
        read_content(frame).values[:, 0], np.where(SCATTERED, np.nan, FLOW)
    )
    assert "Took -9999 in 'flow' as missing" in caplog.text
    np.testing.assert_array_equal(read_content(frame, keep_sentinels=True).values[:, 0], frame.flow)
