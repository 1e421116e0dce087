import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cpscli.book.notebooks import list_notebooks
from cpscli.main import app
from cpslib.datasets.download import DataError
from cpslib.datasets.simulated_plant import simulate_plant
from cpsstudy.experiments.plant_facts import SplitMap
from cpsstudy.fingerprint import TraceCache
from cpsstudy.records import Record, get_timestamp
from cpsstudy.runner import obtain

ROOT = Path(__file__).parents[2]
SMALL_RUN = SplitMap("simulated", effort="quick")


def run_verify(*arguments):
    result = CliRunner().invoke(app, ["verify", *arguments])
    return result.exit_code, result.stdout.splitlines()[-1]


@pytest.fixture
def record_file(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CPSLIB_RECORD", "1")
        obtain([SMALL_RUN])
    return study / "notebooks/results" / SMALL_RUN.record_name


def test_obtain_caches_new_result_outside_study(study):
    first, second = obtain([SMALL_RUN]) + obtain([SMALL_RUN])
    assert (first.origin, second.origin) == ("computed now", "cached")
    assert first.result == second.result
    assert list((study / "notebooks/results").iterdir()) == []


def test_recompute_and_new_recipe_ignore_record_and_keep_it(record_file, monkeypatch):
    before = record_file.read_bytes()
    assert obtain([SMALL_RUN])[0].origin == "recorded"
    with monkeypatch.context() as patch:
        patch.setattr(SplitMap, "recipe", 99)
        assert obtain([SMALL_RUN])[0].origin == "computed now"
    monkeypatch.setenv("CPSLIB_RECOMPUTE", start := get_timestamp())
    assert obtain([SMALL_RUN])[0].finished > start
    assert record_file.read_bytes() == before


def test_obtain_recomputes_for_other_data(study, write_plant, monkeypatch):
    write_plant(simulate_plant(900), 107)
    with monkeypatch.context() as patch:
        patch.setenv("CPSLIB_RECORD", "1")
        obtain([SplitMap(107)])
    write_plant(simulate_plant(1000), 107)
    assert obtain([SplitMap(107)])[0].result["rows"] == 1000
    monkeypatch.delenv("CPSLIB_DATA")
    assert obtain([SplitMap(107)])[0].result["rows"] == 900  # a record needs no data


def test_obtain_rejects_wrong_data_file_despite_record(write_plant):
    write_plant(simulate_plant(900), 31)
    with pytest.raises(DataError, match="plant_31a.csv is truncated or the wrong file"):
        obtain([SplitMap(31)])


def test_obtain_resumes_interrupted_grid(study, monkeypatch, capsys):
    runs = [replace(SMALL_RUN, step=step) for step in (2, 3, 4)]
    compute = SplitMap.compute

    def interrupt_last_run(self):
        if self.step == 4:
            raise KeyboardInterrupt
        return compute(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SplitMap, "compute", interrupt_last_run)
        obtain(runs)
    assert "3 runs are missing: about" in capsys.readouterr().err
    assert [record.origin for record in obtain(runs)] == ["cached", "cached", "computed now"]


@pytest.mark.slow
def test_joblib_and_dask_give_same_results(study, monkeypatch):
    distributed = pytest.importorskip("distributed")
    runs = [replace(SMALL_RUN, step=step) for step in (2, 3)]
    monkeypatch.setenv("CPSLIB_JOBS", "2")
    local_results = [record.result for record in obtain(runs)]
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        monkeypatch.setenv("CPSLIB_SCHEDULER", cluster.scheduler_address)
        monkeypatch.setenv("CPSLIB_RECOMPUTE", get_timestamp())
        monkeypatch.setattr(SplitMap, "compute", None)  # so only the cluster's worker can run it
        assert [record.result for record in obtain(runs)] == local_results


def test_verify_accepts_correct_record(record_file):
    assert run_verify() == (0, "1 verified, 0 differ")


@pytest.mark.parametrize(
    "alter",
    [
        lambda stored: stored["result"].update(rows=1),
        lambda stored: stored["result"]["near"].pop(),
        lambda stored: stored["config"].update(step=3),
        lambda stored: stored["checksums"].update(other="data"),
        lambda stored: stored.pop("result"),
    ],
)
def test_verify_detects_altered_record(record_file, alter):
    stored = json.loads(record_file.read_text())
    alter(stored)
    record_file.write_text(json.dumps(stored))
    assert run_verify() == (1, "0 verified, 1 differ")


def test_verify_fails_without_records(record_file):
    assert run_verify("--minutes", "0") == (1, "0 verified, 0 differ")


def test_record_load_rejects_newer_format(record_file):
    record_file.write_text(record_file.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(ValueError, match="format 3: upgrade cpslib"):
        Record.load(record_file, "recorded")


@pytest.mark.parametrize(
    "damage", [lambda text: text[:200], lambda text: "[]", lambda text: text.replace("quick", "x")]
)
def test_obtain_recomputes_damaged_cached_result(study, tmp_path, damage):
    (first,) = obtain([SMALL_RUN])
    (file,) = (tmp_path / "cache").rglob("*.json")
    file.write_text(damage(file.read_text()))
    second, third = obtain([SMALL_RUN]) + obtain([SMALL_RUN])
    assert (second.origin, third.origin) == ("computed now", "cached")
    assert third.result == first.result


def test_obtain_reports_damaged_record_until_recomputed(record_file, monkeypatch):
    record_file.write_bytes(b"\xff\0")
    with pytest.raises(ValueError, match=f"{record_file.name} cannot be read.*Restore it"):
        obtain([SMALL_RUN])
    assert record_file.read_bytes() == b"\xff\0"
    monkeypatch.setenv("CPSLIB_RECOMPUTE", get_timestamp())
    monkeypatch.setenv("CPSLIB_RECORD", "1")
    obtain([SMALL_RUN])
    assert Record.load(record_file, "recorded").experiment == SMALL_RUN


def test_committed_records_are_current_used_and_small():
    results = ROOT / "notebooks/results"
    files = {file.relative_to(results).as_posix(): file for file in results.glob("*/*.json")}
    list_paths = [results / "used_by" / f"{notebook.name}.txt" for notebook in list_notebooks(ROOT)]
    used_names = {
        name for file in list_paths if file.is_file() for name in file.read_text().split()
    }
    assert files.keys() == used_names
    traces = TraceCache()
    for name, record in zip(files, map(Record.load, files.values()), strict=True):
        assert record.experiment, name
        assert record.code == traces.get_trace(record.experiment).fingerprint, (
            f"{name}: its code has been edited"
        )
    assert sum(file.stat().st_size for file in files.values()) < 10_000_000
