"""Real builds, interrupted during a grid of runs, or short of disk space."""

import os
import signal
import time

import psutil
import pytest

from cpsstudy.processes import is_process_alive

pytestmark = pytest.mark.slow
pytest.importorskip("resource", reason="needs POSIX signals and limits")

EXPERIMENT = """
import os, time
from dataclasses import dataclass
from pathlib import Path

from cpsstudy.records import Experiment

@dataclass(frozen=True)
class BlockingRun(Experiment):
    number: int

    def compute(self):
        Path(f"started-{self.number}-{os.getpid()}").touch()
        deadline = time.monotonic() + 300
        while self.number and Path("blocker").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        return {"text": "x" * 100_000}
"""
NOTEBOOK = """\
# %% [markdown]
# # A grid

# %%
from cpsstudy.experiments.blocking_run import BlockingRun
from cpsstudy.runner import obtain

obtain([BlockingRun(number) for number in range(3)]);
"""


@pytest.fixture
def grid(study, package, tmp_path, monkeypatch):
    """A study of one grid. Its first run finishes, and the others wait while `blocker` exists."""
    (package / "cpsstudy/experiments/blocking_run.py").write_text(EXPERIMENT)
    (study / "notebooks/one.py").write_text(NOTEBOOK)
    (study / "notebooks/blocker").touch()
    (study / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters: [file: notebooks/one, file: book/references]"
    )
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    return study / "notebooks"


def start_blocked_build(command, grid, tmp_path):
    build = command("build", "--jobs", "2")
    build.wait_until(lambda: len([*grid.glob("started-*"), *tmp_path.glob("cache/**/*.json")]) == 4)
    return build, psutil.Process(build.pid).children(recursive=True)


def wait_for_survivors(processes):
    deadline = time.monotonic() + 60
    while (
        any(is_process_alive(process.pid) for process in processes) and time.monotonic() < deadline
    ):
        time.sleep(0.1)
    return [process for process in processes if is_process_alive(process.pid)]


@pytest.mark.parametrize(
    ("target", "signal_number", "status", "message"),
    [
        ("build", signal.SIGINT, 130, "Interrupted"),
        ("build", signal.SIGKILL, -signal.SIGKILL, ""),
        ("kernel", signal.SIGKILL, 1, "kernel was killed"),
        ("worker", signal.SIGKILL, 1, "worker was killed"),
    ],
)
def test_stopped_build_keeps_book_and_leaves_no_process(
    command, grid, last_book, tmp_path, target, signal_number, status, message
):
    build, descendants = start_blocked_build(command, grid, tmp_path)
    worker = psutil.Process(int(next(grid.glob("started-1-*")).name.split("-")[-1]))
    os.kill(
        {"build": build.pid, "kernel": worker.ppid(), "worker": worker.pid}[target], signal_number
    )
    assert wait_for_survivors(descendants) == []
    assert message in build.wait_for_exit(status)
    assert last_book()
    assert list(tmp_path.rglob("*.tmp")) == []


def test_concurrent_build_is_refused_and_killed_build_resumes(
    study, command, grid, last_book, tmp_path
):
    build, descendants = start_blocked_build(command, grid, tmp_path)
    assert "Another build of" in command("build").wait_for_exit(1)
    # joblib's resource tracker is spared: it frees the semaphores, which a reboot would do.
    processes_to_kill = [build]
    processes_to_kill += [
        process for process in descendants if "resource_tracker" not in str(process.cmdline())
    ]
    for signal_number in (signal.SIGSTOP, signal.SIGKILL):  # so that none has time to clean up
        for process in reversed(processes_to_kill):
            process.send_signal(signal_number)
    assert wait_for_survivors(descendants) == []
    assert last_book()
    assert list(tmp_path.rglob("*.tmp"))

    (grid / "blocker").unlink()
    assert "2 runs are missing" in command("build").wait_for_exit()
    assert "A grid" in (study / "_build/html/notebooks/one.html").read_text("utf-8")
    assert list(tmp_path.rglob("*.tmp")) == os.listdir(tmp_path / "temporary") == []


def test_build_restores_backup_left_by_killed_build(study, command, last_book):
    (study / "_build/html").rename(study / "_build/.html.cpslib-old")
    (study / "notebooks/one.py").write_text("# %%\n1 / 0")
    command("build").wait_for_exit(1)
    assert last_book()


def test_build_reports_full_disk(command, grid, last_book, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a file that is cut short
    (grid / "blocker").unlink()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (90_000, 90_000))"
    assert "File too large" in command("build", before=limit).wait_for_exit(1)
    assert last_book()
    assert [*tmp_path.rglob("*.tmp"), *tmp_path.glob("cache/**/*.json")] == []
