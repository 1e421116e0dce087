import shutil
import time
from types import SimpleNamespace

import pytest
import torch

from cpsstudy.timing import TimedCommand, time_calls


def test_time_calls_alternates_jobs_on_one_thread():
    calls = []

    def record_call(name):
        if calls[-1:] != [(name, 1)]:
            calls.append((name, torch.get_num_threads()))

    thread_count = torch.get_num_threads()
    assert set(
        time_calls({"a": lambda: record_call("a"), "b": lambda: record_call("b")}, rounds=2)
    ) == {"a", "b"}
    assert calls[:4] == [("a", 1), ("b", 1)] * 2
    assert torch.get_num_threads() == thread_count


def test_timed_command_gets_stdin_and_no_build_options(tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_RECOMPUTE", "2030")
    (tmp_path / "in").write_text("hello")
    code = (
        "import os, sys; names = sorted(name for name in os.environ if 'CPSLIB' in name); "
        "print(input(), sys.argv[1], *names, os.environ['CPSLIB_CACHE'], file=open('out', 'w'))"
    )
    TimedCommand(code, ("a b",), stdin=tmp_path / "in").run(tmp_path)
    expected = f"hello a b CPSLIB_CACHE CPSLIB_JOBS {tmp_path / 'cache'}\n"
    assert (tmp_path / "out").read_text() == expected


def test_timed_command_reports_peak_memory(tmp_path, monkeypatch):
    """The command keeps each size until it has been polled."""
    code = """
import os, time
for size in (200_000_000, 0):
    buffer = b"x" * size
    os.mkdir("waiting")
    deadline = time.monotonic() + 60
    while os.path.exists("waiting"):
        assert time.monotonic() < deadline
        time.sleep(0.005)
"""

    def sleep_and_release(seconds):
        if (tmp_path / "waiting/seen").exists():
            shutil.rmtree(tmp_path / "waiting")
        elif (tmp_path / "waiting").exists():
            (tmp_path / "waiting/seen").touch()
        time.sleep(seconds)

    clock = SimpleNamespace(sleep=sleep_and_release, perf_counter=time.perf_counter)
    monkeypatch.setattr("cpsstudy.timing.time", clock)
    assert 200 < TimedCommand(f"exec({code!r})").run(tmp_path)["megabytes"] < 260


def test_timed_command_raises_on_failure(tmp_path):
    with pytest.raises(ChildProcessError, match="no such file"):
        TimedCommand("raise SystemExit('no such file')").run(tmp_path)
