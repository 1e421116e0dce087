import io
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from cpscli.io.html_report import write_report
from cpscli.io.output import escape_csv_formula
from cpslib import ConceptTracker, IKASLDetector

PIPE_COMMAND = [sys.executable, "-c", "from cpscli.main import app; app()", "drift", "-"]


def parse_events(result):
    return pd.read_csv(io.StringIO(result.stdout))


def run_pipe(text, *options):
    return subprocess.run([*PIPE_COMMAND, *options], input=text, capture_output=True, text=True)


def test_drift_prints_the_detectors_events(run_cli, find_events, pump):
    run_cli("example", "pump.csv")
    result = run_cli("drift", "pump.csv")
    expected = ConceptTracker(50).update_many(pump.select_dtypes(float))
    events = parse_events(result)
    assert list(events.time) == [str(pump.time[event.detected_at]) for event in expected]
    assert list(events.onset) == [str(pump.time[event.onset]) for event in expected]
    assert list(events.kind) == ["abrupt", "reoccurring"] and list(events.concept) == [1, 0]
    assert set(events["columns"][0].split("; ")) == {"flow", "current"}
    assert "window of 50 rows (50 minutes)" in result.stderr
    rows = find_events("pump.csv", "--ignore", "time").row
    assert list(rows) == [event.detected_at for event in expected]
    assert find_events("pump.csv", "--columns", "vibration").empty
    ikasl_events = IKASLDetector(50).update_many(pump.select_dtypes(float))
    events = find_events("pump.csv", "--detector", "IKASL")
    assert list(events.time) == [str(pump.time[event.detected_at]) for event in ikasl_events] != []


@pytest.mark.parametrize("detector", ["tracker", "ikasl"])
def test_consecutive_files_match_whole_file(run_cli, find_events, pump, detector):
    whole = find_events(pump, "--detector", detector)
    options = ["--state", "state", "--detector", detector]
    first = run_cli("drift", pump[:77], *options)
    assert "Too short to judge" in first.stderr and "no change" not in first.stderr
    later = pump.rename(columns=str.upper).iloc[:, ::-1]
    parts = [find_events(part, *options) for part in (pump[77:1400], later[1200:])]
    events = pd.concat([part for part in parts if len(part)], ignore_index=True)
    pd.testing.assert_frame_equal(events, whole)
    assert "No new row" in run_cli("drift", pump, *options).stderr
    assert "No new row" in run_cli("drift", pump.assign(flow=1.0), *options).stderr  # a correction
    run_cli("drift", pump, "--state", "state", "--window", 9, error="window of 50")
    run_cli("drift", pump.drop(columns="flow"), *options, error="no column 'flow'")


def test_state_survives_wrong_date_and_keeps_options(run_cli, pump):
    expected = run_cli("drift", pump).stdout
    first = pump[:1000].assign(time=pump.time.mask(pump.index == 999, pd.Timestamp("2036")))
    run_cli("drift", first, "--state", "s", "--missing", "-9999")
    later = pump[1000:].assign(pressure=pump.pressure.mask(pump.index // 60 == 55, -9999))
    assert run_pipe(later.to_csv(index=False, header=False), "--state", "s").stdout == expected


@pytest.mark.slow
def test_idle_pipe_saves_state(run_cli, pump):
    code = "import cpscli.drift.incremental as m; m.SAVE_INTERVAL_SECONDS = 3; " + PIPE_COMMAND[2]
    with subprocess.Popen(
        [*PIPE_COMMAND[:2], code, *PIPE_COMMAND[3:], "--state", "s"], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(pump[:100].to_csv(index=False).encode())
        process.stdin.flush()
        deadline = time.monotonic() + 120
        while not Path("s").exists() and time.monotonic() < deadline:
            assert process.poll() is None
            time.sleep(0.1)
        process.kill()
    assert "going on from row 100" in run_cli("drift", pump, "--state", "s").stderr


def test_redirected_input_is_not_overwritten(run_cli, pump):
    run_cli("example", "in.csv")
    with open("in.csv") as file:
        arguments = [*PIPE_COMMAND[:3], "diagnose", "-", "--label", "fault", "--save", "in.csv"]
        result = subprocess.run(arguments, stdin=file, capture_output=True, text=True)
    assert "would overwrite the input" in result.stderr


@pytest.mark.slow
def test_live_pipe_reports_immediately_and_resumes(run_cli, pump):
    expected = run_cli("drift", pump).stdout.splitlines(keepends=True)
    pipe = subprocess.PIPE
    # The last row that is sent raises the alarm, so all have been taken by the time it is printed.
    sent_count = ConceptTracker(50).update_many(pump.select_dtypes(float))[0].detected_at + 1
    with subprocess.Popen(
        [*PIPE_COMMAND, "--state", "s"], stdin=pipe, stdout=pipe, text=True
    ) as process:
        process.stdin.write(pump[:sent_count].to_csv(index=False))
        process.stdin.flush()
        assert [process.stdout.readline(), process.stdout.readline()] == expected[:2]
        process.terminate()
        assert process.wait() == 0
    remainder = run_pipe(pump[sent_count:].to_csv(index=False, header=False), "--state", "s")
    assert remainder.stdout == expected[0] + expected[2]


def test_pipe_keeps_rows_before_invalid_cell(run_cli, pump):
    expected = run_cli("drift", pump).stdout.splitlines(keepends=True)
    corrupted = pump.astype({"flow": object})
    corrupted.loc[2500, "flow"] = "oops"
    result = run_pipe(corrupted.to_csv(index=False), "--state", "s")
    assert result.returncode == 1 and "Line 2502, column 'flow': 'oops'" in result.stderr
    assert result.stdout == "".join(expected[:2])
    assert run_cli("drift", pump, "--state", "s").stdout == expected[0] + expected[2]


def test_short_pipe_is_refused(pump):
    result = run_pipe(pump[:100].to_csv(index=False))
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: Too short") and result.stderr.count("\n") == 1


def test_column_names_are_escaped(find_events, pump):
    name = "=cmd|'<script>alert(1)</script>$\\x$"
    events = find_events(
        pump[["time", "flow"]].rename(columns={"flow": name}), "--report", "r.html"
    )
    assert events["columns"][0] == f"'{name}"
    page = Path("r.html").read_text(encoding="utf-8")
    assert (
        "<script" not in page
        and "&lt;script&gt;" in page
        and "http" not in page.split("<body>")[1][:300]
    )
    assert page.count("<img") == 1 + len(events)
    assert [escape_csv_formula(cell) for cell in ("-1", "-x", "a; @b", "a-b")] == [
        "-1",
        "'-x",
        "a;' @b",
        "a-b",
    ]


@pytest.mark.parametrize(
    ("row_count", "options", "error"),
    [
        (40, [], "Too short to judge: 40 rows"),
        (4000, ["--window", 1000], "needs at least 8,000"),
        (500, ["--detector", "adwin"], "tracker, ikasl"),
        (500, ["absent.csv"], "no file 'absent.csv'"),
        (500, ["--report", "./data.csv"], "would overwrite the input"),
        (500, ["--state", "data.csv"], "would overwrite the input"),
    ],
)
def test_drift_refuses_invalid_arguments(run_cli, pump, row_count, options, error):
    run_cli("drift", pump[:row_count], *options, error=error)
    assert Path("data.csv").read_text() == pump[:row_count].to_csv(index=False, lineterminator="\n")


def test_drift_counts_only_rows_with_values(run_cli, pump):
    run_cli("drift", pump.assign(flow=pump.flow[:30])[["time", "flow"]], error="Too short")


def test_commands_do_not_overwrite_other_files(run_cli):
    run_cli("example", "data.csv")
    run_cli("example", "other.csv")
    content = Path("data.csv").read_bytes()
    os.link("data.csv", "link.html")
    run_cli("drift", "data.csv", "--report", "link.html", error="would overwrite the input")
    run_cli("example", "data.csv", "--seed", 1, error="exists already")
    run_cli("drift", "other.csv", "--state", "data.csv", error="is not a state")
    assert Path("data.csv").read_bytes() == content


@pytest.mark.parametrize("output", ["", "time,onset,kind,concept,columns,what\n"])
def test_drift_skips_its_own_output_in_a_directory(run_cli, make_log, output):
    Path("logs").mkdir()
    make_log(900, 400).to_csv("logs/a.csv", index=False)
    Path("logs/changes.csv").write_text(output)
    assert run_cli("drift", "logs").stdout == run_cli("drift", "logs/a.csv").stdout


def test_outdated_report_notebook_gets_upgrade_step(run_cli, make_log):
    Path("notebooks/your_data").mkdir(parents=True)
    Path("_toc.yml").touch()
    Path("notebooks/your_data/drift_report.py").write_text("# %%\nimport cpscli.your_data.page\n")
    with pytest.raises(ValueError, match="drift_report.py was written for another release"):
        write_report("drift_report", Path("data.csv"), None, Path("report.html"))
    Path("notebooks/your_data/drift_report.py").unlink()
    run_cli("drift", make_log(500), "--report", "report.html")
