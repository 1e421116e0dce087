"""Measure the processor time of calls side by side, and of commands in processes of their own."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypedDict

import psutil
from threadpoolctl import threadpool_limits

from cpsstudy.processes import build_python_command

MIN_TIMED_SECONDS = 0.05  # a short call is repeated until it has taken this long
POLL_INTERVAL = 0.005  # seconds
CLI_ENTRY_CODE = "from cpscli.main import main; main()"

Jobs = dict[Any, Callable[[], object]]


def time_calls(jobs: Jobs, rounds: int = 5) -> dict[Any, float]:
    """Return each job's minimum processor time on one thread, in seconds.

    The jobs alternate for `rounds` rounds, so that a change in the machine's load affects all.
    """
    min_seconds = dict.fromkeys(jobs, float("inf"))
    with threadpool_limits(1):
        for _ in range(rounds):
            for name, job in jobs.items():
                start = time.process_time()
                call_count = 0
                while (elapsed := time.process_time() - start) < MIN_TIMED_SECONDS:
                    job()
                    call_count += 1
                min_seconds[name] = min(min_seconds[name], elapsed / call_count)
    return min_seconds


class ResourceUsage(TypedDict):
    """What one run of a command used."""

    clock: float  # wall time in seconds
    processor: float  # processor time in seconds, over all threads
    megabytes: float  # peak resident memory


@dataclass(frozen=True)
class TimedCommand:
    """Python `code` and its arguments, run on one thread and without any `CPSLIB_*` setting."""

    code: str
    arguments: tuple[str, ...] = ()
    stdin: Path | str = os.devnull
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, directory: Path) -> ResourceUsage:
        """Run the command in `directory`, which also holds its cache."""
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("CPSLIB_")
        }
        environment |= {"OMP_NUM_THREADS": "1", "CPSLIB_JOBS": "1"}
        environment |= {"CPSLIB_CACHE": str(directory / "cache"), **self.environment}
        with open(self.stdin, "rb") as stdin, TemporaryFile() as stderr:
            start = time.perf_counter()
            child = subprocess.Popen(
                [*build_python_command(self.code), *self.arguments],
                cwd=directory,
                env=environment,
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
            )
            try:
                processor_seconds, peak_bytes = _poll_usage(child)
            finally:
                child.terminate()
                child.wait()
            wall_seconds = time.perf_counter() - start
            if child.returncode:
                stderr.seek(0)
                lines = stderr.read().decode(errors="replace").splitlines() or ["no message"]
                name = " ".join(self.arguments) or self.code
                raise ChildProcessError(f"The timed command `{name}` failed: {lines[-1]}")
        return ResourceUsage(
            clock=round(wall_seconds, 3),
            processor=round(processor_seconds, 2),
            megabytes=peak_bytes // 10**6,
        )


def time_commands(
    commands: Mapping[str, TimedCommand], directory: Path, rounds: int = 3
) -> dict[str, ResourceUsage]:
    """Alternate the commands for `rounds` rounds, and return the fastest run of each."""
    runs: dict[str, list[ResourceUsage]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(command.run(directory))
    return {name: min(runs[name], key=lambda usage: usage["processor"]) for name in commands}


def _poll_usage(child: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Poll a process until it ends. Not every system reports its time and peak afterwards."""
    process = psutil.Process(child.pid)
    processor_seconds = 0.0
    peak_bytes = 0
    with suppress(AttributeError, psutil.Error):  # macOS cannot limit a process to two cores
        process.cpu_affinity(process.cpu_affinity()[:2])
    while True:
        with suppress(psutil.Error):
            processor_seconds = sum(process.cpu_times()[:4])
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        if child.poll() is not None:
            return processor_seconds, peak_bytes
        time.sleep(POLL_INTERVAL)
