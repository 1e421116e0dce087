"""`cpslib diagnose` and `cpslib predict`, and an example file for them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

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
    Names,
    Report,
    Sheet,
    Sort,
    Time,
    YearFirst,
    get_reader_arguments,
)
lazy from cpscli.diagnosis.command import run_diagnose
lazy from cpscli.diagnosis.predict import run_predict
lazy from cpscli.io.example import write_example
lazy from cpscli.io.output import validate_output_paths
lazy from cpslib.datasets.table.cells import ReaderOptions
lazy from cpslib.faults.classifier import FaultClassifier


def example(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="By default, standard output.")
    ] = None,
    rows: Annotated[
        int, Option(metavar="N", min=1, max=10_000_000, help="One for each minute.")
    ] = 4000,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed gives another file.")] = 0,
) -> None:
    """Write a simulated CSV file to try drift, diagnose and predict on."""
    with report_errors():
        write_example(file, rows, seed)


def diagnose(
    context: Context,
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="CSV, TSV, Parquet or Excel files, or a directory."),
    ],
    label: Annotated[str | None, Option(metavar="COLUMN", help="Names each row's class.")] = None,
    normal: Annotated[
        str | None, Option(metavar="CLASS", help="The class that means no fault. Found by default.")
    ] = None,
    blank: Annotated[
        str | None,
        Option(metavar="CLASS", help="The class of rows with a blank label. By default, unknown."),
    ] = None,
    healthy: Annotated[
        bool, Option("--healthy", help="In place of --label: no row has a fault.")
    ] = False,
    group: Group = None,
    method: Annotated[
        Names, Option(metavar="NAME", help="Compare this method too. May be repeated.")
    ] = None,
    report: Report = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Train the best method on all rows, and save it.")
    ] = None,
    window: Annotated[
        int, Option(metavar="N", min=1, help="Rows in a window of the paper's methods.")
    ] = 24,
    effort: Annotated[
        str, Option(metavar="NAME", help="Their budget: quick, standard or paper.")
    ] = "standard",
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Of the training.")] = 0,
    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Fits at a time. By default, by the file's size."),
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
    """Score classifiers on held-out blocks of labelled files, and print the scores as CSV."""
    with report_errors():
        if healthy == (label is not None):
            raise ValueError("Give either --label COLUMN or, if no row has a fault, --healthy.")
        validate_output_paths(files, save=save, report=report)
        run_diagnose(
            files,
            ReaderOptions(**get_reader_arguments(context)),
            FaultClassifier(window_length=window, effort=effort, random_state=seed, progress=False),
            normal=normal,
            blank=blank,
            methods=method or [],
            job_count=jobs,
            model_path=save,
            report_path=report,
        )


def predict(
    context: Context,
    model: Annotated[Path, Argument(metavar="MODEL", help="From diagnose --save.")],
    files: Files,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Label rows whose ranges or pace are unlike training's.")
    ] = False,
    group: Group = None,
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
    """Label each row of files or a pipe with a saved model, and print the labels as CSV."""
    with report_errors():
        run_predict(
            model, files, ReaderOptions(**get_reader_arguments(context)), probabilities, force
        )
