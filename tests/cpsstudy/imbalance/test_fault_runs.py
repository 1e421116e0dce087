import copy
import subprocess
import sys

import pandas as pd
import pytest

from cpslib.datasets.phm15 import PLANT_1_STEPS
from cpslib.datasets.simulated_plant import simulate_plant
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.imbalance import grid
from cpsstudy.paths import get_results_directory
from cpsstudy.records import Record

QUICK = {"plant": "simulated", "effort": "quick"}


def test_nearest_in_time_scores_high_only_under_leaky_split():
    protocols = ["random", "weeks", "forward"]
    table = grid.run_grid(grid.plan_runs(method=grid.DUMMIES, protocol=protocols, **QUICK))
    rows = table.set_index(["method", "protocol"])
    nearest, normal = rows.loc["Nearest-in-time"], rows.loc["Always-normal"]
    assert nearest.weighted_f1["random"] > 0.85 > 0.65 > nearest.weighted_f1["weeks"]
    assert normal.counts["weeks"][:, 1:].sum() == 0
    assert len(normal.records["weeks"]) == 4
    long = grid.run_grid(
        grid.plan_runs(method="Always-normal", protocol="forward", plant="simulated")
    )
    assert 4 not in long.classes[0]  # fewer than 20 samples on one side


def test_run_grid_rejects_window_longer_than_plant_before_computing(capsys):
    with pytest.raises(ValueError, match="longer than the data, which has 34944"):
        grid.run_grid(grid.plan_runs(method="LRCL", window_length=[24, 40_000], **QUICK))
    assert "missing" not in capsys.readouterr().err


def test_differences_reports_changed_scores_and_changed_split():
    run = FaultRun("XGBoost", "random", window_length=1, **QUICK)
    result = Record.compute(run).result

    def compare_altered(cell):
        other = copy.deepcopy(result)
        other["counts"] = [cell(*each) for each in other["counts"]]
        return " ".join(run.differences(other, result))

    assert compare_altered(lambda week, true, y_pred, n: [week, true, y_pred, n]) == ""
    assert "macro F1 was" in compare_altered(
        lambda week, true, y_pred, n: [week, true, 6 - y_pred, n]
    )
    assert "counts" in compare_altered(lambda week, true, y_pred, n: [week, true, y_pred, n + 1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory the Linux way")
@pytest.mark.slow
def test_peak_memory_is_under_limit_at_length_100(write_plant):
    write_plant(simulate_plant(PLANT_1_STEPS), 101)
    code = """
from cpsstudy.imbalance import grid
runs = grid.plan_runs(method="wLRCL-D", plant=101, window_length=100, effort="quick")
table = grid.run_grid(runs)
peak = [line for line in open("/proc/self/status") if "VmHWM" in line][0].split()[1]
print(table.counts[0].sum(), peak)
"""
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    tested, kilobytes = map(int, process.stdout.split())
    assert tested > 7000
    assert kilobytes * 1024 < 1.5e9


def load_recorded_networks(effort="standard"):
    files = (get_results_directory() / FaultRun.kind).glob("*.json")
    records = [Record.load(file) for file in files]
    rows = [
        each.config | {key: each.result[key] for key in ("training_f1", "updates")}
        for each in records
        if "training_f1" in each.result
    ]
    return pd.DataFrame(rows).query("dataset.isna() and effort == @effort")


def test_recorded_networks_learned_with_equal_update_counts():
    runs = load_recorded_networks()
    assert runs.training_f1.min() > 0.5
    shared_fields = ["plant", "protocol", "window_length", "step", "seed", "fold"]
    assert (runs.groupby(shared_fields).updates.nunique() == 1).all()


def test_recorded_wide_networks_fit_plant_1_at_every_length():
    runs = load_recorded_networks("full")
    runs = runs.query("protocol == 'paper' and ~train_labels_only and variant.isna()")
    fit = runs.pivot_table("training_f1", "method", "window_length")
    assert len(fit) == 7
    assert fit.loc["wLRCL-D"].min() >= 0.98
    assert ((fit[48] - fit[24]).dropna() > -0.05).all()


def test_recorded_runs_have_keys_that_verify_compares():
    files = list((get_results_directory() / FaultRun("XGBoost").kind).glob("*.json"))
    assert files
    for file in files:
        result = Record.load(file, "recorded").result
        assert {"counts", "train", "validation", "trained_on"} <= result.keys(), file.name
