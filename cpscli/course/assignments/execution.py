"""Run one submitted notebook with nbgrader, and collect the answers that it records."""

import json
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.preprocessors import Execute
from traitlets.config import Config

from cpscli.book.kernel import KernelStartError, create_kernel_manager_class
from cpslib.study.course.answers import METADATA_KEY

MAX_CELL_TIMEOUTS = 3  # a notebook is stopped after this many


@dataclass(frozen=True)
class Execution:
    """The outcome of a submission.

    Attributes:
        status: The value of the `status` column in the grades.
        problems: Messages for the student, such as each cell's error.
        answers: Maps a question's number, as a string, to the values that were submitted.
    """

    status: str
    problems: list[str] = field(default_factory=list)
    answers: dict[str, Any] = field(default_factory=dict)


def execute_submission(path: Path, data_path: Path, timeout: int) -> Execution:
    """Run the notebook at `path` in a new kernel, in a directory with a copy of `data_path`.

    A cell that fails or exceeds `timeout` seconds does not stop the later cells. If the kernel
    dies, the answers that were recorded before still count. Saved outputs never count.
    """
    try:
        notebook = _read_code_cells(path)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        return Execution("unreadable", [f"{path.name} is not a notebook: {error!r}"])

    def check_timeouts(**_: Any) -> None:
        if _count_timeouts(notebook) >= MAX_CELL_TIMEOUTS:
            raise TimeoutError

    has_crashed = False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as working_directory:
        shutil.copy(data_path, working_directory)
        try:
            with create_kernel_manager_class(Path(working_directory)) as manager_class:
                Execute(
                    kernel_manager_class=manager_class,
                    config=Config({"Execute": {"shutdown_kernel": "immediate"}}),
                    timeout=timeout,
                    startup_timeout=300,
                    raise_on_iopub_timeout=False,
                    on_cell_start=check_timeouts,
                ).preprocess(notebook, {})
        except KernelStartError:  # no fault of the student's, so it must not cost marks
            raise
        except TimeoutError:
            pass
        except ChildProcessError:
            has_crashed = True
    return _summarize(notebook, has_crashed, timeout)


def _read_code_cells(path: Path) -> NotebookNode:
    """Return a notebook with only the code of the file's cells, without outputs or metadata."""
    cells = json.loads(path.read_bytes())["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return new_notebook(cells=[new_code_cell(source) for source in sources])


def _has_timed_out(cell: NotebookNode) -> bool:
    return any(output.get("ename") == "CellTimeoutError" for output in cell.outputs)


def _count_timeouts(notebook: NotebookNode) -> int:
    return sum(map(_has_timed_out, notebook.cells))


def _summarize(notebook: NotebookNode, has_crashed: bool, timeout: int) -> Execution:
    answers: dict[str, Any] = {}
    problems = []
    for number, cell in enumerate(notebook.cells, 1):
        errors = [output for output in cell.outputs if output.output_type == "error"]
        if _has_timed_out(cell):
            problems.append(f"Code cell {number} was interrupted after {timeout} seconds.")
        elif errors:
            problems.append(f"Code cell {number} raised {errors[0].ename}: {errors[0].evalue:.200}")
        for output in cell.outputs:
            if isinstance(answer := output.get("metadata", {}).get(METADATA_KEY), dict):
                answers |= answer
    if has_crashed:
        problems.append("The kernel exited or ran out of memory, so the later cells did not run.")
        return Execution("crashed", problems, answers)
    if _count_timeouts(notebook):
        return Execution("timeout", problems, answers)
    return Execution("error" if problems else "ok", problems, answers)
