"""End a command that fails with a message and an exit status, and no traceback."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import typer

lazy from cpscli.io.messages import replace_arguments_with_flags

INTERRUPTED_STATUS = 130


@contextmanager
def report_errors(interrupt_note: str = "") -> Iterator[None]:
    """Convert expected exceptions to exit statuses. `interrupt_note` is printed after Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        yield
    except BrokenPipeError:  # as when piped into `head`; typer exits quietly
        raise
    except MemoryError:
        typer.echo("Error: There is not enough memory.", err=True)
        raise typer.Exit(1) from None
    except ModuleNotFoundError as error:
        typer.echo(
            f"Error: This command needs the library {error.name}, which is not installed. In a "
            "clone, `pip install .` installs everything.",
            err=True,
        )
        raise typer.Exit(1) from None
    except (ValueError, OSError, SyntaxError) as error:
        typer.echo(f"Error: {replace_arguments_with_flags(str(error))}", err=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. {interrupt_note}".strip(), err=True)
        raise typer.Exit(INTERRUPTED_STATUS) from None
