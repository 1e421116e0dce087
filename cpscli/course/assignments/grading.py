"""`cpslib grade`: a directory of submissions becomes a CSV of marks, and feedback files."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from cpscli.course.assignments.class_directory import ClassDirectory
from cpscli.course.assignments.execution import Execution, execute_submission
from cpscli.course.assignments.questions import Question, read_key
from cpscli.course.assignments.submissions import find_submissions
from cpslib.serialization.atomic_write import create_temporary_path, write_text
from cpslib.study.course.answers import convert_answer


@dataclass(frozen=True)
class GradingSummary:
    """The number of students with each status, and the notebooks that were not graded."""

    status_counts: Counter[str]
    unmatched: list[Path]


def grade_submissions(
    class_directory: Path,
    submission_directory: Path,
    week: int,
    output_directory: Path,
    timeout: int,
) -> GradingSummary:
    """Run and mark every student's notebook for one week.

    Args:
        class_directory: The directory that `write_assignments` wrote.
        submission_directory: The submitted notebooks, named as `find_submissions` describes.
        week: The assignment's number.
        output_directory: A new directory for `grades.csv` and `feedback/`. It appears only when
            every student is graded.
        timeout: Seconds after which a cell is interrupted.
    """
    layout = ClassDirectory(class_directory)
    keys = _read_keys(layout, week)
    notebooks, unmatched = find_submissions(submission_directory, list(keys), week)
    if not any(notebooks.values()):
        raise ValueError(
            f"{submission_directory} has no notebook for week {week} whose path contains a "
            f"student's ID, such as {next(iter(keys))}_week_{week}.ipynb."
        )
    if output_directory.exists():
        raise ValueError(f"{output_directory} exists already. Delete it, or choose another --out.")

    with create_temporary_path(output_directory) as draft_directory:
        rows = []
        for student, questions in tqdm(keys.items(), unit="student", disable=None, leave=False):
            execution = _execute(notebooks[student], layout.get_data_path(week, student), timeout)
            row, feedback = mark_answers(questions, execution)
            rows.append({"student": student} | row)
            heading = f"Assignment {week}, {student}: {row['total']} of {row['maximum']} points"
            text = "\n\n".join([heading, *feedback]) + "\n"
            write_text(draft_directory / "feedback" / f"{student}.txt", text)
        grades = pd.DataFrame(rows)
        write_text(draft_directory / "grades.csv", grades.to_csv(index=False, lineterminator="\n"))
        draft_directory.rename(output_directory)
    return GradingSummary(Counter(grades.status), unmatched)


def mark_answers(
    questions: list[Question], execution: Execution
) -> tuple[dict[str, int | str], list[str]]:
    """Return a student's row of the grades, and the paragraphs of their feedback."""
    points_by_column = {}
    feedback = list(execution.problems)
    for number, question in enumerate(questions, 1):
        try:
            answer = convert_answer(execution.answers.get(str(number)), len(question.expected))
        except ValueError:
            points, message = 0, "No valid answer was submitted."
        else:
            points, message = question.mark(answer)
        points_by_column[f"question_{number}"] = points
        feedback.append(f"Question {number}: {points} of {question.points}. {message}")
    row: dict[str, int | str] = {
        "total": sum(points_by_column.values()),
        "maximum": sum(question.points for question in questions),
        "status": execution.status,
    }
    return row | points_by_column, feedback


def _read_keys(layout: ClassDirectory, week: int) -> dict[str, list[Question]]:
    """Read all answer keys and check that the data files exist, before any notebook runs."""
    students = layout.list_students(week)
    if not students:
        raise ValueError(
            f"{layout.root} has no answer keys for week {week}. It must be the directory that "
            "`cpslib course DIR --students FILE` wrote."
        )
    for student in students:
        if not (data_path := layout.get_data_path(week, student)).is_file():
            raise ValueError(f"{data_path} is missing. Grading needs the data that was handed out.")
    return {student: read_key(layout.get_key_path(week, student)) for student in students}


def _execute(notebooks: list[Path], data_path: Path, timeout: int) -> Execution:
    if not notebooks:
        return Execution("missing", ["No notebook was found."])
    if len(notebooks) > 1:
        names = ", ".join(path.name for path in notebooks)
        return Execution("duplicate", [f"Several notebooks were found, so none was run: {names}"])
    return execute_submission(notebooks[0], data_path, timeout)
