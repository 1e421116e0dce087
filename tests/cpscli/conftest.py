import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cpscli.main import app
from cpslib.datasets.simulated_pump import simulate_pump


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    """Run a command in an empty directory. A DataFrame argument is written to data.csv.

    With `error`, the command must fail with one line that contains it, and print nothing else.
    """
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, error=None):
        command_line = []
        for argument in arguments:
            if isinstance(argument, pd.DataFrame):
                argument.to_csv("data.csv", index=False)
                argument = "data.csv"
            command_line.append(str(argument))
        result = CliRunner().invoke(app, command_line, catch_exceptions=False)
        assert result.exit_code == (1 if error else 0), result.stderr
        if error:
            assert error in result.stderr
            assert result.stderr.count("\n") == 1
            assert not result.stdout
        return result

    return run_command


@pytest.fixture
def find_events(run_cli):
    """Run `cpslib drift`, and return its output as a DataFrame."""
    return lambda *arguments: pd.read_csv(io.StringIO(run_cli("drift", *arguments).stdout))


@pytest.fixture(scope="session")
def pump():
    return simulate_pump()


@pytest.fixture
def make_log():
    """Make a table with one row a minute and unit noise. Flow rises from 40 to 48 at `step_row`."""

    def make_table(row_count, step_row=None, seed=0, start="2026-01-13"):
        noise = np.random.default_rng(seed).normal(size=(row_count, 2))
        frame = pd.DataFrame(noise + [40, 55], columns=["flow", "temp"]).round(2)
        frame.insert(0, "time", pd.date_range(start, periods=row_count, freq="min"))
        return frame.assign(flow=frame.flow + 8 * (frame.index >= (step_row or row_count)))

    return make_table
