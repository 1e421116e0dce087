import re

import jupytext
import nbformat
import pytest
from typer.testing import CliRunner

from cpscli.course import handouts
from cpscli.course.exercises import make_book_version, make_student_version
from cpscli.course.handouts import find_lessons, write_course
from cpscli.main import app

LESSON = """# %% tags=["exercise"]
def double(x):
    # BEGIN SOLUTION
    return 2 * x
    # END SOLUTION

# %% [markdown] tags=["answer"]
# Four.
"""
STUB = "def double(x):\n    raise NotImplementedError  # your code goes here"


def parse_notebook(text):
    return jupytext.reads(text, "py:percent")


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_book_version_shows_stub_and_folds_solution_and_answer():
    stub, solution, answer = make_book_version(parse_notebook(LESSON)).cells
    assert (stub.cell_type, stub.source) == ("markdown", f"```python\n{STUB}\n```")
    assert solution.source == "def double(x):\n    return 2 * x"
    assert "hide-input" in solution.metadata.tags
    assert re.fullmatch(r"<details.*Four\..*</details>", answer.source, re.DOTALL)


def test_student_version_has_only_the_stub():
    assert [cell.source for cell in make_student_version(parse_notebook(LESSON)).cells] == [STUB]


def test_book_version_leaves_chapter_unchanged():
    chapter = parse_notebook('# %% tags=["hide-input"]\nx = 1\n\n# %% [markdown]\n# Words.\n')
    assert make_book_version(chapter) == chapter


@pytest.mark.parametrize(
    "removed_text", ["    # END SOLUTION\n", "    # BEGIN SOLUTION\n", '"exercise"']
)
def test_student_version_rejects_malformed_exercise(removed_text):
    with pytest.raises(ValueError, match="def double"):
        make_student_version(parse_notebook(LESSON.replace(removed_text, "")))


@pytest.mark.parametrize("source", find_lessons(), ids=lambda source: source.stem)
def test_handout_has_solutions_and_answers_only_for_teachers(source):
    cells = jupytext.read(source).cells
    answers = [cell.source for cell in cells if "answer" in cell.metadata.get("tags", ())]
    bodies = re.findall(r"BEGIN SOLUTION\n(.*?)\n *# END", source.read_text("utf-8"), re.DOTALL)
    assert len(answers) == len(bodies) == 3
    students, teachers = (
        nbformat.reads(handouts.render_handout(source, solutions), 4) for solutions in (False, True)
    )
    for notebook in students, teachers:
        nbformat.validate(notebook)
        assert list(notebook.metadata) == ["kernelspec"]
        assert all(set(cell.metadata) <= {"tags", "jupyter"} for cell in notebook.cells)
        assert not any(cell.get("outputs") for cell in notebook.cells)
        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert not re.search(r"\}`|```\{|:::|\]\((?!https://)", prose)  # MyST, or a local link
        text = "\n".join(cell.source for cell in notebook.cells)
        assert "SOLUTION" not in text and "cpslib build" not in text
        assert ("cpslib course answers --solutions" in prose) == (notebook is students)
        assert all(
            (hidden_text in text) == (notebook is teachers) for hidden_text in answers + bodies
        )


def test_course_command_writes_lessons_and_labs_from_any_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["course", "new/class"])
    assert result.exit_code == 0
    assert len(read_directory(tmp_path / "new/class")) == 10


def test_write_course_restores_only_missing_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    paths = write_course(tmp_path, False)
    before = read_directory(tmp_path)
    paths[3].unlink()
    write_course(tmp_path, False)
    assert read_directory(tmp_path) == before


def test_course_command_never_overwrites_edited_notebook(tmp_path):
    paths = write_course(tmp_path, False)
    paths[0].unlink()
    paths[5].write_text("my work")
    before = read_directory(tmp_path)
    result = CliRunner().invoke(app, ["course", str(tmp_path)])
    assert result.exit_code == 1
    assert re.fullmatch(r"Error: .*lesson_6.* nothing was written.*\n", result.output)
    assert read_directory(tmp_path) == before


def test_write_course_rejects_file_as_directory(tmp_path):
    (tmp_path / "course").write_text("mine")
    with pytest.raises(ValueError, match="not a directory"):
        write_course(tmp_path / "course", False)


def test_write_course_rolls_back_when_disk_is_full(tmp_path, monkeypatch):
    def write_text(path, text):
        if "lesson_4" in path.name:
            raise OSError("No space left on device")
        path.write_text(text, "utf-8")

    monkeypatch.setattr(handouts, "write_text", write_text)
    with pytest.raises(OSError, match="No space"):
        write_course(tmp_path / "course", False)
    assert not any(tmp_path.iterdir())
