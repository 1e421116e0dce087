"""The README's rerun, as printed: offline, and from nothing."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from cpscli.book.notebooks import parse_overrides
from cpsstudy.imbalance import grid, plans
from cpsstudy.imbalance.fault_data import FaultData

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
def test_readme_rerun_doubles_dummy_score_and_names_longer_window(tmp_path, monkeypatch, capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    arguments = shlex.split(re.search(r"^cpslib (build .*plant=simulated.*)$", readme, re.M)[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CPSLIB_JOBS")
    process = subprocess.run(
        [sys.executable, "-m", "cpscli", *arguments], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr

    overrides = parse_overrides([argument for argument in arguments if "=" in argument])
    lengths = overrides["window_lengths"]
    config = plans.GridConfig(FaultData("simulated"), lengths, 2, overrides["effort"], [0])
    runs = grid.run_grid(
        config.plan([*plans.LENGTH_COMPARISON_METHODS, "XGBoost"], "weeks", every_length=True)
    )
    assert "missing" not in capsys.readouterr().err  # they are the command's own runs
    assert (runs.macro_f1 >= 2 * runs.dummy_f1).all()

    (page,) = tmp_path.glob("_build/rerun/html/**/window_length.html")
    assert f"For wLRCL-D, length {max(lengths)} wins." in page.read_text(encoding="utf-8")
