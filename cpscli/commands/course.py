"""The commands for teachers and students: course and grade."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cpscli.commands.errors import report_errors
lazy from cpscli.course.assignments.grading import grade_submissions
lazy from cpscli.course.assignments.release import write_assignments
lazy from cpscli.course.handouts import write_course


def course(
    directory: Annotated[Path, Argument(metavar="DIR", help="Where to write the notebooks.")],
    solutions: Annotated[
        bool, Option("--solutions", help="Include the lessons' solutions and quiz answers.")
    ] = False,
    students: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write graded assignments instead, for the student ID on each line of FILE.",
        ),
    ] = None,
) -> None:
    """Write the lessons and labs, or each student's graded assignments, as notebooks."""
    with report_errors():
        if students is None:
            typer.echo("\n".join(map(str, write_course(directory, solutions))))
            return
        if solutions:
            raise ValueError("--solutions applies to the lessons, so --students cannot take it.")
        student_count = write_assignments(directory, students)
    typer.echo(f"Students: {student_count}. Their assignments are in {directory / 'handouts'}.")
    typer.echo(f"Keep {directory / 'private'} secret: it has the seed and the answers.")


def grade(
    class_directory: Annotated[
        Path, Argument(metavar="DIR", help="The directory from `cpslib course --students`.")
    ],
    submissions: Annotated[
        Path, Argument(metavar="SUBMISSIONS", help="A directory of the students' notebooks.")
    ],
    week: Annotated[int, Option(metavar="N", min=1, max=4, help="The assignment's number.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new directory. By default DIR/grades/week_N."),
    ] = None,
    timeout: Annotated[
        int, Option(metavar="SECONDS", min=1, help="Interrupt a cell after this time.")
    ] = 120,
) -> None:
    """Grade one week's submissions. This runs the students' code with your permissions."""
    output_directory = out or class_directory / "grades" / f"week_{week}"
    with report_errors("No grades were written."):
        if find_spec("nbgrader") is None:
            raise ValueError("Grading needs nbgrader. Install it with: pip install nbgrader")
        summary = grade_submissions(class_directory, submissions, week, output_directory, timeout)
    for path in summary.unmatched:
        typer.echo(f"Not graded (no single student, or another week): {path}", err=True)
    typer.echo(", ".join(f"{count} {status}" for status, count in summary.status_counts.items()))
    typer.echo(f"The grades are in {output_directory / 'grades.csv'}, beside the feedback.")
