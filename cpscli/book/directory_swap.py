"""Replace a directory so that an interruption leaves either the old or the new one complete."""

import shutil
from pathlib import Path

from cpslib.serialization.atomic_write import create_temporary_path


def replace_directory(source: Path, target: Path) -> None:
    """Make `target` a copy of `source`, keeping the old `target` until the copy is complete."""
    recover_directory(target)
    with create_temporary_path(target) as temporary_copy:
        try:
            shutil.copytree(source, temporary_copy)
        except shutil.Error as error:
            _, _, cause = error.args[0][0]  # of the first file that failed
            raise OSError(f"{target} could not be written: {cause.split(': ')[0]}") from None
        try:
            if target.exists():
                target.rename(_get_backup_path(target))
            temporary_copy.rename(target)
        finally:
            recover_directory(target)


def recover_directory(target: Path) -> None:
    """Finish an interrupted `replace_directory`: restore the backup, or else delete it."""
    backup = _get_backup_path(target)
    if backup.exists():
        # Renamed before deletion, so that a partly deleted backup is never restored.
        with create_temporary_path(target) as to_delete:
            backup.rename(to_delete if target.exists() else target)


def _get_backup_path(directory: Path) -> Path:
    return directory.with_name(f".{directory.name}.cpslib-old")
