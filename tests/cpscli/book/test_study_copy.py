import errno
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cpscli.book import study_copy
from cpscli.main import app
from cpsstudy.paths import find_study_directory


def list_file_names(directory):
    return {
        file.relative_to(directory).as_posix() for file in directory.rglob("*") if file.is_file()
    }


@pytest.fixture
def shipped_study(study, monkeypatch):
    monkeypatch.setattr(study_copy, "get_shipped_study_directory", lambda: study)
    monkeypatch.setattr(study_copy, "PACKAGE_DIRECTORY", study / "notebooks" / "cpsstudy")
    return study


def test_init_writes_study_that_is_found_from_inside(tmp_path, monkeypatch):
    directory = tmp_path / "mon étude" / "copy"
    assert CliRunner().invoke(app, ["init", str(directory)]).exit_code == 0
    monkeypatch.chdir(directory / "notebooks")
    assert find_study_directory() == directory
    assert {"notebooks/drift/sea.py", "book/static/book.css", "_config.yml"} < list_file_names(
        directory
    )


def test_copy_study_omits_caches_and_build_output(shipped_study, tmp_path):
    source_names = list_file_names(shipped_study)
    for name in ("__pycache__/one.pyc", ".ipynb_checkpoints/a.py", "one.ipynb", "_build/a.html"):
        (shipped_study / "notebooks" / name).parent.mkdir(exist_ok=True)
        (shipped_study / "notebooks" / name).touch()
    (shipped_study / "_toc.yml").chmod(0o444)
    study_copy.copy_study(tmp_path / "copy")
    assert list_file_names(tmp_path / "copy") == source_names
    assert (tmp_path / "copy/_toc.yml").stat().st_mode & 0o200


def test_copy_study_fills_working_directory_in_place(shipped_study, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    study_copy.copy_study(Path())
    assert list_file_names(Path()) == list_file_names(shipped_study)


@pytest.mark.parametrize("target", ["notebooks", "_toc.yml"])
def test_copy_study_refuses_nonempty_target(shipped_study, target):
    original_names = list_file_names(shipped_study)
    with pytest.raises(ValueError, match="is not an empty directory"):
        study_copy.copy_study(Path(target))
    assert list_file_names(shipped_study) == original_names


def test_failed_copy_leaves_nothing(shipped_study, tmp_path, monkeypatch):
    original_write_bytes = Path.write_bytes

    def write_until_disk_full(file, content):
        if file.name == "two.py":
            raise OSError(errno.ENOSPC, "No space left on device")
        original_write_bytes(file, content)

    monkeypatch.setattr(Path, "write_bytes", write_until_disk_full)
    with pytest.raises(OSError, match="No space left.*copy"):
        study_copy.copy_study(tmp_path / "in" / "copy")
    assert list((tmp_path / "in").iterdir()) == []


@pytest.mark.parametrize("arguments", ["build", "verify", "course lessons"])
def test_outdated_copy_gets_upgrade_step(study, command, arguments):
    (study / "notebooks/cpsstudy").mkdir()
    (study / "notebooks/cpsstudy/__init__.py").write_text('"""As an earlier release wrote it."""')
    assert "run `cpslib init NEW_DIRECTORY`" in command(*arguments.split()).wait_for_exit(1)
