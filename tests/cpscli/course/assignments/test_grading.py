import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from typer.testing import CliRunner

from cpscli.course.assignments import execution, release
from cpscli.course.assignments.questions import Assignment, NumericQuestion
from cpscli.main import app
from cpslib.study.course.answers import METADATA_KEY

STUDENTS = ["correct", "copied", "raises", "exits", "truncated", "twice", "absent"]
SOLUTION = {"answer_1 = None": "answer_1 = data.x.sum()", "answer_2 = None": "answer_2 = len(data)"}


def make_small_assignment(rng):
    data = pd.DataFrame({"x": rng.integers(10**9, size=3)})
    questions = [
        NumericQuestion("Sum x.", 2, [data.x.sum()], "lesson 1"),
        NumericQuestion("Count the rows.", 1, [3], "lesson 2"),
    ]
    return Assignment("Sums", "Some integers.", data, questions)


@pytest.fixture
def class_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(release, "WEEKS", {1: make_small_assignment})
    (tmp_path / "roster.txt").write_text("\n".join(STUDENTS))
    (tmp_path / "inbox").mkdir()
    release.write_assignments(tmp_path / "class", tmp_path / "roster.txt")
    return tmp_path / "class"


def hand_in(class_directory, student, replacements):
    (path,) = class_directory.rglob(f"{student}_week_1.ipynb")
    text = path.read_text("utf-8")
    for old, new in replacements.items():
        text = text.replace(old, new)
    (class_directory.parent / "inbox" / path.name).write_text(text, "utf-8")


def run_grade(*arguments):
    return CliRunner().invoke(app, ["grade", *(arguments or ["class", "inbox"]), "--week", "1"])


@pytest.mark.slow
def test_grade_marks_right_wrong_and_broken_submissions_separately(class_directory, tmp_path):
    classmate_sum = pd.read_csv(class_directory / "handouts/week_1/correct/week_1.csv").x.sum()
    hand_in(class_directory, "correct", SOLUTION)
    hand_in(class_directory, "copied", {"answer_1 = None": f"answer_1 = {classmate_sum}"})
    hand_in(class_directory, "raises", SOLUTION | {"answer_1 = None": "answer_1 = 1 / 0"})
    hand_in(class_directory, "exits", SOLUTION | {"answer_2 = None": "import os; os._exit(1)"})
    hand_in(class_directory, "twice", SOLUTION)
    (tmp_path / "inbox/twice_week_1.ipynb").copy(tmp_path / "inbox/twice_final.ipynb")
    (tmp_path / "inbox/truncated.ipynb").write_text('{"cells": [')
    (tmp_path / "inbox/Untitled.ipynb").touch()

    result = run_grade()

    assert result.exit_code == 0, result.output
    assert "Untitled.ipynb" in result.stderr
    output_directory = class_directory / "grades/week_1"
    assert (output_directory / "grades.csv").read_text().splitlines() == [
        "student,total,maximum,status,question_1,question_2",
        "absent,0,3,missing,0,0",
        "copied,0,3,ok,0,0",
        "correct,3,3,ok,2,1",
        "exits,2,3,crashed,2,0",
        "raises,1,3,error,0,1",
        "truncated,0,3,unreadable,0,0",
        "twice,0,3,duplicate,0,0",
    ]
    feedback = {path.stem: path.read_text("utf-8") for path in output_directory.glob("feedback/*")}
    assert sorted(feedback) == sorted(STUDENTS)
    assert "Code cell 2 raised ZeroDivisionError" in feedback["raises"]
    assert "Review lesson 1." in feedback["copied"]


@pytest.mark.slow
def test_hanging_cells_are_interrupted_and_then_stop_the_notebook(tmp_path, monkeypatch):
    def make_answer_cell(number):
        metadata = {METADATA_KEY: {number: [7]}}
        saved_output = new_output("display_data", {"text/plain": ""}, metadata=metadata)
        return new_code_cell(f"display(0, metadata={metadata})", outputs=[saved_output])

    monkeypatch.setattr(execution, "MAX_CELL_TIMEOUTS", 2)
    hang = "import time; time.sleep(600)"
    ignore_interrupt = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
    cells = [
        new_code_cell(hang),
        make_answer_cell("1"),
        new_code_cell(f"{ignore_interrupt}; {hang}"),
        make_answer_cell("2"),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "ada.ipynb")
    (tmp_path / "data.csv").touch()

    result = execution.execute_submission(tmp_path / "ada.ipynb", tmp_path / "data.csv", timeout=5)

    assert result.status == "timeout"
    assert result.answers == {"1": [7]}
    assert result.problems[0] == "Code cell 1 was interrupted after 5 seconds."


@pytest.mark.parametrize("content", ["", "[]", '{"cells": 3}', '{"cells": [{}]}', "%PDF-1.7"])
def test_file_that_is_not_a_notebook_is_unreadable(tmp_path, content):
    (tmp_path / "ada.ipynb").write_text(content)
    assert execution.execute_submission(tmp_path / "ada.ipynb", tmp_path, 1).status == "unreadable"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inbox", "class"], "inbox has no answer keys for week 1"),
        (["class", "roster.txt"], "roster.txt is not a directory"),
        (["class", "class/private"], "has no notebook for week 1"),
        (["class", "inbox", "--out", "inbox"], "inbox exists already"),
    ],
)
def test_grade_rejects_wrong_paths(class_directory, arguments, message):
    hand_in(class_directory, "correct", SOLUTION)
    result = run_grade(*arguments)
    assert result.exit_code == 1
    assert message in result.stderr


def test_grade_writes_nothing_if_kernel_cannot_start(class_directory, monkeypatch):
    monkeypatch.setattr("cpscli.book.kernel.sys.executable", "false")
    hand_in(class_directory, "correct", SOLUTION)
    result = run_grade()
    assert result.exit_code == 1
    assert "did not start" in result.stderr
    assert list(class_directory.glob("grades/*")) == []
