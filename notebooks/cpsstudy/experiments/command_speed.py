"""The time and memory of the commands and of the first calls, each in a new process."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from llvmlite.binding import get_host_cpu_name

from cpslib.datasets import household
from cpslib.datasets.download import DataSource
from cpsstudy.records import Experiment, Result
from cpsstudy.timing import CLI_ENTRY_CODE, TimedCommand, time_calls, time_commands

HOUSEHOLD_ROWS = 2_075_259
HOUSEHOLD_SOURCE = replace(
    household.SOURCE, missing_hint="To work without it, use -p household=false."
)
FIRST_BATCH_CODE = (
    "import numpy as np, cpslib; rows = np.random.default_rng(0).normal(size=(3000, 4)); "
    "rows[1000:2000] += 3; cpslib.{}().update_many(rows)"
)


def _build_cli_command(arguments: str) -> TimedCommand:
    return TimedCommand(CLI_ENTRY_CODE, tuple(arguments.split()))


def _use_empty_jit_cache(command: TimedCommand, directory: Path) -> TimedCommand:
    """Give the command an empty numba cache in `directory`, as after installing."""
    return replace(command, environment={"NUMBA_CACHE_DIR": str(directory / "numba")})


@contextmanager
def _create_scratch_directory() -> Iterator[Path]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        yield Path(directory)


@dataclass(frozen=True)
class StartUp(Experiment):
    """Imports, and each detector's first batch with and without compiled code on disk."""

    recipe = 2

    def data(self) -> str:
        return "simulated rows"

    def seconds(self) -> float:
        return 35.0

    def compute(self) -> Result:
        commands = {"python": TimedCommand("pass"), "cpslib --help": _build_cli_command("--help")}
        commands["import cpslib"] = TimedCommand("import cpslib")
        for name in ("ConceptTracker", "FaultClassifier"):
            commands[f"import {name}"] = TimedCommand(f"from cpslib import {name}")
        with _create_scratch_directory() as directory:
            timings = {}
            for name in ("ConceptTracker", "IKASLDetector"):
                command = _use_empty_jit_cache(
                    TimedCommand(FIRST_BATCH_CODE.format(name)), directory
                )
                timings[f"{name} cold"] = command.run(directory)
                commands[f"{name} warm"] = command
            timings |= time_commands(commands, directory)
        return {"timings": timings | {"chip": get_host_cpu_name()}}


@dataclass(frozen=True)
class DriftCommand(Experiment):
    """`cpslib drift` beside `pandas.read_csv`, on the household file's first rows or an example."""

    recipe = 2

    rows: int = HOUSEHOLD_ROWS
    household: bool = True

    def sources(self) -> list[DataSource]:
        return [HOUSEHOLD_SOURCE] if self.household else []

    def data(self) -> str:
        return "UCI household power consumption" if self.household else "simulated pump"

    def seconds(self) -> float:
        return 12 + 1e-5 * self.rows

    def compute(self) -> Result:
        options = {"sep": ";", "na_values": "?"} if self.household else {}
        with _create_scratch_directory() as directory:
            file = self._write_input(directory)
            read_code = f"import pandas; pandas.read_csv({file.name!r}, **{options})"
            commands = {
                "pandas": TimedCommand(read_code),
                "drift": _build_cli_command(f"drift {file.name}"),
            }
            timings = time_commands(commands, directory)
            timings["standard input"] = replace(_build_cli_command("drift -"), stdin=file).run(
                directory
            )
            call_timings = time_calls({"read_csv": partial(pd.read_csv, file, **options)}, rounds=3)
        return {"timings": timings | call_timings}

    def _write_input(self, directory: Path) -> Path:
        if not self.household:
            _build_cli_command(f"example pump.csv --rows {self.rows}").run(directory)
            return directory / "pump.csv"
        with (
            zipfile.ZipFile(HOUSEHOLD_SOURCE.fetch_file()) as archive,
            archive.open(household.MEMBER) as member,
        ):
            (directory / household.MEMBER).write_bytes(b"".join(islice(member, 1 + self.rows)))
        return directory / household.MEMBER


@dataclass(frozen=True)
class DiagnoseCommand(Experiment):
    """`cpslib diagnose --save` on one example file, and `cpslib predict` on another."""

    recipe = 2

    rows: int
    later_rows: int

    def data(self) -> str:
        return "simulated pump"

    def seconds(self) -> float:
        return 15 + 3e-4 * self.rows + 5e-5 * self.later_rows

    def compute(self) -> Result:
        with _create_scratch_directory() as directory:
            _build_cli_command(f"example past.csv --rows {self.rows} --seed 71").run(directory)
            _build_cli_command(f"example later.csv --rows {self.later_rows} --seed 72").run(
                directory
            )
            commands = {
                "diagnose": _build_cli_command(
                    "diagnose past.csv --label fault --save model --jobs 1"
                ),
                "predict": _build_cli_command("predict model later.csv"),
                "standard input": replace(
                    _build_cli_command("predict model -"), stdin=directory / "later.csv"
                ),
            }
            return {"timings": time_commands(commands, directory, rounds=1)}
