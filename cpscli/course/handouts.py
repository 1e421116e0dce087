"""`cpslib course`: the lessons and labs as plain Jupyter notebooks."""

import os
from contextlib import ExitStack
from pathlib import Path

import jupytext
from nbformat.v4 import new_code_cell

from cpscli.course.exercises import make_student_version, make_teacher_version
from cpscli.report.plain_notebook import serialize_plain_notebook
from cpslib.serialization.atomic_write import write_text
from cpsstudy.paths import find_study_directory

_INSTRUCTIONS = (
    "*Run every cell in order, with Shift+Enter. Set-up and plotting cells are folded: run them "
    "too, and click one to read it. In an exercise, write the function's body, run its cell, and "
    "then run the check below it. You can go on without solving it.*"
)


def find_lessons() -> list[Path]:
    """Return the sources of the study's lessons, in order."""
    return _find_sources("lesson_*.py")


def find_course_notebooks() -> list[Path]:
    """Return the sources of the study's lessons, then those of its labs."""
    return find_lessons() + _find_sources("lab_*.py")


def render_handout(source: Path, solutions: bool = False, first_code: str = "") -> str:
    """Return the text of a lesson's or a lab's .ipynb file, which is the same every time.

    Args:
        source: The notebook's source, in jupytext's percent format.
        solutions: Whether to include the solutions and answers.
        first_code: Code for a cell that runs before all others, if any.
    """
    make_version = make_teacher_version if solutions else make_student_version
    notebook = make_version(jupytext.read(source))
    for cell in notebook.cells:
        # The book runs a lab on simulated data, to build offline. Students get the paper's data.
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source = cell.source.replace("use_real_data = False", "use_real_data = True")
    if first_code:
        notebook.cells.insert(1, new_code_cell(first_code))
    return serialize_plain_notebook(notebook, _INSTRUCTIONS)


def write_course(directory: Path, solutions: bool) -> list[Path]:
    """Write all lessons and labs or none, and return their paths. No existing file is changed."""
    texts = {
        directory / f"{source.stem}.ipynb": render_handout(source, solutions)
        for source in find_course_notebooks()
    }
    if not texts:
        raise ValueError(f"{find_study_directory()} has no lessons in notebooks/course.")
    if os.path.lexists(directory) and not directory.is_dir():
        raise ValueError(f"{directory} is not a directory. Choose another name.")
    missing_paths = [path for path in texts if not os.path.lexists(path)]
    for path, text in texts.items():
        is_unchanged = path.is_file() and path.read_bytes() == text.encode()
        if path not in missing_paths and not is_unchanged:
            raise ValueError(
                f"{path} exists already and may hold someone's work, so nothing was written. "
                "Choose another directory."
            )
    with ExitStack() as rollback:
        if not directory.exists():
            directory.mkdir(parents=True)
            rollback.callback(directory.rmdir)
        for path in missing_paths:
            rollback.callback(path.unlink, missing_ok=True)
            write_text(path, texts[path])
        rollback.pop_all()
    return list(texts)


def _find_sources(pattern: str) -> list[Path]:
    return sorted((find_study_directory() / "notebooks" / "course").glob(pattern))
