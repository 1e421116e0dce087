"""`cpslib init`: an editable copy of the study."""

from pathlib import Path

from cpslib.serialization.atomic_write import create_temporary_path, delete_stale_temporary_paths
from cpsstudy.paths import PACKAGE_DIRECTORY, get_shipped_study_directory

# A directory counts as a study once it has _toc.yml, so that is moved in last.
_STUDY_ENTRIES = ("book", "notebooks", "_config.yml", "_toc.yml")
_EXCLUDED_NAMES = ("__pycache__", "_build", "shipped")


def copy_study(directory: Path) -> None:
    """Write the study that came with the package into `directory`, which must be new or empty."""
    delete_stale_temporary_paths(directory)
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise ValueError(f"{directory} is not an empty directory. Choose a new one.")
    directory = directory.resolve()
    # An existing directory is filled, not replaced, because it may be a shell's working directory.
    fill_in_place = directory.exists()
    target = directory / _STUDY_ENTRIES[-1] if fill_in_place else directory
    with create_temporary_path(target) as temporary_copy:
        for name, source in _list_source_files(get_shipped_study_directory()).items():
            (temporary_copy / name).parent.mkdir(parents=True, exist_ok=True)
            (temporary_copy / name).write_bytes(source.read_bytes())  # without read-only modes
        if fill_in_place:
            for entry in _STUDY_ENTRIES:
                (temporary_copy / entry).rename(directory / entry)
        else:
            temporary_copy.rename(directory)


def _list_source_files(study: Path) -> dict[Path, Path]:
    """Map each file's relative path in the copy to its source, without caches or build output."""
    roots = {Path(entry): study / entry for entry in _STUDY_ENTRIES}
    roots[Path("notebooks/cpsstudy")] = PACKAGE_DIRECTORY
    sources = {
        name / path.relative_to(root): path
        for name, root in roots.items()
        for path in (root, *root.rglob("*"))
        if path.is_file() and path.suffix != ".ipynb"
    }
    return {
        name: path
        for name, path in sources.items()
        if not any(part.startswith(".") or part in _EXCLUDED_NAMES for part in name.parts)
    }
