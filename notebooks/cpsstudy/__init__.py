"""What the chapters run: experiments, benchmark data, the claims' rules and the records."""

from pathlib import Path

from cpsstudy.paths import find_study_directory

LAYOUT_VERSION = 2  # raise it when cpscli stops working with older copies of this package


def _check_layout_version(package_directory: Path) -> None:
    file = package_directory / "__init__.py"
    if not file.is_file() or f"LAYOUT_VERSION = {LAYOUT_VERSION} " not in file.read_text("utf-8"):
        raise ValueError(
            f"The study in {package_directory.parents[1]} was written by another version of "
            "cpslib. Outside that directory, run `cpslib init NEW_DIRECTORY`; then copy your own "
            "records (notebooks/results), notebooks/cpsstudy/own.py and your edits into it."
        )


# A clone or a copy from `cpslib init` has its own cpsstudy, which its owner may have edited. All
# further modules come from there, and not from the installed package.
if (_editable_directory := find_study_directory() / "notebooks" / "cpsstudy").is_dir():
    _check_layout_version(_editable_directory)
    __path__ = [str(_editable_directory)]
