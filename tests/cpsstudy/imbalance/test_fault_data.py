import numpy as np
import pandas as pd
import pytest

from cpslib.faults.windows import ChannelScaler, pad_start, sliding_windows
from cpsstudy.data.runs import LabelledRuns
from cpsstudy.imbalance import grid, plans
from cpsstudy.imbalance.fault_data import FaultData, FaultDataset


def make_pumps(machines=4, rows=400):
    """Each pump is worn, and warmer, for most of its time. `ticket` gives that away."""
    rng = np.random.default_rng(0)
    worn = np.tile(np.arange(rows) % 100 >= 40, machines)
    return pd.DataFrame(
        {
            "pump": np.repeat([f"P{number}" for number in range(machines)], rows),
            "heat": rng.normal(3 * worn).round(3),
            "flow": rng.normal(size=len(worn)).round(3),
            "ticket": np.where(worn, 7, np.nan),
            "state": np.where(worn, "worn", "ok"),
        }
    )


@pytest.mark.parametrize("protocol", ["paper", "random", "weeks"])
@pytest.mark.parametrize(("step", "context"), [(1, 1), (2, 62), (3, 100)])
def test_separate_runs_keeps_windows_within_one_run(protocol, step, context):
    runs = np.repeat(range(4), [301, 40, 200, 333])
    readings = pd.DataFrame({"run": runs, "late": runs}, dtype=float)
    readings.loc[301:310, "late"] = np.nan
    y = np.arange(len(runs)) // 25 % 2
    whole = FaultDataset.from_runs(LabelledRuns(readings, y, runs, runs % 2, ["normal", "fault"]))
    before = whole.make_split(protocol, step, context, fold=0, seed=0)
    rows, split = whole.separate_runs(before, step, context)
    assert rows.y[split.test].tolist() == y[before.test].tolist()
    unscaled = ChannelScaler(np.zeros(2), np.ones(2))  # it fills gaps as the models do
    for X, ends in [(split.mask_held_out(rows.X, rows.y)[0], split.train), (rows.X, split.test)]:
        windows = sliding_windows(pad_start(unscaled(X), context), context)[ends]
        assert (windows[..., 0] == rows.runs[ends, None]).all()
        assert (windows[rows.runs[ends] == 1][..., 1] > 0).all()  # not filled from run 0


def test_user_data_holds_out_groups_and_drops_leaking_column(tmp_path):
    make_pumps().to_csv(file := tmp_path / "pumps.csv", index=False)
    data = FaultData(dataset=str(file), label="state", group="pump")
    rows = data.load("quick")
    assert (rows.classes, rows.X.shape[1], data.folds) == (["ok", "worn"], 2, 4)
    assert data.description.endswith("leak the label: ticket")
    split = rows.make_split("weeks", 2, 24, fold=1, seed=0)
    assert len(tested := set(rows.runs[split.test])) == 1
    assert set(rows.runs[split.readable]) == {0, 1, 2, 3} - tested


def test_one_machine_is_held_out_in_blocks_with_a_gap(tmp_path):
    make_pumps(1, 3000).drop(columns="pump").to_csv(file := tmp_path / "pump.csv", index=False)
    split = (
        FaultData(dataset=str(file), label="state").load("quick").make_split("weeks", 1, 24, 0, 0)
    )
    assert np.abs(np.flatnonzero(split.readable)[:, None] - split.test).min() > 24


def test_directory_is_rescored_when_a_file_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (directory := tmp_path / "pumps").mkdir()
    for name, part in make_pumps().groupby("pump"):
        part.drop(columns="pump").to_csv(directory / f"{name}.csv", index=False)
    config = plans.GridConfig(FaultData(dataset="pumps", label="state"), [4], 2, "quick", [0, 1])
    (run,) = grid.run_grid(config.plan(["XGBoost"], "weeks")).itertuples()
    assert [record.experiment.seed for record in run.records] == [0, 1, 2, 3]
    assert (run.class_names, run.split) == (["ok", "worn"], "Held-out data")
    assert run.macro_f1 > 0.85 > 0.3 > run.dummy_f1

    unlabelled = pd.read_csv(directory / "P3.csv").assign(state=lambda table: table.state[:200])
    unlabelled.to_csv(directory / "P3.csv", index=False)
    assert (
        grid.run_grid(config.plan(["XGBoost"], "weeks")).counts[0].sum() == run.counts.sum() - 100
    )


def test_labels_of_one_class_are_refused(tmp_path):
    make_pumps().assign(state="ok").to_csv(file := tmp_path / "pumps.csv", index=False)
    with pytest.raises(ValueError, match="'state' must have 2 to 30 classes; it has 1"):
        FaultData(dataset=str(file), label="state", group="pump").load("quick")


@pytest.mark.parametrize("name", ["skab", "hydraulic", "tep"])
def test_benchmark_metadata_matches_its_files(real_data, name):
    data = FaultData(dataset=name)
    rows = data.load("standard")
    assert (len(rows.y), rows.folds.max() + 1) == (data.get_row_count("standard"), data.folds)
