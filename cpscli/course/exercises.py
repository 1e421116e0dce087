"""One source for a lesson's page in the book, the students' notebook and the teacher's.

In the source, a code cell tagged `exercise` holds a function whose body lies between the lines
`# BEGIN SOLUTION` and `# END SOLUTION`. A Markdown cell tagged `answer` follows each question.
"""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Literal

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

type _Version = Literal["book", "student", "teacher"]

_SOLUTION_PATTERN = re.compile(
    r"^( *)# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION$", re.MULTILINE | re.DOTALL
)
_STUB = r"\1raise NotImplementedError  # your code goes here"
_QUIZ_ANSWERS_NOTE = (
    "*The answers are under “Quiz” on this lesson's page in the book. To get them as notebooks, "
    "run `cpslib course answers --solutions` in a terminal.*"
)
_TOGGLE_LABELS = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"}


def make_book_version(notebook: NotebookNode) -> NotebookNode:
    """Return a copy with each stub as text, then its solution folded, and each answer folded."""
    return _convert_notebook(notebook, "book")


def make_student_version(notebook: NotebookNode) -> NotebookNode:
    """Return a copy with stubs instead of solutions, and without answers."""
    return _convert_notebook(notebook, "student")


def make_teacher_version(notebook: NotebookNode) -> NotebookNode:
    """Return a copy with the solutions, and with each answer folded."""
    return _convert_notebook(notebook, "teacher")


def _convert_notebook(notebook: NotebookNode, version: _Version) -> NotebookNode:
    notebook = deepcopy(notebook)
    notebook.cells = [
        converted for cell in notebook.cells for converted in _convert_cell(cell, version)
    ]
    return notebook


def _convert_cell(cell: NotebookNode, version: _Version) -> Iterator[NotebookNode]:
    tags = cell.metadata.get("tags", [])
    if "answer" in tags:
        if version == "student":
            return
        cell.source = (
            f'<details class="answer"><summary>Answer</summary>\n\n{cell.source}\n\n</details>'
        )
    elif "exercise" in tags:
        stub = _replace_solution_with_stub(cell.source)
        cell.source = stub if version == "student" else _SOLUTION_PATTERN.sub(r"\2", cell.source)
        if version == "book":
            yield new_markdown_cell(f"```python\n{stub}\n```", metadata={"tags": ["stub"]})
            cell.metadata.update(tags=[*tags, "hide-input"], mystnb=_TOGGLE_LABELS)
    elif "BEGIN SOLUTION" in cell.source:
        raise ValueError(f"The cell {cell.source.splitlines()[0]!r} needs the tag exercise.")
    elif version == "student":
        cell.source = cell.source.replace("## Quiz\n", f"## Quiz\n\n{_QUIZ_ANSWERS_NOTE}\n")
    yield cell


def _replace_solution_with_stub(source: str) -> str:
    stub, solution_count = _SOLUTION_PATTERN.subn(_STUB, source)
    if not solution_count or "SOLUTION" in stub:
        raise ValueError(
            f"The exercise {source.splitlines()[0]!r} must have its solution between the lines "
            "# BEGIN SOLUTION and # END SOLUTION."
        )
    return stub
