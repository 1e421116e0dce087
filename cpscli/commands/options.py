"""The command-line options that control how a user's file is read."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

lazy from cpslib.datasets.table.cells import ReaderOptions

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...", help="CSV, TSV, Parquet or Excel files, a directory, or - for stdin."
    ),
]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Also write a report.")]
Names = list[str] | None
Columns = Annotated[Names, Option(metavar="A,B", help="Read just these signals.")]
Ignore = Annotated[Names, Option(metavar="A,B", help="Leave these columns out.")]
Time = Annotated[Names, Option(metavar="COLUMN", help="The time, or DATE,TIME. Found by default.")]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Names the machines or runs to keep apart.")
]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date like 01/02/2026.")
]
YearFirst = Annotated[bool | None, Option("--year-first", help="Read 26/01/13 as 13 January 2026.")]
Sort = Annotated[
    bool | None, Option("--sort/--no-sort", help="Whether to sort rows whose time runs backwards.")
]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")]
Missing = Annotated[
    Names, Option(metavar="WORD", help="A word or number that means missing. May be repeated.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of a text file, such as cp1252. By default UTF-8.")
]
KeepSentinels = Annotated[
    bool | None,
    Option(
        "--keep-sentinels", help="Keep values such as -9999, which by default count as missing."
    ),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Of a workbook. By default the longest.")]


def get_reader_arguments(context: Context) -> dict[str, Any]:
    """Return the arguments of `ReaderOptions` that were given on the command line."""
    values = {field.name: context.params.get(field.name) for field in fields(ReaderOptions)}
    return {name: value for name, value in values.items() if value not in (None, (), [])}
