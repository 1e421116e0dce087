"""Run one notebook through papermill. The build starts this in a process of its own."""

import json
import logging
import signal
import sys
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from nbformat import NotebookNode

from cpscli.book.dependencies import log_loaded_modules
from cpscli.book.kernel import KernelStartError, create_kernel_manager_class
from cpscli.book.text_cells import convert_text_outputs
from cpscli.course.exercises import make_book_version
from cpscli.report.plain_notebook import KERNELSPEC
from cpslib.serialization.atomic_write import write_text

_TIMEOUT_SECONDS = 300  # for a kernel to start, or to send a cell's output, on a busy machine
_MAX_MESSAGE_BYTES = 4000  # any pipe holds this much until the build reads it


def run_notebook(
    notebook: NotebookNode, parameters: dict[str, Any], working_directory: Path
) -> NotebookNode:
    """Return the notebook with its outputs. Nothing is written to standard output."""
    notebook.metadata.pop("jupytext", None)
    notebook.metadata.kernelspec = KERNELSPEC
    try:
        executed = _run_papermill(notebook, parameters, working_directory)
    except KernelStartError:  # two kernels that start together sometimes choose the same port
        executed = _run_papermill(notebook, parameters, working_directory)
    if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
        raise ChildProcessError("It stopped before its end.")  # papermill accepts sys.exit()
    return executed


def _run_papermill(
    notebook: NotebookNode, parameters: dict[str, Any], working_directory: Path
) -> NotebookNode:
    with create_kernel_manager_class(working_directory) as manager_class:
        return papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=False,
            stderr_file=sys.stderr,  # progress bars reach the terminal; _config.yml drops them
            start_timeout=_TIMEOUT_SECONDS,
            iopub_timeout=_TIMEOUT_SECONDS,
            kernel_manager_class=manager_class,
        )


def execute_chapter(source: Path, target: Path, parameters: dict[str, Any]) -> None:
    """Execute a py:percent notebook, and write it to `target` only if every cell has run."""
    notebook = make_book_version(jupytext.read(source))
    directory = source.parent.resolve()
    logging_code = (
        "from cpscli.book.dependencies import log_loaded_modules\n"
        f"log_loaded_modules({ascii(str(directory))})"
    )
    notebook.cells.append(nbformat.v4.new_code_cell(logging_code))
    notebook = run_notebook(notebook, parameters, directory)
    notebook.cells.pop()
    log_loaded_modules(str(directory))  # this process's code affects the page too
    for cell in notebook.cells:
        if parameters and "parameters" in cell.metadata.tags:
            cell.metadata.tags.append("remove-cell")  # the injected cell replaces it
    notebook.cells = convert_text_outputs(notebook.cells)
    write_text(target, nbformat.writes(notebook))


def main() -> None:
    """Call `execute_chapter` with the command line's arguments. Print the cause of a failure."""
    logging.disable()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the kernel is shut down
    try:
        return execute_chapter(Path(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
    except papermill.PapermillExecutionError as error:
        cause = f"in cell {error.exec_count}: {error.ename}: {error.evalue}"
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        cause = f"with this error: {error}"
    except Exception as error:
        cause = f"with {type(error).__name__}: {error}"
    sys.stdout.buffer.write(cause.encode(errors="replace")[:_MAX_MESSAGE_BYTES])
    sys.exit(1)
