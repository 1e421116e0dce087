"""What users stored with a released format must keep opening, and give what it gave then.

outputs-N*.json.gz hold what the release of format N computed from its files. Never remake them.
"""

import gzip
import io
import json
import pickle
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cpscli.main import app
from cpsstudy.experiments.plant_facts import PlantOneShares
from cpsstudy.records import Record
from cpsstudy.runner import obtain

STORED_DIRECTORY = Path(__file__).parent
EXPECTED = {
    name: output
    for file in sorted(STORED_DIRECTORY.glob("outputs-*.json.gz"))
    for name, output in json.loads(gzip.decompress(file.read_bytes())).items()
}
CLASSIFIERS = ["Pooled-trees-1", "wLRCL-D-1", "XGBoost-1", "Pooled-trees-2"]
OTHER_METHODS = [
    "Always-normal",
    "CNN-D",
    "DeepConvLSTM-D",
    "Easy-SMT",
    "LRCL-O",
    "LRCL-focal",
    "LRCL-logit",
    "LogisticRegression",
    "Rolling-XGBoost",
    "aLRCL",
    "wLRCL-shared",
]

# The detectors, states and loops were stored after row 1,019 of this stream.
STORED_ROW_COUNT = 1020
WINDOW = 50
IS_HOT = np.arange(2400) // 600 % 2 == 1
ROWS = np.random.default_rng(0).normal(size=(2400, 2)) + 6 * IS_HOT[:, None]
TABLE = pd.DataFrame(ROWS, pd.date_range("2026", periods=2400, freq="min"), ["a", "b"])
DRIFT_COMMAND = ["drift", "data.csv", "--state", "stored"]


def load_pickle(name):
    """Return a stored object, and the output that its release computed from it."""
    file = STORED_DIRECTORY / f"{name}.pickle.gz"
    return pickle.loads(gzip.decompress(file.read_bytes())), EXPECTED[file.name]


def run_command(directory, stored_name, arguments, table=TABLE):
    """Return a command's output for a stored file, and the output of that file's release."""
    table.to_csv(directory / "data.csv", index_label="time")
    shutil.copy(STORED_DIRECTORY / stored_name, directory / "stored")
    paths = {name: str(directory / name) for name in ("data.csv", "stored")}
    result = CliRunner().invoke(app, [paths.get(argument, argument) for argument in arguments])
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout)), pd.DataFrame(EXPECTED[stored_name])


def assert_same_events(events, expected_events):
    for event, expected in zip(events, expected_events, strict=True):
        for name in ("detected_at", "onset", "kind", "concept"):
            assert getattr(event, name) == expected[name]
        assert event.distance == pytest.approx(expected["distance"])
        assert event.features == pytest.approx(dict(expected["features"]))


def assert_same_concepts(actual, expected):
    """A later tracker may detect a change sooner, but it is the same change."""
    pd.testing.assert_frame_equal(actual[["kind", "concept"]], expected[["kind", "concept"]])
    assert ((expected.onset <= actual.time) & (actual.time <= expected.time)).all()


@pytest.mark.parametrize(
    ("name", "X"),
    list(
        {
            **dict.fromkeys([*CLASSIFIERS, "wLRCL-D-2"], ROWS),
            **{f"{method}-2": ROWS[1100:1300] for method in OTHER_METHODS},
            "Pooled-trees-components-2": ROWS[:200].reshape(100, 4),
            "Pooled-trees-groups-2": ROWS[:200],
        }.items()
    ),
    ids=lambda value: value if isinstance(value, str) else "rows",
)
def test_pickled_classifier_keeps_predictions(name, X):
    model, expected = load_pickle(name)
    assert model.predict(X).tolist() == expected["labels"]
    np.testing.assert_allclose(model.predict_proba(X), expected["probabilities"], atol=1e-5)
    if "familiar" in expected:
        assert model.familiar(X).tolist() == expected["familiar"]


def test_pickled_stream_keeps_predictions():
    stream, expected = load_pickle("Stream-2")
    assert stream.update(ROWS[1100:1300]).labels.tolist() == expected["labels"]


def test_pickled_label_stream_keeps_predictions():
    stream, expected = load_pickle("LabelStream-2")
    assert stream.update_many(TABLE[1100:1300]).label.tolist() == expected["labels"]


@pytest.mark.parametrize("name", [*CLASSIFIERS, "Rolling-XGBoost-2"])
def test_saved_model_keeps_predictions(tmp_path, name):
    arguments = ["predict", "stored", "data.csv", "--probabilities"]
    actual, expected = run_command(tmp_path, f"{name}.model", arguments)
    pd.testing.assert_frame_equal(actual.iloc[:, : expected.shape[1]], expected, atol=2e-4)


def test_saved_state_has_newer_format_than_earlier_releases(tmp_path):
    run_command(tmp_path, "tracker-2.state", DRIFT_COMMAND)
    old_format, new_format = (
        json.loads(zipfile.Path(file, "contents.json").read_bytes())["format"]
        for file in (STORED_DIRECTORY / "tracker-2.state", tmp_path / "stored")
    )
    assert new_format > old_format


@pytest.mark.parametrize("version", [1, 2])
def test_pickled_ikasl_resumes_with_same_events(version):
    detector, expected = load_pickle(f"IKASLDetector-{version}")
    assert detector.rows_seen == STORED_ROW_COUNT
    detector.update_many(ROWS[STORED_ROW_COUNT:])
    assert_same_events(detector.events, expected["events"])


def test_saved_ikasl_state_resumes_with_same_events(tmp_path):
    actual, expected = run_command(tmp_path, "ikasl-1.state", DRIFT_COMMAND)
    pd.testing.assert_frame_equal(actual.iloc[:, : expected.shape[1]], expected)


@pytest.mark.parametrize("version", [1, 2])
def test_pickled_tracker_keeps_events_and_concepts(version):
    """A later tracker may find the changes still to come sooner, but they are the same changes."""
    detector, expected = load_pickle(f"ConceptTracker-{version}")
    assert detector.rows_seen == STORED_ROW_COUNT
    detector.update_many(ROWS[STORED_ROW_COUNT:])
    assert_same_events(detector.events[:1], expected["events"][:1])
    for event, old_event in zip(detector.events, expected["events"], strict=True):
        assert (event.kind, event.concept) == (old_event["kind"], old_event["concept"])
        assert abs(event.onset - old_event["onset"]) <= WINDOW
        assert old_event["onset"] <= event.detected_at <= old_event["detected_at"]


@pytest.mark.parametrize("name", ["tracker-1.state", "tracker-2.state"])
def test_saved_tracker_state_keeps_concepts(tmp_path, name):
    assert_same_concepts(*run_command(tmp_path, name, DRIFT_COMMAND))


def test_saved_seasonal_state_keeps_concepts(tmp_path):
    daily_cycle = 10 * np.sin(np.arange(2400) * 2 * np.pi / 96)
    table = TABLE.set_axis(pd.date_range("2026", periods=2400, freq="15min"))
    table["c"] = np.random.default_rng(1).normal(size=2400) + daily_cycle
    assert_same_concepts(*run_command(tmp_path, "seasonal-2.state", DRIFT_COMMAND, table))


def test_pickled_loop_recalls_its_models():
    loop, expected = load_pickle("ClosedLoop-1")
    labels = loop.predict(ROWS[STORED_ROW_COUNT:])
    is_switching = np.zeros(len(ROWS), bool)  # between a recall's row now and its stored row
    for action, old_action in zip(loop.actions, expected["actions"], strict=True):
        assert (action.kind, action.concept) == (old_action["kind"], old_action["concept"])
        assert action.row == old_action["row"] or STORED_ROW_COUNT < action.row < old_action["row"]
        is_switching[action.row : old_action["row"]] = True
    assert (labels == expected["labels"])[~is_switching[STORED_ROW_COUNT:]].all()


def test_pickled_loop_completes_pending_training():
    loop, expected = load_pickle("ClosedLoop-2")
    labels = (ROWS[:, 0] > ROWS[:, 1]).astype(int) ^ IS_HOT
    loop.predict(ROWS[STORED_ROW_COUNT:1180])
    loop.learn(labels[1000:1180])
    assert [asdict(action) for action in loop.actions] == expected["actions"]
    assert loop.estimated_loss == pytest.approx(expected["loss"])
    assert loop.predict(ROWS[1180:1200]).tolist() == expected["labels"]


@pytest.mark.parametrize(
    "file", sorted(STORED_DIRECTORY.glob("records/*/*.json")), ids=lambda file: file.parent.name
)
def test_record_loads_whole_without_its_experiment(file):
    stored = json.loads(file.read_bytes())
    record = Record.load(file)
    assert stored.pop("format") == 1
    assert json.dumps({name: getattr(record, name) for name in stored}) == json.dumps(stored)


def test_record_under_old_file_name_is_found(study):
    results_directory = study / "notebooks" / "results"
    shutil.copytree(STORED_DIRECTORY / "records", results_directory, dirs_exist_ok=True)
    (record,) = obtain([PlantOneShares()])
    assert record.origin == "recorded"
    assert sum(record.result["steps"]) == 113_202
