"""The `cpslib` command."""

import atexit
import gc
import os
import sys
from contextlib import suppress

import typer

from cpscli.commands.course import course, grade
from cpscli.commands.drift import drift
from cpscli.commands.faults import diagnose, example, predict
from cpscli.commands.study import build, init, verify
from cpscli.gc_threshold import GC_THRESHOLD

app = typer.Typer(
    help="Two papers on machine learning for cyber-physical systems, rerun.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (build, verify, init, course, grade, example, drift, diagnose, predict):
    app.command()(command)


def main() -> None:
    """Run the command, and exit without interpreter finalisation, which takes up to a second."""
    gc.set_threshold(GC_THRESHOLD)
    status = None

    @atexit.register  # before the libraries register theirs, so that it runs after them
    def exit_immediately() -> None:
        if isinstance(status, int):
            with suppress(OSError):
                sys.stdout.flush()
                os._exit(status)

    try:
        app(prog_name="cpslib")
    except SystemExit as error:
        status = error.code
        raise
