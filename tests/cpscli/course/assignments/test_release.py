import nbformat
import pytest
from typer.testing import CliRunner

from cpscli.course.assignments.release import WEEKS, read_roster, write_assignments
from cpscli.main import app


def read_tree(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def roster(tmp_path):
    (tmp_path / "roster.txt").write_text("ada\n")
    return tmp_path / "roster.txt"


@pytest.fixture
def only_week_3(monkeypatch):
    monkeypatch.setattr("cpscli.course.assignments.release.WEEKS", {3: WEEKS[3]})


def test_course_command_writes_handouts_without_seed_or_answers(tmp_path, roster):
    result = CliRunner().invoke(app, ["course", str(tmp_path / "class"), "--students", str(roster)])
    assert result.exit_code == 0
    handouts = read_tree(tmp_path / "class/handouts")
    assert set(handouts) == {
        f"week_{week}/ada/{name}"
        for week in (1, 2, 3, 4)
        for name in (f"ada_week_{week}.ipynb", f"week_{week}.csv")
    }
    seed = (tmp_path / "class/private/seed.txt").read_text().strip()
    assert len(seed) == 32
    assert seed.encode() not in b"".join([*handouts.values(), result.output.encode()])
    for path in tmp_path.rglob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        nbformat.validate(notebook)
        _, *answer_cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        assert all(" = None " in source for source in answer_cells)


def test_same_seed_gives_same_files_and_new_directory_gets_new_seed(tmp_path, roster, only_week_3):
    write_assignments(tmp_path / "first", roster)
    write_assignments(tmp_path / "second", roster)
    (tmp_path / "restored/private").mkdir(parents=True)
    (tmp_path / "first/private/seed.txt").copy_into(tmp_path / "restored/private")
    write_assignments(tmp_path / "restored", roster)
    assert read_tree(tmp_path / "restored") == read_tree(tmp_path / "first")
    assert read_tree(tmp_path / "second/handouts") != read_tree(tmp_path / "first/handouts")


def test_adding_a_student_changes_no_existing_file(tmp_path, roster, only_week_3):
    write_assignments(tmp_path / "class", roster)
    next(tmp_path.rglob("ada_week_3.ipynb")).write_text("edited by the teacher")
    before = read_tree(tmp_path / "class")
    roster.write_text("ada\nbob\n")
    write_assignments(tmp_path / "class", roster)
    after = read_tree(tmp_path / "class")
    assert before.items() < after.items()
    assert "private/week_3/bob.json" in after


def test_read_roster_accepts_bom_crlf_and_blank_lines(roster):
    roster.write_bytes(b"\xef\xbb\xbfada \r\n\r\n0042\r\nli.wei@example.edu")
    assert read_roster(roster) == ["ada", "0042", "li.wei@example.edu"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ada\nLovelace, Ada", "Line 2 .* must be one student ID"),
        (b"year1/ada", "Line 1 .* must be one student ID"),
        (b"=1+1", "Line 1 .* must be one student ID"),
        (b"ada\nbob\nAda", "Line 3 .* repeats the student ID 'Ada'"),
        (b"\n", "has no student IDs"),
        ("ada".encode("utf-16"), "must be UTF-8"),
    ],
)
def test_invalid_roster_is_rejected_before_anything_is_written(tmp_path, roster, content, message):
    roster.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        write_assignments(tmp_path / "class", roster)
    assert not (tmp_path / "class").exists()
