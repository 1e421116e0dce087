import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cpscli.book.directory_swap import recover_directory, replace_directory
from cpslib.serialization.atomic_write import create_temporary_path, write_text

resource = pytest.importorskip("resource", reason="needs POSIX signals, links and limits")

KILLED_PROCESS_CODE = """
import os, pathlib, shutil
from cpscli.book.directory_swap import replace_directory
from cpslib.serialization.atomic_write import write_text
original, calls = {function}, []
def kill_on_call(*args, **kwargs):
    calls.append(args)
    if len(calls) == {call}:
        os.kill(os.getpid(), 9)
    return original(*args, **kwargs)
{function} = kill_on_call
{statement}
"""


def run_and_kill(statement, function, call):
    """Run `statement` in a process that is killed at that call of that function."""
    code = KILLED_PROCESS_CODE.format(statement=statement, function=function, call=call)
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == -signal.SIGKILL


@pytest.fixture(autouse=True)
def create_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("new", "book"):
        Path(name).mkdir()
        for page in ("a", "b"):
            Path(name, page).write_text(name)


def read_pages():
    return [file.read_text() for file in Path("book").iterdir()]


def test_killed_write_keeps_old_file_and_next_write_cleans_up():
    run_and_kill("write_text(pathlib.Path('book/a'), 'half')", "os.fsync", 1)
    assert Path("book/a").read_text() == "book"
    assert len(os.listdir("book")) == 3
    write_text(Path("book/b"), "whole")
    assert sorted(read_pages()) == ["book", "whole"]


def test_temporary_file_of_live_process_is_kept():
    with create_temporary_path(Path("book/a")) as path:
        path.touch()
        write_text(Path("book/b"), "whole")
        assert path.exists()


def test_full_disk_keeps_old_file_and_directory():
    Path("new/b").write_text("x" * 2000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large.*book/a"):
            write_text(Path("book/a"), "x" * 2000)
        with pytest.raises(OSError, match="^book could not be written.*File too large"):
            replace_directory(Path("new"), Path("book"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_pages() == ["book", "book"]
    assert sorted(os.listdir()) == ["book", "new"]


def test_write_preserves_links_permissions_and_pipes():
    Path("book/a").chmod(0o600)
    Path("link").symlink_to("book/a")
    write_text(Path("link"), "private")
    assert Path("link").is_symlink()
    assert Path("book/a").read_text() == "private"
    assert Path("book/a").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        write_text(Path("pipe"), "through")
        assert pipe.read() == "through"


@pytest.mark.parametrize(
    ("function", "call", "expected"),
    [
        ("shutil.copyfile", 2, "book"),
        ("pathlib.Path.rename", 1, "book"),
        ("pathlib.Path.rename", 2, "book"),
        ("pathlib.Path.rename", 3, "new"),
        ("os.unlink", 2, "new"),
    ],
)
def test_killed_replace_directory_leaves_complete_directory(function, call, expected):
    run_and_kill("replace_directory(pathlib.Path('new'), pathlib.Path('book'))", function, call)
    recover_directory(Path("book"))
    assert read_pages() == [expected, expected]
    replace_directory(Path("new"), Path("book"))
    assert read_pages() == ["new", "new"]
    assert sorted(os.listdir()) == ["book", "new"]


def test_interrupted_replace_directory_restores_old_directory(monkeypatch):
    rename, calls = Path.rename, []

    def interrupt_second_rename(self, target):
        calls.append(self)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", interrupt_second_rename)
    with pytest.raises(KeyboardInterrupt):
        replace_directory(Path("new"), Path("book"))
    assert read_pages() == ["book", "book"]
    assert sorted(os.listdir()) == ["book", "new"]
