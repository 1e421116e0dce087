"""The locations of the study: its pages, its notebooks and its records."""

from pathlib import Path

from cpsstudy.options import BuildOptions

PACKAGE_DIRECTORY = Path(__file__).parent


def find_study_directory() -> Path:
    """Return the study that holds the working directory, or else the one in the package."""
    if study_directory := BuildOptions.current().study:
        return study_directory.resolve()
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / "_toc.yml").is_file() and (directory / "notebooks" / "results").is_dir():
            return directory
    return get_shipped_study_directory()


def get_shipped_study_directory() -> Path:
    """Return the study that came with the package. In an editable install, that is the clone."""
    directory = PACKAGE_DIRECTORY / "shipped"
    return directory if directory.is_dir() else PACKAGE_DIRECTORY.parents[1]


def get_results_directory() -> Path:
    """Return the directory of the study's records."""
    return find_study_directory() / "notebooks" / "results"


def get_record_list_path(notebook_name: str) -> Path:
    """Return the file that lists the records which a notebook shows."""
    return get_results_directory() / "used_by" / f"{notebook_name}.txt"
