"""`cpslib drift`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from cpscli.commands.errors import report_errors
from cpscli.commands.options import (
    Columns,
    DayFirst,
    Decimal,
    Encoding,
    Files,
    Group,
    Ignore,
    KeepSentinels,
    Missing,
    Report,
    Sheet,
    Sort,
    Time,
    YearFirst,
    get_reader_arguments,
)
lazy from cpscli.drift.command import run_drift


def drift(
    context: Context,
    files: Files,
    window: Annotated[
        int | None,
        Option(metavar="N", min=2, help="Rows. A change shows within 5. Chosen by default."),
    ] = None,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="tracker, the default, or ikasl.")
    ] = None,
    report: Report = None,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Go on from this state if it exists, and save it.")
    ] = None,
    rewind: Annotated[
        bool, Option("--rewind", help="Take new rows whose times are before the state's end.")
    ] = False,
    group: Group = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="Leave it out, and score the events against it.")
    ] = None,
    columns: Columns = None,
    ignore: Ignore = None,
    time: Time = None,
    day_first: DayFirst = None,
    year_first: YearFirst = None,
    sort: Sort = None,
    decimal: Decimal = None,
    missing: Missing = None,
    keep_sentinels: KeepSentinels = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Find where a file's signals change, and print the events as CSV."""
    with report_errors():
        run_drift(files, get_reader_arguments(context), detector, window, state, rewind, report)
