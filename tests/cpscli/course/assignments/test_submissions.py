import pytest

from cpscli.course.assignments.submissions import find_submissions

STUDENTS = ["1", "ada", "bob", "li", "li_wei"]


def find_owners(directory, name):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).touch()
    notebooks, unmatched = find_submissions(directory, STUDENTS, week=1)
    return [student for student, paths in notebooks.items() if paths], len(unmatched)


@pytest.mark.parametrize(
    ("name", "student"),
    [
        ("ada.ipynb", "ada"),
        ("ADA_week_1 (1).ipynb", "ada"),
        ("lovelace_4711_ada_week_1.ipynb", "ada"),
        ("lovelace_4711_ada_week_1-1.ipynb", "ada"),
        ("A. Lovelace_4711_assignsubmission_file/ada_week_1.ipynb", "ada"),
        ("bob/ada_week_1.ipynb", "bob"),
        ("li_wei_week_1.ipynb", "li_wei"),
        ("1_week_1.ipynb", "1"),
    ],
)
def test_notebook_is_matched_to_its_student(tmp_path, name, student):
    assert find_owners(tmp_path, name) == ([student], 0)


@pytest.mark.parametrize("name", ["adam.ipynb", "ada_and_bob.ipynb", "ada_week_2.ipynb"])
def test_notebook_without_single_student_or_of_another_week_is_reported(tmp_path, name):
    assert find_owners(tmp_path, name) == ([], 1)


@pytest.mark.parametrize("name", ["ada/.ipynb_checkpoints/a.ipynb", "__MACOSX/._ada.ipynb"])
def test_hidden_files_are_ignored(tmp_path, name):
    assert find_owners(tmp_path, name) == ([], 0)
