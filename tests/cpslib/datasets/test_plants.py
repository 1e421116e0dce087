import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.download import DataError
from cpslib.datasets.phm15 import get_source, load_plant
from cpslib.datasets.plant import Plant
from cpslib.datasets.simulated_plant import simulate_plant
from cpsstudy.data.phm15_extras import load_plant_1_labels
from cpsstudy.imbalance.wu import CLASS_FRACTIONS


def test_plant_labels_follow_paper_rule():
    steps = pd.date_range("2020-01-01", periods=7, freq="15min")
    start = pd.to_datetime(["2020-01-01 00:44", "2020-01-01 00:08", "2019-01-01 00:00"])
    end = pd.to_datetime(["2020-01-01 01:16", "2020-01-01 00:50", "2019-01-02 00:00"])
    faults = pd.DataFrame({"start": start, "end": end, "code": [6, 2, 1]})
    plant = Plant(pd.DataFrame(index=steps), faults)
    assert plant.labels.tolist() == [0, 2, 2, 2, 6, 6, 0]
    assert plant.active[6].tolist() == [False, False, False, True, True, True, False]


def test_load_plant_aligns_readings_to_grid(write_plant):
    plant = simulate_plant(800)
    write_plant(plant, 107)
    loaded = load_plant(107)
    pd.testing.assert_frame_equal(loaded.readings, plant.readings, check_index_type=False)
    assert np.array_equal(loaded.labels, plant.labels)


@pytest.mark.parametrize(
    ("part", "damage", "message"),
    [
        ("a", lambda text: text[:-12], "line is truncated"),
        ("a", lambda text: "".join(text.splitlines(True)[:2000]), "truncated or from another"),
        ("a", lambda text: "", "truncated or the wrong file"),
        ("a", lambda text: "<html>Not found</html>", "it has 1 columns"),
        ("a", lambda text: "inf" + text[1:], "component holds an infinite value"),
        ("a", lambda text: text.replace("2021", "1021", 1), "over 20 years|wrong file"),
        ("c", lambda text: text[:-2], "line is truncated"),
        ("c", lambda text: "start,end,code\n" + text, "no header"),
        ("c", lambda text: text[:-2] + "9\n", "fault code"),
    ],
)
def test_load_plant_names_damaged_file(write_plant, part, damage, message):
    file = write_plant(simulate_plant(800), 107) / f"plant_107{part}.csv"
    file.write_text(damage(file.read_text()))
    with pytest.raises(DataError, match=f"plant_107{part}.csv.*({message})"):
        load_plant(107)


@pytest.mark.parametrize(
    ("old", "new"), [(",", ";"), (",", "\t"), ("\n", ",\n"), ("\n", "\r\n\r\n")]
)
def test_load_plant_reads_spreadsheet_export(write_plant, old, new):
    directory = write_plant(simulate_plant(300), 107)
    clean = load_plant(107)
    for file in directory.iterdir():
        file.write_text(file.read_text().replace(old, new))
    assert load_plant(107).readings.equals(clean.readings)
    assert load_plant(107).faults.equals(clean.faults)


def test_get_source_downloads_pinned_plants_only():
    sources = [get_source(plant, part) for plant in range(100) for part in "abc"]
    assert sum(bool(source.sha256) for source in sources) == 33 * 3
    assert all(bool(source.url) == bool(source.sha256) for source in sources)


def test_load_plant_suggests_simulator_when_missing():
    with pytest.raises(DataError, match="plant_1a.csv.*githubusercontent.*-p plant=simulated"):
        load_plant(1)


def test_load_plant_matches_published_counts(real_data):
    plant = load_plant(31)
    assert plant.readings.shape == (17_523, 40)
    assert np.bincount(plant.labels).tolist() == [9527, 327, 730, 273, 0, 0, 6666]
    fractions = np.bincount(load_plant_1_labels()) / 113_202
    assert (100 * fractions).round(2).tolist() == [68.09, 4.86, 3.78, 3.37, 0.06, 0.64, 19.2]


def test_simulate_plant_matches_class_ratios_and_dynamics():
    plant = simulate_plant(20_000, seed=1)
    y = plant.labels
    readings = plant.readings
    assert readings.shape == (20_000, 48)
    np.testing.assert_allclose(np.bincount(y) / len(y), CLASS_FRACTIONS, atol=1e-4)
    assert (y[1:] == y[:-1]).mean() > 0.9
    assert 0 < readings[y == 0].isna().mean(axis=None) < readings[y == 6].isna().mean(axis=None)
    assert readings.c1_S4.autocorr(96) > readings.c1_S4.autocorr(48) + 0.5


def test_simulate_plant_sets_relay_bits_by_stage():
    plant = simulate_plant(3000)
    relays = np.nan_to_num(plant.readings.filter(like="S3").to_numpy()).astype(int)
    stages = (relays & 64 > 0).astype(int) + (relays & 32 > 0)
    assert set(np.unique(stages)) == {0, 1, 2}
    assert (stages[plant.labels == 1] == 1).any(axis=1).mean() > 0.95
    assert (stages[plant.labels == 2] == 2).any(axis=1).mean() > 0.95


@pytest.mark.parametrize("rows", [1, 2, 50])
def test_simulate_plant_respects_length_and_seed(rows):
    first, same, other = (simulate_plant(rows, seed).readings for seed in (0, 0, 1))
    assert len(first) == rows
    assert first.equals(same)
    assert not first.equals(other)
