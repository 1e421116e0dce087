"""A damaged model or state is refused as it is opened. It never crashes or hangs the process."""

import io
import json
import shutil
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cpscli.main import app
from cpslib import ConceptTracker, IKASLDetector
from cpslib.labeller import Labeller, load_model
from cpslib.serialization import archive

STORED_DIRECTORY = Path(__file__).parents[2] / "stored"
JSON_NAME = "contents.json"
ROWS = np.random.default_rng(0).normal(size=(1500, 2)) + 6 * (np.arange(1500) // 600 % 2)[:, None]
TABLE = pd.DataFrame(ROWS, pd.date_range("2026", periods=1500, freq="min"), ["a", "b"])
INVALID_VALUES = [None, -1, 0, 3, 10**9, 10**30, 0.5, "text", ["list"], ["dict"], ["same", 0]]
MUTATION_COUNT = 40


def read_entries(name):
    with zipfile.ZipFile(STORED_DIRECTORY / name) as source:
        return {entry: source.read(entry) for entry in source.namelist()}


def write_entries(entries, file, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file, "w", compression) as target:
        for name, content in entries.items():
            target.writestr(name, content)
    return file


def encode_array(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def list_attribute_pairs(tree):
    """Yield each ["tuple", name, value] of a JSON tree."""
    if isinstance(tree, list):
        if len(tree) == 3 and tree[0] == "tuple":
            yield tree
        for item in tree:
            yield from list_attribute_pairs(item)


def find_array_name(entries, attribute):
    pairs = list_attribute_pairs(json.loads(entries[JSON_NAME])["tree"])
    tree = next(value for _, name, value in pairs if name == attribute)
    return tree[1][1] if tree[0] == "trees" else tree[1]


def mutate_array(array, rng):
    array = np.atleast_1d(array).copy()
    operation = rng.integers(6)
    if operation == 0:
        return array[:-1]
    if operation == 1:
        return array[..., :-1]
    if operation == 2:
        return array[None]
    if operation == 3:
        return np.zeros(array.shape, rng.choice(["f4", "i8", "?"]))
    content = np.frombuffer(bytearray(array.tobytes()), np.uint8)
    if content.size:
        content[rng.integers(content.size, size=3)] = rng.choice([0, 1, 127, 255], size=3)
    return content.view(array.dtype).reshape(array.shape)


def mutate_entries(entries, rng):
    """Return a copy in which one array or one attribute is changed, and which one that is."""
    if rng.random() < 0.5:
        name = rng.choice([name for name in entries if name != JSON_NAME])
        array = mutate_array(np.load(io.BytesIO(entries[name])), rng)
        return entries | {name: encode_array(array)}, f"{name}: {array.shape} {array.dtype}"
    document = json.loads(entries[JSON_NAME])
    pairs = list(list_attribute_pairs(document["tree"]))
    pair = pairs[rng.integers(len(pairs))]
    pair[2] = INVALID_VALUES[rng.integers(len(INVALID_VALUES))]
    return entries | {JSON_NAME: json.dumps(document)}, f"{pair[1]} = {pair[2]}"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "Pooled-trees-2.model",
        "Rolling-XGBoost-2.model",
        "XGBoost-1.model",
        pytest.param("wLRCL-D-1.model", marks=pytest.mark.slow),
        "tracker-2.state",
        "ikasl-1.state",
    ],
)
def test_mutated_file_works_or_gives_an_error_message(tmp_path, name):
    entries = read_entries(name)
    file = tmp_path / name
    data = tmp_path / "data.csv"
    TABLE[1020:].to_csv(data, index_label="time")
    is_model = name.endswith(".model")
    arguments = ["predict", file, data] if is_model else ["drift", data, "--state", file]
    rng = np.random.default_rng(0)
    refusal_count = 0
    failures = []
    for _ in range(MUTATION_COUNT):
        mutated, description = mutate_entries(entries, rng)
        write_entries(mutated, file)
        result = CliRunner().invoke(app, list(map(str, arguments)))
        refusal_count += "is damaged" in result.stderr
        if not isinstance(result.exception, SystemExit | None):
            failures.append(f"{description}: {result.exception!r}")
    assert failures == []
    assert 0 < refusal_count < MUTATION_COUNT


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        (b"split_indices", 10**9, "feature must be from 0 to 33; got 1000000000"),
        (b"split_indices", -5, "feature must be from 0 to 33; got -5"),
        (b"left_children", 0, "do not form a tree"),
        (b"right_children", 10**6, "do not form a tree"),
    ],
)
def test_load_model_rejects_wrong_index_in_booster(tmp_path, field, value, message):
    entries = read_entries("Pooled-trees-2.model")
    name = find_array_name(entries, "booster")
    content = bytearray(np.load(io.BytesIO(entries[name])))
    start = content.index(field) + len(field) + len(b"[$l#L") + 8
    content[start : start + 4] = value.to_bytes(4, signed=True)
    entries[name] = encode_array(np.frombuffer(content, np.uint8))
    with pytest.raises(ValueError, match=f"is damaged.*{message}"):
        load_model(write_entries(entries, tmp_path / "model"))


def test_load_model_rejects_cycle_in_forest(tmp_path):
    entries = read_entries("Pooled-trees-2.model")
    name = find_array_name(entries, "children")
    entries[name] = encode_array(np.zeros_like(np.load(io.BytesIO(entries[name]))))
    with pytest.raises(ValueError, match="do not form trees"):
        load_model(write_entries(entries, tmp_path / "model"))


def test_load_model_rejects_array_header_larger_than_entry(tmp_path):
    entries = read_entries("Pooled-trees-2.model")
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(stream, header)
    entries[find_array_name(entries, "children")] = stream.getvalue()
    with pytest.raises(ValueError, match=r"too short for the shape \(1000000000000,\)"):
        load_model(write_entries(entries, tmp_path / "model"))


def test_load_model_rejects_oversized_network_settings(tmp_path):
    entries = read_entries("wLRCL-D-1.model")
    document = json.loads(entries[JSON_NAME])
    for pair in list_attribute_pairs(document["tree"]):
        if pair[1] == "outer":
            pair[2] = ["tuple", 10**6, 10**6]
    entries[JSON_NAME] = json.dumps(document)
    with pytest.raises(ValueError, match="settings need weights"):
        load_model(write_entries(entries, tmp_path / "model"))


def test_load_model_rejects_unbounded_compression(tmp_path):
    file = write_entries(read_entries("XGBoost-1.model"), tmp_path / "model", zipfile.ZIP_BZIP2)
    with pytest.raises(ValueError, match="another method than deflate"):
        load_model(file)


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_JSON_BYTES"])
def test_size_limits_apply_to_loading_and_saving(tmp_path, monkeypatch, limit):
    file = Path(shutil.copy(STORED_DIRECTORY / "XGBoost-1.model", tmp_path))
    model = load_model(file)
    monkeypatch.setattr(archive, limit, 100)
    with pytest.raises(ValueError, match="may unpack to"):
        archive.load_archive(Labeller, file)
    with pytest.raises(ValueError, match="may unpack to"):
        archive.serialize_archive(model)


@pytest.mark.parametrize(
    "create_detector",
    [ConceptTracker, IKASLDetector, partial(IKASLDetector, "auto")],
    ids=["tracker", "ikasl", "ikasl-auto"],
)
def test_valid_detector_loads_at_any_point_of_stream(tmp_path, create_detector):
    rows = np.vstack([ROWS, ROWS[:500] + np.linspace(0, 10, 500)[:, None]])
    rows[100:300, 1] = np.nan
    detector = create_detector()
    file = tmp_path / "detector"
    for batch in np.array_split(rows, 53):
        file.write_bytes(archive.serialize_archive(detector))
        detector = archive.load_archive(type(detector), file)
        detector.update_many(batch)
    assert detector.events
    assert detector.events == create_detector().update_many(rows)
