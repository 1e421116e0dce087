"""No output destroys a file, and no copy of the user's table is left behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from shutil import copy

import pytest

from cpscli.io.output import REPORT_START, validate_output_paths

STORED_DIRECTORY = Path(__file__).parents[2] / "stored"


@pytest.mark.parametrize("option", ["report", "save", "state"])
def test_output_replaces_only_its_own_kind(tmp_path, pump, option):
    pump[:9].to_csv(tmp_path / "data.html")
    pump[:9].to_csv(tmp_path / "data.zip")
    (tmp_path / "page.html").write_text("<!doctype html>\n<p>My own notes</p>")
    (tmp_path / "report").write_bytes(f"{REPORT_START}<title>".encode())
    copy(STORED_DIRECTORY / "XGBoost-1.model", tmp_path / "save")
    copy(STORED_DIRECTORY / "tracker-1.state", tmp_path / "state")
    (tmp_path / "empty").touch()
    for file in tmp_path.iterdir():
        if file.name in (option, "empty"):
            validate_output_paths([Path("input.csv")], **{option: file})
        else:
            with pytest.raises(ValueError, match="would overwrite a file that is not a"):
                validate_output_paths([Path("input.csv")], **{option: file})


def test_output_may_not_be_any_input(tmp_path):
    with pytest.raises(ValueError, match="would overwrite the input"):
        validate_output_paths([tmp_path / "a", tmp_path / "b"], report=tmp_path / "b")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")
def test_killed_report_leaves_no_file(tmp_path, pump):
    pump[:500].to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "temp").mkdir()
    code = (
        "import os, signal; from cpscli.io.report_page import ReportPage; "
        "from cpscli.main import app; "
        "ReportPage.show_text = lambda *_: os.kill(os.getpid(), signal.SIGKILL); app()"
    )
    command = [sys.executable, "-c", code, "drift", "data.csv", "--report", "r.html"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "temp")}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == -signal.SIGKILL, result.stderr
    assert {file.name for file in tmp_path.rglob("*")} == {"data.csv", "temp"}


def test_immediate_exit_keeps_output_status_and_cleanup(tmp_path):
    code = (
        "import atexit, sys, cpscli.main as m\n"
        "m.app.command('x')(lambda: atexit.register(print, 'cleaned') and print('said'))\n"
        "m.main()"
    )
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"}
    success, failure = (
        subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, env=environment
        )
        for arguments in (["x"], ["drift", str(tmp_path / "none.csv")])
    )
    assert (success.returncode, success.stdout.split(), failure.returncode) == (
        0,
        [b"said", b"cleaned"],
        1,
    )
