"""`cpslib drift`: read files or a pipe, and print their change events."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cpscli.drift.label_scoring import LabelScorer
from cpscli.drift.state import MonitoredRun, MonitorState, resolve_detector_name, split_by_group
from cpscli.drift.summary import (
    build_header,
    describe_configuration,
    describe_unmonitored_segments,
    explain_too_short,
    format_change_count,
    format_event_rows,
)
from cpscli.drift.windows import choose_short_file_window
from cpscli.io.messages import MessageLog, log_info
from cpscli.io.output import validate_output_paths, write_csv_rows
from cpslib.datasets.table.cells import ReaderOptions
from cpslib.datasets.table.multi_file import InputPaths, find_files, read_tables
from cpslib.datasets.table.segments import reject_concurrent_segments
lazy from cpscli.drift.incremental import run_incremental
lazy from cpscli.io.html_report import write_report

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DriftResults:
    """What the command prints and the report shows.

    Attributes:
        runs: The runs that were long enough to monitor.
        messages: How the files were read and monitored.
        summary: The number of events, followed by any caveats and the score against the label.
    """

    runs: list[MonitoredRun]
    messages: list[str]
    summary: list[str]


def run_drift(
    files: list[Path],
    reader_arguments: dict[str, Any],
    detector: str | None,
    window: int | None,
    state_path: Path | None,
    rewind: bool,
    report_path: Path | None,
) -> None:
    """Run the command. `reader_arguments` are the `ReaderOptions` that the user has given."""
    resolve_detector_name(detector)
    validate_output_paths(list(find_files(files).values()), state=state_path, report=report_path)
    if state_path or files == [Path("-")]:
        if report_path:
            raise ValueError("--report needs a whole file, so it does not go with - or --state.")
        run_incremental(files, reader_arguments, detector, window, state_path, rewind)
        return
    results = find_changes(files, reader_arguments, detector, window)
    log_info(*results.messages)
    header = build_header(results.runs[0].table, has_several_files=bool(results.runs[0].file))
    write_csv_rows([header, *format_event_rows(results.runs)])
    log_info(*results.summary)
    if report_path:
        input_path = files[0] if len(files) == 1 else files[0].parent
        write_report("drift_report", input_path, results, report_path)


def find_changes(
    paths: InputPaths,
    reader_arguments: dict[str, Any],
    detector: str | None = None,
    window: int | None = None,
) -> DriftResults:
    """Monitor each file, and each group in it, with its own detectors."""
    runs = []
    rejections = []
    scorer = LabelScorer()
    with MessageLog() as log:
        tables = read_tables(paths, ReaderOptions(**reader_arguments))
        for file, table in tables.items():
            if reader_arguments.get("sort") is not False and not table.likely_group:
                reject_concurrent_segments(table)
            for group_table in split_by_group(table).values():
                state = MonitorState(
                    resolve_detector_name(detector),
                    window or choose_short_file_window(len(group_table)),
                    reader_arguments,
                    is_window_automatic=not window,
                )
                (run,) = state.process_table(group_table)
                run = replace(run, file=file if len(tables) > 1 else None)
                if reason := explain_too_short(run.monitor):
                    rejections.append(f"{run.name}: {reason}" if run.name else reason)
                else:
                    runs.append(run)
                    scorer.add_run(run)
        _log_configurations(runs)
    if not runs:
        raise ValueError(rejections[0])

    event_count = sum(len(run.events) for run in runs)
    summary = [format_change_count(event_count, sum(len(run.table) for run in runs))]
    for run in runs:
        if not run.events:
            prefix = f"No change in {run.name!r}. " if len(runs) > 1 else ""
            summary.append(prefix + describe_unmonitored_segments(run))
    return DriftResults(runs, log.messages, [*summary, *rejections, *scorer.describe_score()])


def _log_configurations(runs: list[MonitoredRun]) -> None:
    """Log each message once, with the first run that it applies to unless it applies to all."""
    names_by_message: dict[str, list[str]] = {}
    for run in runs:
        for message in describe_configuration(run):
            names_by_message.setdefault(message, []).append(run.name)
    for message, names in names_by_message.items():
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        logger.info(message if len(names) == len(runs) else f"{names[0]}{others}: {message}")
