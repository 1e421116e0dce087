"""`cpslib course --students`: each student's own notebooks, data and answer keys."""

import hmac
import re
import secrets
from pathlib import Path

import numpy as np
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from tqdm import tqdm

from cpscli.course.assignments import week_1, week_2, week_3, week_4
from cpscli.course.assignments.class_directory import ClassDirectory
from cpscli.course.assignments.questions import FULL_MARKS_GAIN, Assignment, serialize_key
from cpscli.report.plain_notebook import serialize_plain_notebook
from cpslib.serialization.atomic_write import write_text

WEEKS = {
    1: week_1.make_assignment,
    2: week_2.make_assignment,
    3: week_3.make_assignment,
    4: week_4.make_assignment,
}
_STUDENT_ID_PATTERN = re.compile(r"[A-Za-z0-9]([\w.@-]{0,78}[A-Za-z0-9])?", re.ASCII)
_INSTRUCTIONS = f"""\
Your data and the numbers in your questions are your own, so a classmate's answers will be wrong.

- Put each answer in its variable, as a number or a list of numbers in the order asked for. \
`submit` checks its format and records it, but does not say whether it is correct.
- Rows are numbered from 0. Do not round, and give rates as fractions: 0.9312, not 93%.
- A prediction earns full marks if it improves on a dummy by {FULL_MARKS_GAIN:.0%} of what a \
simple model from the lessons does. A smaller improvement earns part of the marks.
- You may add cells, and import NumPy, pandas, SciPy, scikit-learn, imbalanced-learn, river, \
Matplotlib and cpslib. Keep each cell under a minute.
- Before you hand in this notebook, restart the kernel and run all cells. The grader does the \
same, with your data file beside the notebook and no other file."""
_SETUP_TEMPLATE = """\
import numpy as np
import pandas as pd

from cpslib.study.course.answers import submit

data = pd.read_csv("week_{week}.csv")
data.head()"""


def write_assignments(directory: Path, roster_path: Path) -> int:
    """Write every week's assignment for each student who does not have it yet.

    Args:
        directory: The class directory. A random seed is stored there unless it has one.
        roster_path: A text file with one student ID on each line.

    Returns:
        The number of students in the roster.
    """
    students = read_roster(roster_path)
    layout = ClassDirectory(directory)
    if not layout.seed_path.exists():
        layout.seed_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_text(layout.seed_path, secrets.token_hex(16) + "\n")
    if not (seed := layout.seed_path.read_bytes().strip()):
        raise ValueError(f"{layout.seed_path} is empty. Restore it, or delete it for a new seed.")
    for student in tqdm(students, unit="student", disable=None, leave=False):
        for week in WEEKS:
            # An assignment that has a key may be handed out already, so it is never replaced.
            if not layout.get_key_path(week, student).exists():
                _write_assignment(layout, week, student, make_assignment(seed, week, student))
    return len(students)


def read_roster(path: Path) -> list[str]:
    """Return the student IDs in `path`, which must be unique and usable in file names."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} must be UTF-8 text with one student ID on each line.") from None
    students: dict[str, str] = {}
    for line_number, student in enumerate(map(str.strip, lines), 1):
        if not student:
            continue
        if not _STUDENT_ID_PATTERN.fullmatch(student):
            raise ValueError(
                f"Line {line_number} of {path} must be one student ID of at most 80 ASCII letters "
                f"and digits, with any of . _ - @ between them; got {student[:100]!r}."
            )
        if student.lower() in students:
            raise ValueError(f"Line {line_number} of {path} repeats the student ID {student!r}.")
        students[student.lower()] = student
    if not students:
        raise ValueError(f"{path} has no student IDs.")
    return list(students.values())


def make_assignment(seed: bytes, week: int, student: str) -> Assignment:
    """Draw a student's assignment. Without `seed`, it reveals nothing about any other."""
    digest = hmac.digest(seed, f"{week} {student.lower()}".encode(), "sha256")
    return WEEKS[week](np.random.default_rng(int.from_bytes(digest)))


def _write_assignment(
    layout: ClassDirectory, week: int, student: str, assignment: Assignment
) -> None:
    data_text = assignment.data.to_csv(index=False, lineterminator="\n")
    write_text(layout.get_data_path(week, student), data_text)
    write_text(layout.get_notebook_path(week, student), _render(week, student, assignment))
    write_text(layout.get_key_path(week, student), serialize_key(assignment.questions))


def _render(week: int, student: str, assignment: Assignment) -> str:
    total_points = sum(question.points for question in assignment.questions)
    cells = [
        new_markdown_cell(
            f"# Assignment {week}: {assignment.title}\n\nFor `{student}`. It covers lessons "
            f"{2 * week - 1} and {2 * week}, and is worth {total_points} points."
        ),
        new_markdown_cell(f"## Your data\n\n{assignment.introduction}"),
        new_code_cell(_SETUP_TEMPLATE.format(week=week)),
    ]
    for number, question in enumerate(assignment.questions, 1):
        unit = "point" if question.points == 1 else "points"
        heading = f"## Question {number} ({question.points} {unit})"
        cells.append(new_markdown_cell(f"{heading}\n\n{question.text}"))
        cells.append(
            new_code_cell(
                f"answer_{number} = None  # your code goes here\n\n"
                f"submit({number}, answer_{number}, size={len(question.expected)})"
            )
        )
    return serialize_plain_notebook(new_notebook(cells=cells), _INSTRUCTIONS)
