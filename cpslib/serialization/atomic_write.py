"""Write files so that an interruption cannot leave them half written."""

import os
import platform
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil

# A temporary name holds its writer's host and process, so that an abandoned one is recognised.
_TEMPORARY_PREFIX = f".cpslib-{zlib.crc32(platform.node().encode()):x}"


def write_text(file: Path, text: str) -> None:
    """Replace `file` atomically with `text` in UTF-8, as `write_bytes` does."""
    write_bytes(file, text.encode())


def write_bytes(file: Path, content: bytes) -> None:
    """Replace a file atomically, keeping its permissions and any symbolic link to it.

    Args:
        file: The path. Its directory is created if it is missing.
        content: The new contents. A file that already has them keeps its modification time.
    """
    if file.exists() and not file.is_file():
        file.write_bytes(content)  # a pipe or a device is written to, never replaced
        return
    file = file.resolve()
    if file.exists() and file.read_bytes() == content:
        return
    with create_temporary_path(file) as temporary_path:
        with temporary_path.open("wb") as stream:
            if file.exists():
                shutil.copymode(file, temporary_path)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())  # or a power cut could leave the new name on an empty file
        temporary_path.replace(file)


@contextmanager
def create_temporary_path(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`. Whatever still has that path afterwards is deleted."""
    target.parent.mkdir(parents=True, exist_ok=True)
    delete_stale_temporary_paths(target.parent)
    path = target.with_name(f"{_TEMPORARY_PREFIX}-{os.getpid()}-{uuid4().hex[:8]}.tmp")
    try:
        yield path
    except OSError as error:
        if error.errno and path.name in str(error.filename or path):  # the user knows only `target`
            raise OSError(error.errno, error.strerror, str(target)) from None
        raise
    finally:
        _delete_path(path)


def delete_stale_temporary_paths(directory: Path) -> None:
    """Delete the temporary files and directories that killed processes left in `directory`."""
    for path in directory.glob(f"{_TEMPORARY_PREFIX}-*-*.tmp"):
        with suppress(OSError, ValueError):  # in a shared directory, another user may own it
            if not is_process_alive(int(path.name.split("-")[2])):
                _delete_path(path)


def is_process_alive(pid: int) -> bool:
    """Return whether the process `pid` exists and is not a zombie."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)  # access to another user's is denied


def _delete_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink(missing_ok=True)
