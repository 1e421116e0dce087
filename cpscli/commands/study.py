"""The commands on the study itself: build, verify and init."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cpscli.commands.errors import report_errors
lazy from cpscli.book.build import build_book
lazy from cpscli.book.pdf import find_browser, write_report_pdf
lazy from cpscli.book.study_copy import copy_study
lazy from cpscli.verify import verify_records
lazy from cpsstudy.options import BuildOptions

OnlyOption = Annotated[
    list[str] | None, Option(metavar="NAME", help="Just this notebook. May be repeated.")
]
JobsOption = Annotated[
    int | None, Option(metavar="N", min=1, help="Runs at a time. By default, one for each core.")
]
SchedulerOption = Annotated[
    str, Option(metavar="ADDRESS", help="Send the runs to this Dask cluster.")
]
DeviceOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Where networks train: cpu, cuda, cuda:N or mps. By default, every GPU.",
    ),
]


def build(
    only: OnlyOption = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="NAME=VALUE", help="Set a parameter; VALUE is YAML."),
    ] = None,
    recompute: Annotated[
        bool, Option("--recompute", help="Compute results afresh, leaving the records as they are.")
    ] = False,
    record: Annotated[
        bool, Option("--record", help="Keep new results among the study's records.")
    ] = False,
    keep_records: Annotated[
        bool,
        Option("--keep-records", help="Use the records, although their experiments were edited."),
    ] = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = "",
    device: DeviceOption = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default _build/html, or _build/rerun/html with -p."),
    ] = None,
    pdf: Annotated[
        bool, Option("--pdf", help="Also print the report to report.pdf, with Chromium or Chrome.")
    ] = False,
) -> None:
    """Execute the notebooks and render the book."""
    with report_errors("The last book and all finished runs are kept."):
        options = BuildOptions(
            jobs=jobs or BuildOptions.current().jobs,
            scheduler=scheduler,
            device=device or BuildOptions.current().device,
            recompute=datetime.now(UTC) if recompute else None,
            record=record,
            keep_records=keep_records,
        )
        browser = find_browser() if pdf else None
        front_page = build_book(only or [], parameter or [], out, options)
        typer.echo(f"Open {front_page}")
        if browser:
            typer.echo(f"Wrote {write_report_pdf(front_page.parent, browser)}")


def verify(
    only: OnlyOption = None,
    minutes: Annotated[
        float | None, Option(metavar="M", min=0, help="Verify a random few that fit in this time.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Makes that random choice repeatable.")
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = "",
    device: DeviceOption = None,
) -> None:
    """Compute recorded results again, and compare them with the records."""
    with report_errors():
        options = BuildOptions(
            jobs=jobs or BuildOptions.current().jobs,
            scheduler=scheduler,
            device=device or BuildOptions.current().device,
        )
        equal_count, different_count = verify_records(only or [], minutes, seed, options)
    typer.echo(f"{equal_count} verified, {different_count} differ")
    raise typer.Exit(1 if different_count or not equal_count else 0)


def init(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or empty directory.")],
) -> None:
    """Write a copy of the study, to edit and build."""
    with report_errors():
        copy_study(directory)
    typer.echo(f"The study is in {directory}. Run `cpslib build` there.")
