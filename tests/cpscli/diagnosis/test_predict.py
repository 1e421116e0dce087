import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cpscli.diagnosis import predict
from cpscli.diagnosis.labelled_data import LabelledData
from cpslib import FaultClassifier, labeller
from cpslib.datasets.simulated_pump import simulate_pump
from cpslib.datasets.table.cells import ReaderOptions
from cpslib.faults.methods import METHODS
from cpslib.labeller import Labeller, load_model
from cpslib.serialization import archive
from cpslib.serialization.atomic_write import write_bytes

STORED_DIRECTORY = Path(__file__).parents[2] / "stored"


def parse_output(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


def add_meter(frame, start=0):
    return frame.assign(meter=start + frame.flow.cumsum())


@pytest.fixture(scope="module")
def data(pump, tmp_path_factory):
    file = tmp_path_factory.mktemp("training") / "pump.csv"
    add_meter(pump).to_csv(file, index=False)
    return LabelledData.read(file, ReaderOptions(label="fault", missing=["ERR", "-9999"]))


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "pump.model"
    required_sensors = np.array([np.isin(data.table.names, "pressure")] * len(data.classes))
    trained = replace(
        data.train_model(FaultClassifier()), group="unit", required_sensors=required_sensors
    )
    write_bytes(file, archive.serialize_archive(trained))
    return file


@pytest.fixture(scope="module")
def new_rows():
    """Its meter lies far beyond the training rows' totals."""
    return add_meter(simulate_pump(600, seed=1), start=1e7)


def test_blank_rows_get_no_label(run_cli, model, new_rows):
    outage = new_rows.copy()
    outage.loc[200:299, load_model(model).names] = np.nan
    predictions = parse_output(run_cli("predict", model, outage, "--probabilities"))
    assert (predictions.iloc[200:300, 1:] == "").all(axis=None)
    assert (predictions.label == new_rows.fault).drop(range(200, 300)).mean() > 0.85


def test_unseen_fault_is_unknown(run_cli, model, new_rows):
    stalled = new_rows.assign(
        current=new_rows.current.mask(new_rows.index.isin(range(100, 140)), 25)
    )
    result = run_cli("predict", model, stalled)
    assert (parse_output(result).label[100:140] == "unknown").all() and "'unknown'" in result.stderr
    assert (parse_output(run_cli("predict", model, new_rows)).label == "unknown").mean() <= 0.02


def test_other_units_or_interval_are_refused(run_cli, model, new_rows):
    fahrenheit = new_rows.assign(temperature=new_rows.temperature * 1.8 + 32)
    run_cli("predict", model, fahrenheit, error="'temperature'")
    assert set(parse_output(run_cli("predict", model, fahrenheit, "--force")).label) == {"unknown"}
    with pytest.raises(ValueError, match="'temperature'"):
        load_model(model).label(fahrenheit)
    new_rows.to_csv("good.csv", index=False)
    run_cli("predict", model, "good.csv", fahrenheit, error="data.csv: ")
    slow = new_rows.assign(time=pd.date_range("2026", periods=len(new_rows), freq="5min"))
    run_cli(
        "predict", model, slow, error="5 minutes apart, and the model learned from rows 1 minute"
    )
    run_cli("predict", model, new_rows.drop(columns="flow"), error="no column 'flow'")


def test_out_of_range_columns_are_named(run_cli, model, new_rows):
    other = new_rows.assign(
        flow=new_rows.flow * 4.4, pressure=new_rows.pressure * 14.5, current=new_rows.current * 1e3
    )
    result = run_cli("predict", model, other)
    assert set(parse_output(result).label) == {"unknown"}
    assert "All readings of 'flow', 'pressure' and 'current' lie outside" in result.stderr
    assert "outside" not in run_cli("predict", model, new_rows).stderr


def test_model_remembers_missing_tokens(run_cli, model, new_rows):
    blank, with_tokens = new_rows.copy(), new_rows.astype({"flow": object})
    blank.loc[[9, 20], "flow"], with_tokens.loc[[9, 20], "flow"] = np.nan, ["ERR", -9999]
    assert run_cli("predict", model, with_tokens).stdout == run_cli("predict", model, blank).stdout
    pd.testing.assert_frame_equal(*map(load_model(model).label, (with_tokens, blank)))


def test_groups_and_files_are_labelled_separately(run_cli, model, new_rows):
    other = add_meter(simulate_pump(600, seed=2))
    alone = [
        list(parse_output(run_cli("predict", model, each)).label) for each in (new_rows, other)
    ]
    interleaved = pd.concat([new_rows.assign(unit="b"), other.assign(unit="a")]).sort_index(
        kind="stable"
    )
    mixed = parse_output(run_cli("predict", model, interleaved))
    assert list(mixed.group) == list(interleaved.unit)
    assert [list(mixed.label[::2]), list(mixed.label[1::2])] == alone
    assert list(load_model(model).label(interleaved).label) == list(mixed.label)
    Path("runs").mkdir()
    new_rows.to_csv("runs/2.csv", index=False)
    other.to_csv("runs/10.csv", index=False)
    both = parse_output(run_cli("predict", model, "runs"))
    assert list(both) == ["time", "label", "file"] and list(both.label) == alone[0] + alone[1]
    assert list(both.file.unique()) == ["2.csv", "10.csv"]


def test_rows_and_batches_match_whole_table(run_cli, model, new_rows, monkeypatch):
    paused = new_rows.drop(range(150, 380))[:260]
    paused.loc[60:90, "pressure"] = np.nan
    whole = parse_output(run_cli("predict", model, paused, "--probabilities"))
    after = load_model(model).label(paused[150:])
    np.testing.assert_allclose(after.iloc[:, 1:], whole.iloc[150:, 2:], atol=1e-4)
    stream = load_model(model).stream()
    assert [stream.update(row) for row in paused.to_dict("records")] == list(whole.label)
    monkeypatch.setattr(predict, "BATCH_ROWS", 70)
    monkeypatch.setattr(labeller, "BATCH_VALUE_COUNT", 200)
    pd.testing.assert_frame_equal(
        parse_output(run_cli("predict", model, paused, "--probabilities")), whole
    )
    with pytest.raises(ValueError, match="use stream"):
        load_model(model).label(paused[:1])


def test_manual_example_runs(pump, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pump[:1000].to_csv("pump.csv", index=False)
    data = LabelledData.read("pump.csv", ReaderOptions(label="fault"))
    write_bytes(
        Path("pump.model"),
        archive.serialize_archive(data.train_model(FaultClassifier("Rolling-XGBoost"))),
    )
    page = (STORED_DIRECTORY.parents[1] / "book" / "diagnose.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```py\n")[1].split("```")[0], names)
    assert names["label"] == names["model"].label(names["readings"]).label.iloc[-1]


def test_format_1_model_streams():
    model = load_model(STORED_DIRECTORY / "Pooled-trees-1.model")
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["a", "b"])
    rows[60:] += 6
    stream = model.stream()
    assert [stream.update(row) for _, row in rows.iterrows()] == list(model.label(rows).label)


def test_pipe_labels_each_row_immediately(run_cli, model, new_rows):
    header, *lines = new_rows[:110].to_csv(index=False).splitlines(keepends=True)
    expected = run_cli("predict", model, new_rows[:110]).stdout.splitlines(keepends=True)
    command = [sys.executable, "-m", "cpscli", "predict", model, "-"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, bufsize=1) as process:
        process.stdin.write(header + lines[0])
        output_lines = [process.stdout.readline(), process.stdout.readline()]
        for line in lines[1:]:
            process.stdin.write(line)
            output_lines.append(process.stdout.readline())
    assert output_lines == expected and process.returncode == 0


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"Nearest-in-time"}))
def test_every_method_survives_saving(data, new_rows, method, tmp_path):
    train_mask = np.isin(np.arange(len(data.y)), range(40, 120))
    trained = data.train_model(
        FaultClassifier(method, effort="quick", progress=False), train_mask=train_mask
    )
    write_bytes(tmp_path / "model", archive.serialize_archive(trained))
    first, reloaded = (
        m.label(new_rows[:50], force=True) for m in (trained, load_model(tmp_path / "model"))
    )
    pd.testing.assert_frame_equal(reloaded, first)


class FileCreatingPickle:
    def __reduce__(self):
        return open, ("touched", "w")


def test_loading_runs_no_code(run_cli, pump):
    def write_archive(tree, version=1, **arrays):
        with zipfile.ZipFile("model", "w") as out:
            stored = {"format": version, "kind": "Labeller", "tree": tree}
            out.writestr("contents.json", json.dumps(stored))
            for name, array in arrays.items():
                with out.open(name, "w") as entry:
                    np.save(entry, array)

    Path("model").write_bytes(pickle.dumps(FileCreatingPickle()))
    run_cli("predict", "model", pump, error="is not a model")
    for tree in (
        ["name", "os.system"],
        ["name", "cpslib.faults.training.deepcopy"],
        ["object", "cpslib.study.settings.Settings", ["dict"]],
        ["array", "a"],
    ):
        state = ["dict", ["tuple", "names", tree]]
        write_archive(
            ["object", f"{Labeller.__module__}.Labeller", state], a=np.array([FileCreatingPickle()])
        )
        run_cli("predict", "model", pump, error="is not a model")
    assert not Path("touched").exists()
    write_archive(None, version=99)
    run_cli("predict", "model", pump, error="format 99: upgrade")
